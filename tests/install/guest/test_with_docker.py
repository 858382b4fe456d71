"""The package beside Docker's own units, with the systemd cgroup driver."""
import json
import shutil
import subprocess
from pathlib import Path

import pytest

import system
import units
from support import images
from support.waiting import wait_for
from system import UNIT
from units import systemctl

UNITS = ("docker.socket", "docker.service", "containerd.service")
IMAGE = "busybox:made-here"
PROBE = ["/probe", "read", images.SECRET, "read", "/etc/passwd"]
POLICY = "filesystem: {read_only: /, blocked: /secret}\n"


def docker(*arguments):
    return system.run("docker", *arguments)


@pytest.fixture(scope="module", autouse=True)
def dockerd(package):
    for unit in UNITS:
        shutil.copy(Path("/run/guest/units", unit), "/lib/systemd/system")
    # The host's containers stay out of it, and so does AppArmor, which also refuses things.
    for folder in ("/etc/docker", "/var/lib/containerd", "/sys/module/apparmor/parameters"):
        Path(folder).mkdir(exist_ok=True)
        system.run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    Path("/etc/docker/daemon.json").write_text(json.dumps({
        **json.loads(system.run("picket", "hook", "setup", "docker")),
        "data-root": "/var/tmp/docker", "bridge": "none", "iptables": False}))
    systemctl("enable", "--now", "docker.service")
    assert docker("info", "--format", "{{.CgroupDriver}}") == "systemd\n"
    docker("import", images.build("busybox").tar, IMAGE)
    yield
    systemctl("disable", "--now", *UNITS)


def assert_denied(events, count):
    events.assert_denial({"op": "read", "target": images.SECRET}, count, exe="/probe", engine="lsm")
    assert events.denials().total() == count, events.denials().brief()


def test_the_provider(root):
    assert docker("run", "--rm", "--network=none", IMAGE, *PROBE) == "ok\nok\n"
    run = root.run(*PROBE, policy=POLICY, options=["--provider", "docker", "--image", IMAGE],
                   stdin=subprocess.DEVNULL)
    assert (run.status, run.answers) == (0, ["EACCES", "ok"]), run.err
    assert_denied(run.events, 1)


def test_a_container_that_restarts_with_the_host_is_covered(root, config):
    config.with_name("guarded.yaml").write_text(
        f"extends: preset:container\naccept_weaker: raw-sockets\n{POLICY}")
    config.write_text("containers: [{match: {name: guarded}, policy: guarded.yaml}]\n")
    systemctl("restart", UNIT)
    container = docker("run", "--detach", "--name=guarded", "--restart=always", "--stop-timeout=0",
                       "--network=none", IMAGE, *PROBE, "pause").strip()
    assert units.cgroup_of(f"docker-{container}.scope").exists()
    systemctl("restart", UNIT)
    assert docker("exec", container, *PROBE) == "EACCES\nok\n"

    systemctl("stop", UNIT, *UNITS)
    systemctl("start", "multi-user.target")
    ready = int(units.show(UNIT, "ActiveEnterTimestampMonotonic"))
    for unit in UNITS[1:]:
        assert ready <= int(units.show(unit, "InactiveExitTimestampMonotonic"))
    wait_for(lambda: docker("logs", container) == "EACCES\nok\n" * 2, "the container's second run")
    docker("rm", "--force", container)
    wait_for(lambda: not any(Path("/run/picket/sandboxes").iterdir()), "its sandbox to end")
    assert_denied(root.logged("--container", "guarded"), 3)
