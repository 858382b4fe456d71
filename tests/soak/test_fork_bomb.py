"""A fork bomb under a policy with no limits. Only a guest is risked on that."""
import pytest

from support import census, host
from support.neighbour import FORK_BOMB, assert_served
from support.waiting import wait_for


@pytest.mark.guest_only
@pytest.mark.usefixtures("names")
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
