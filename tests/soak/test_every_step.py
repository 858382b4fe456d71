"""A fault at every system call of a launch. An emulated guest takes a sample."""
import collections
import signal

import pytest

from support import host
from support.faults import Launches
from support.neighbour import assert_served

STRIDE = 7 if host.is_guest() else 1


@pytest.fixture
def launches(picket):
    return Launches(picket)


def show(runs):
    print(f"{len(runs)} launches, by status: {dict(collections.Counter(r.status for r in runs))}")


@pytest.mark.parametrize("whose", ["picketd", "init", "compiler"])
def test_it_fails(launches, whose):
    runs = launches.fail_each_call(whose, STRIDE)
    show(runs)
    assert {0, 125} <= {run.status for run in runs}


@pytest.mark.parametrize("whose", ["picketd", "init"])
def test_the_client_is_killed(launches, whose):
    runs = launches.at_each_call(whose, lambda sandbox, _: sandbox.process.kill(), 3 * STRIDE)
    show(runs)
    assert -signal.SIGKILL in {run.status for run in runs}


@pytest.mark.host_only
def test_picketd_is_killed(launches, installation):
    runs = launches.at_each_call("picketd", lambda *_: installation.daemon.kill(), 11)
    show(runs)
    assert {launches.judge(run).status for run in runs} == {0, 125}


@pytest.mark.host_only
@pytest.mark.usefixtures("names")
def test_the_client_stops(launches, picket):
    def stall(sandbox, hold):
        sandbox.process.send_signal(signal.SIGSTOP)
        hold.release()
        assert_served(picket)
        sandbox.process.send_signal(signal.SIGCONT)

    runs = launches.at_each_call("picketd", stall, 11)
    show(runs)
    assert {launches.judge(run).status for run in runs} == {0}
