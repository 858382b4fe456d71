"""`picket attach --unit`, and picketd as a service."""
import pytest

import units
from support import host
from support.network import OTHER_V4, Server
from support.picket import Picket
from support.place import Place
from support.waiting import wait_for
from units import Service, systemctl

OPEN, CLOSED = f"{OTHER_V4}:80", f"{OTHER_V4}:81"
LIMITS = "resources: {pids: 5, memory: 48m, cpu: 0.5}"
LIMITED = {"pids": "5", "memory": str(48 << 20), "cpu": "50000 100000"}


def assert_refused(done, *phrases):
    assert done.returncode == 1 and all(phrase in done.stderr for phrase in phrases), done.stderr


def test_a_service_is_confined_and_released(root, place):
    for address in (OPEN, CLOSED):
        Server(place, "stream", address)
    secret, note, service = place.secret(), place.write("note"), Service(place)
    confined = {f"read {secret}": "EACCES", f"read {note}": "ok",
                f"connect {CLOSED}": "EPERM", f"connect {OPEN}": "ok"}
    free = dict.fromkeys(confined, "ok")
    policy = root.place.policy(f"""
        filesystem:
          read_only: [{place.root}]
          blocked: [{secret.parent}]  # blocked
        network: {{allow: [{OPEN}]}}
    """)
    service.expect(free)
    sandbox = root.attach(policy, "--unit", service.unit)
    service.expect(confined)
    place.assert_works_unconfined(*confined)
    units.reload()
    service.expect(confined)
    root.detach("--unit", service.unit)
    service.expect(free)

    run = root.finish(sandbox)
    run.assert_denied("file", "read", secret, policy.rule("blocked"), "filesystem.blocked", count=2,
                      uid=place.user.uid)
    run.assert_denied("net", "connect", CLOSED, count=2, uid=place.user.uid)
    assert run.events.denials().total() == 4, run.events.denials().brief()
    assert run.events.lifecycle("start")["target"] == str(units.cgroup_of(service.unit))
    assert run.events.lifecycle("end")["reason"] == "detached"


@pytest.mark.parametrize("verb", ["stop", "restart"])
def test_the_attach_ends_with_the_unit(root, place, verb):
    service = Service(place)
    sandbox = root.attach("", "--unit", service.unit.removesuffix(".service"))
    systemctl(verb, service.unit)
    assert root.finish(sandbox).events.lifecycle("end")["reason"] == "target-ended"
    assert not root.picket.installation.sandboxes()


def test_limits_are_lowered_and_put_back(root, place):
    service = Service(place, TasksMax=20)
    cgroup = units.cgroup_of(service.unit)
    root.attach(LIMITS, "--unit", service.unit)
    assert units.limits_of(cgroup) == LIMITED
    assert service.call("spawn 10") == "4"
    root.detach("--unit", service.unit)
    assert service.call("spawn 30") == "15"
    assert service.call("fill_mib 96") == "ok"


def test_limits_outlast_a_reload(root, place):
    service = Service(place, TasksMax=20, CPUWeight=100)
    cgroup = units.cgroup_of(service.unit)
    root.attach(LIMITS, "--unit", service.unit)
    assert units.limits_of(cgroup) == LIMITED
    units.reload()
    wait_for(lambda: units.limits_of(cgroup) == LIMITED, "the limits to be lowered again")


def test_a_root_service_is_a_shortfall(root):
    with Place(host.user("root")) as place:
        target = ("--unit", Service(place).unit)
        assert_refused(root.try_attach("", *target), "privileged-target")
        sandbox = root.attach("accept_weaker: privileged-target", *target)
    assert root.finish(sandbox).events.lifecycle("start")["weaker"] == ["privileged-target"]


def test_what_cannot_be_a_target(root):
    idle = units.write_service("idle", ExecStart="/bin/true")
    for unit in (idle, "absent.service"):
        for done in (root.try_attach("", "--unit", unit), root.command("detach", "--unit", unit)):
            assert_refused(done, unit, "it is not running, or there is no such unit")
    assert_refused(root.try_attach("", "--unit", root.picket.installation.unit), "holds picketd")
    for target in (("--cgroup", "/"), ("--cgroup", units.TREE), ("--unit=-.slice",)):
        assert_refused(root.try_attach("", "--best-effort", *target), "holds picketd")
    assert not root.picket.installation.sandboxes()


def test_a_local_runs_limits_outlast_a_reload(place, installation):
    sandbox = Picket(place, "lsm", installation).start(policy=LIMITS)
    cgroup = host.unified_cgroup_of(sandbox.id())
    units.reload()
    limits = units.limits_of(cgroup)
    assert (limits["memory"], limits["cpu"]) == (LIMITED["memory"], LIMITED["cpu"])
    assert sandbox.call("spawn 10") == "4"
    assert sandbox.finish().status == 0


def test_a_local_run_outlasts_a_restart_of_picketd(place, own_installation):
    own_installation.start()
    secret = place.secret()
    sandbox = Picket(place, "lsm", own_installation).start()
    for step in (own_installation.stop, own_installation.start):
        step()
        assert sandbox.call(f"read {secret}") == "EACCES"
    assert sandbox.finish().status == 0
