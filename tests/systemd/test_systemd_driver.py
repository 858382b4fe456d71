"""The docker provider, the hook and attach, with a dockerd whose cgroups are systemd's."""
import pytest

import units
from support import images
from support.containers import DockerPicket
from support.network import Server
from support.waiting import wait_for
from test_hook import CLOSED, OPEN, Guard

POLICY = f"filesystem: {{blocked: /secret}}\nnetwork: {{allow: [{OPEN}]}}\n"
CONFINED = {f"read {images.SECRET}": "EACCES", "read /etc/passwd": "ok",
            f"connect {CLOSED}": "EPERM", f"connect {OPEN}": "ok"}
PROBE = ["/probe", *" ".join(CONFINED).split()]
LIMITS = "resources: {pids: 12, memory: 48m, cpu: 0.5}\n"
LIMITED = {"pids": "12", "memory": str(48 << 20), "cpu": "50000 100000"}


@pytest.fixture(autouse=True)
def servers(place):
    for address in (OPEN, CLOSED):
        Server(place, "stream", address)


@pytest.fixture
def picket(place, installation, dockerd):
    return DockerPicket(place, "lsm", installation, dockerd)


def scope_of(container):
    return f"docker-{container}.scope"


def assert_confined(result):
    assert result == (0, "".join(f"{answer}\n" for answer in CONFINED.values()))


def assert_denials(events, container, count):
    for kind, op, target in (("file", "read", images.SECRET), ("net", "connect", CLOSED)):
        events.assert_denial({"kind": kind, "op": op, "target": target}, count, exe="/probe",
                             engine="lsm")
    assert events.denials().total() == 2 * count, events.denials().brief()
    assert {event["container"]["id"] for event in events} == {container}


def test_the_provider_confines_and_cleans_up(picket, dockerd):
    sandbox = picket.start(POLICY)
    container = picket.container()["Id"]
    cgroup = units.cgroup_of(scope_of(container))
    sandbox.expect(CONFINED)
    units.reload()
    sandbox.expect(CONFINED)
    assert_confined(dockerd.exec(container, *PROBE))
    run = sandbox.finish()
    assert run.status == 0, run.err
    assert_denials(run.events, container, 3)
    assert not dockerd.containers()
    wait_for(lambda: not units.systemctl("list-units", "--all", "--quiet", scope_of(container)),
             "the scope's removal")
    assert not cgroup.exists() and not picket.installation.sandboxes()


@pytest.mark.parametrize("pids, reloads", [(12, False), (12, True), (100, True)],
                         ids=["few", "few-after-a-reload", "many-after-a-reload"])
def test_the_providers_limits(picket, pids, reloads):
    """Docker is not told of a limit too low for its runtime to start under."""
    sandbox = picket.start(LIMITS.replace("pids: 12", f"pids: {pids}"))
    if reloads:
        units.reload()
    cgroup = units.cgroup_of(scope_of(picket.container()["Id"]))
    wait_for(lambda: (cgroup / "pids.max").read_text() == f"{pids + 1}\n", "the policy's limit")
    limits = units.limits_of(cgroup)
    assert (limits["memory"], limits["cpu"]) == (LIMITED["memory"], LIMITED["cpu"])
    assert sandbox.call(f"spawn {2 * pids}") == str(pids - 1)
    sandbox.process.stdin.write("fill_mib 96\n")
    run = sandbox.finish()
    assert run.status == 137 and "memory limit" in run.err and f"pids limit of {pids}" in run.err


def test_the_hook(own_installation, place, dockerd):
    guard = Guard(own_installation, place, "lsm")
    guard.set_up_docker(dockerd)
    guard.start("match: {name: guarded}")
    image = dockerd.image("busybox")
    assert dockerd.run(image, *PROBE) == (0, "ok\n" * len(CONFINED))
    container = dockerd.launch(image, *PROBE, "pause", name="guarded")
    assert units.cgroup_of(scope_of(container)).exists()
    units.reload()
    assert_confined(dockerd.exec(container, *PROBE))
    assert_confined((0, dockerd.output(container)))
    dockerd.remove(container)
    assert_denials(guard.events(), container, 2)


def test_attach(root, dockerd):
    root.place.environment["DOCKER_HOST"] = dockerd.host
    container = dockerd.launch(dockerd.image("busybox"), "/probe", "pause")
    assert dockerd.exec(container, *PROBE) == (0, "ok\n" * len(CONFINED))
    sandbox = root.attach(f"extends: preset:container\n{root.WEAKER}{POLICY}", container)
    assert_confined(dockerd.exec(container, *PROBE))
    units.reload()
    assert_confined(dockerd.exec(container, *PROBE))
    dockerd.remove(container)
    events = root.finish(sandbox).events
    assert_denials(events, container, 2)
    assert events.lifecycle("end")["reason"] == "target-ended"


def test_attached_limits_outlast_a_reload(root, dockerd):
    root.place.environment["DOCKER_HOST"] = dockerd.host
    container = dockerd.launch(dockerd.image("busybox"), "/probe", "pause")
    cgroup = units.cgroup_of(scope_of(container))
    root.attach(f"extends: preset:container\n{root.WEAKER}{LIMITS}", container)
    assert units.limits_of(cgroup) == LIMITED
    units.reload()
    wait_for(lambda: units.limits_of(cgroup) == LIMITED, "the limits to be lowered again")
