"""Show that a sandbox gets all of its service while another misbehaves."""
from .names import API_V4, ask, outcome
from .waiting import wait_for

FORK_BOMB = ["perl", "-e", '$| = 1; print "lit\\n"; fork while 1']


def assert_served(picket):
    """A new sandbox starts, looks a name up, forks, and hears of a denial while it still runs."""
    secret, sandbox = picket.place.secret(), picket.start(options=["--allow-net", "api.test"])
    assert outcome(ask(sandbox, "api.test")) == {API_V4}
    sandbox.expect({"spawn 2": "2", f"read {secret}": "EACCES"})
    wait_for(lambda: sandbox.events().denials(), "the neighbour's event")
    run = sandbox.finish()
    assert run.status == 0 and not run.events.where(kind="loss")
    run.assert_denied("file", "read", secret)
    assert run.events.where(kind="dns", verdict="allowed", target="api.test").total() == 1
