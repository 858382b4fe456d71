"""Upgrading, removing and purging the package, with a sandbox running."""
import os
from pathlib import Path

import pytest

import system
from support import host
from system import STAGE, UNIT, Job, dpkg
from units import show, systemctl

pytestmark = pytest.mark.usefixtures("package")


def test_an_upgrade_restarts_picketd_and_releases_nothing(root, place):
    job, pid = Job(place).start(), system.main_pid()
    dpkg("--unpack", STAGE / "next.deb")
    job.assert_confined()
    dpkg("--configure", "picket")
    assert system.run("dpkg-query", "--show", "picket").endswith("+next\n")
    assert system.is_listening() and system.main_pid() != pid
    assert os.readlink(f"/proc/{system.main_pid()}/exe") == "/usr/bin/picketd"
    job.assert_confined()
    job.finish()
    Job(place).run()
    root.command("audit", "verify")


def test_a_purge_keeps_sandboxes_and_the_log_and_says_so(root, place, config):
    job = Job(place).start()
    config.write_text("audit: {max_size: 2g}\n")
    said = dpkg("--purge", "picket")
    for phrase in ("live sandboxes (1) stay confined", "rm -r /var/lib/picket", "picket hook"):
        assert phrase in said
    assert not system.is_listening() and show(UNIT, "LoadState") == "not-found"
    assert not Path("/usr/bin/picket").exists() and config.exists()
    assert not list(Path("/etc/systemd/system").rglob(UNIT))
    job.assert_confined()
    dpkg("--install", STAGE / "picket.deb")
    job.finish()
    root.command("audit", "verify")


def test_removal_ends_a_picketd_started_on_demand(root):
    systemctl("stop", UNIT)
    root.command("doctor")
    pid = system.lock_holder()
    said = dpkg("--remove", "picket")
    assert not host.is_running(pid) and "live sandboxes" not in said
    assert not [point for point in host.mount_points() if point.startswith("/run/picket/")]
