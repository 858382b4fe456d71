"""The package's service, under systemd."""
import os
import signal
import subprocess

import pytest

import system
import units
from support import host
from support.dockerd import STRANGER
from support.place import Place
from support.waiting import wait_for
from system import UNIT, Job
from units import Service, systemctl

pytestmark = pytest.mark.usefixtures("package")


def test_installing_starts_and_enables_it(root):
    assert system.is_active() and systemctl("is-enabled", UNIT) == "enabled"
    assert os.readlink(f"/proc/{system.main_pid()}/exe") == "/usr/bin/picketd"
    assert system.run("systemd-analyze", "verify", "--man=no", UNIT) == ""
    assert system.run("man", "--where", "picketd") == "/usr/share/man/man8/picketd.8.gz\n"


@pytest.mark.parametrize("engine", ["lsm", "landlock"])
def test_ordinary_users_run_sandboxes(place, engine):
    with Place(STRANGER) as other:
        for each in (place, other):
            Job(each, engine).run()


def test_a_restart_leaves_sandboxes_confined(place):
    with Place(STRANGER) as other:
        jobs = Job(place).start(), Job(other, "landlock").start()
        for verb in ("restart", "stop", "start"):
            before = system.main_pid()
            systemctl(verb, UNIT)
            assert system.is_listening() == (verb != "stop") and system.main_pid() != before
            for job in jobs:
                job.assert_confined()
        for job in jobs:
            job.finish()


def test_limits_hold_while_it_is_stopped(place):
    sandbox = system.Installed(place).start(policy="resources: {pids: 5, memory: 48m, cpu: 0.5}")
    cgroup = host.unified_cgroup_of(sandbox.id())
    limits = units.limits_of(cgroup)
    systemctl("stop", UNIT)
    units.reload()
    assert units.limits_of(cgroup) == limits and sandbox.call("spawn 10") == "4"
    assert "systemctl enable --now picketd" in place.run("picket", "run", "--", "true").stderr
    systemctl("start", UNIT)
    assert sandbox.finish().status == 0


def test_it_comes_back_after_a_kill(place):
    job, pid = Job(place).start(), system.main_pid()
    os.kill(pid, signal.SIGKILL)
    job.assert_confined()
    wait_for(lambda: system.main_pid() not in (0, pid) and system.is_active(), "the next picketd")
    job.assert_confined()
    job.finish()


def test_reload_reads_the_configuration_again(root, config):
    pid = system.main_pid()
    for text, op in (("audit: {max_size: 2g}\n", "config-reloaded"), ("no: 1\n", "config-refused")):
        config.write_text(text)
        systemctl("reload", UNIT)
        wait_for(lambda: root.logged("--kind", "lifecycle").where(op=op), op)
    assert system.main_pid() == pid


def test_a_mistake_in_the_configuration_fails_the_start(config):
    config.write_text("no: 1\n")
    system.run("systemctl", "restart", UNIT, status=1)
    assert f"{config}:1:1:" in system.LOG.read_text() and not system.is_listening()
    config.write_text("")
    wait_for(system.is_active, "systemd to try again")


def test_it_takes_over_from_one_started_on_demand(place):
    """That one's cgroups lie in its caller's slice, which goes as a user's does at the logout."""
    systemctl("stop", UNIT)
    system.run("systemd-run", "--scope", "--slice=visit.slice", "--property=Delegate=yes",
               "picket", "doctor")
    on_demand, job = system.lock_holder(), Job(place).start()
    assert "visit.slice" in host.unified_cgroup_of(job.id).parts
    systemctl("start", UNIT)
    assert system.lock_holder() == system.main_pid() and not host.is_running(on_demand)
    job.assert_confined()
    job.finish()

    pid = system.main_pid()
    systemctl("stop", "visit.slice")
    wait_for(lambda: system.main_pid() not in (0, pid) and system.is_active(), "the next picketd")
    Job(place).run()


def test_it_leaves_one_started_by_hand_alone(root):
    systemctl("stop", UNIT)
    by_hand = root.place.start(["picketd"], stderr=subprocess.DEVNULL)
    wait_for(system.is_listening, "picketd")
    system.run("systemctl", "start", UNIT, status=1)
    assert "another picketd is already running" in system.LOG.read_text()
    assert system.lock_holder() == by_hand.pid
    by_hand.terminate()
    wait_for(system.is_active, "systemd to try again")


def test_an_attached_unit_stays_confined(root, place):
    job, service = Job(place), Service(place)
    free = dict.fromkeys(job.answers, "ok")
    service.expect(free)
    root.command("attach", "--name", "attached", "-p", job.policy.path, "--unit", service.unit)
    service.expect(job.answers)
    systemctl("restart", UNIT)
    service.expect(job.answers)
    root.command("detach", "--unit", service.unit)
    service.expect(free)
    job.assert_denials(root.logged("--sandbox", "attached"), 2)
