"""A fork bomb under a policy with no limits. Only a guest is risked on that."""
from pathlib import Path

import pytest

from support import census, host
from support.neighbour import FORK_BOMB, assert_served
from support.waiting import wait_for

THREADS_MAX = Path("/proc/sys/kernel/threads-max")


@pytest.fixture
def small_host(installation):
    """One with room for so few processes that an emulated bomb soon fills it."""
    assert host.is_guest()
    usual = THREADS_MAX.read_text()
    installation.stop()
    THREADS_MAX.write_text("600")
    installation.start()
    yield
    THREADS_MAX.write_text(usual)


@pytest.mark.guest_only
@pytest.mark.usefixtures("names", "small_host")
def test_with_no_resources_in_the_policy(picket, installation):
    assert_served(picket)
    before = census.take(installation)
    bomb = picket.start(*FORK_BOMB)
    assert bomb.line() == "lit"
    cgroup = host.unified_cgroup_of(*installation.sandboxes())
    wait_for(lambda: (cgroup / "pids.events").read_text() != "max 0\n", "the limit")
    print((cgroup / "pids.current").read_text().strip(), "processes")
    assert_served(picket)
    bomb.process.terminate()
    assert "to allow more, raise resources.pids" in bomb.finish().err
    census.await_no_more_than(installation, before)
