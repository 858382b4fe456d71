"""What `make install` made of a clone that is now deleted."""
import os
from pathlib import Path

import system
from support import host
from system import STAGE, UNIT, Job
from units import show, systemctl


def test_it_runs_as_a_service_and_uninstalls(place):
    staged = STAGE / "from-git"
    files = ["/" / path.relative_to(staged) for path in staged.rglob("*") if path.is_file()]
    assert not (STAGE / "clone").exists() and not Path("/usr/bin/picket").exists()
    system.run("cp", "-r", staged / "usr/local", "/usr")
    systemctl("enable", "--now", UNIT)
    assert os.readlink(f"/proc/{system.main_pid()}/exe") == "/usr/local/bin/picketd"
    Job(place).run()

    job, pid = Job(place).start(), system.main_pid()
    make = ("make", "-C", host.CHECKOUT, f"BUILD={os.environ['PICKET_BUILD']}")
    system.run(*make, "--old-file=all", "--old-file=install-packages", "install")
    assert system.is_listening() and system.main_pid() != pid
    job.assert_confined()
    job.finish()

    assert "stay in /var/lib/picket" in system.run(*make, "uninstall")
    assert not system.is_listening() and show(UNIT, "ActiveState") == "inactive"
    assert [path for path in files if path.exists()] == []
    assert not list(Path("/etc/systemd/system").rglob(UNIT))
