"""Limits on CPU, memory, processes and time, and the messages that say one was hit."""
import pytest

from support import host
from support.waiting import wait_for

pytestmark = pytest.mark.any_engine


def test_memory(picket, place):
    policy = place.policy("resources: {memory: 48m}")
    place.assert_works_unconfined("fill_mib 96")
    assert "memory" not in picket.expect({"fill_mib 8": "ok"}, policy=policy).err
    run = picket.run(host.probe(), "fill_mib", "96", policy=policy)
    assert (run.status, run.out) == (137, "")
    assert "memory" in run.err


def test_pids(picket):
    picket.expect({"spawn 24": "24"})
    run = picket.probe("spawn 24", policy="resources: {pids: 12}")
    assert int(run.answers[0]) in (10, 11)  # the probe counts, and so may the init
    assert "pids" in run.err


def cpu_file(sandbox_id, *names):
    """The words of the first such file, from the hierarchy that has the cpu controller."""
    (cgroup,) = (path for path in host.cgroups_of(sandbox_id)
                 if (path / "cpu.max").exists() or (path / "cpu.cfs_quota_us").exists())
    return next(cgroup / name for name in names if (cgroup / name).exists()).read_text().split()


def test_cpu(picket):
    sandbox = picket.start(policy="resources: {cpu: 0.25}")
    sandbox_id = sandbox.id()
    quota = int(cpu_file(sandbox_id, "cpu.max", "cpu.cfs_quota_us")[0])
    period = int(cpu_file(sandbox_id, "cpu.max", "cpu.cfs_period_us")[-1])
    assert quota * 4 == period

    def times_throttled():
        stat = cpu_file(sandbox_id, "cpu.stat")
        return int(stat[stat.index("nr_throttled") + 1])

    before = times_throttled()
    assert sandbox.call("spin") == "ok"
    wait_for(lambda: times_throttled() > before, "the kernel to throttle the sandbox")
    assert sandbox.finish().status == 0


@pytest.mark.parametrize("how", [
    {"policy": "resources: {timeout: 1}"},
    {"policy": "resources: {timeout: 1h}", "options": ["--timeout", "1s"]},
], ids=["policy", "flag"])
def test_timeout(picket, how):
    run = picket.run(host.probe(), "pause", **how)
    assert run.status == 124
    assert "timeout" in run.err or "timed out" in run.err
    end = run.events.lifecycle("end")
    assert (end["status"], end["reason"]) == (124, "timeout")


@pytest.mark.slow
def test_a_timeout_cannot_be_ignored(picket):
    run = picket.shell("trap '' TERM INT HUP; while :; do sleep 100; done",
                       options=["--timeout", "2s"])
    assert run.status == 124


def test_a_command_within_its_limits_hears_nothing_of_them(picket):
    run = picket.shell("exit 3", policy="resources: {cpu: 1, memory: 64m, pids: 64, timeout: 1h}")
    assert (run.status, run.err) == (3, "")
