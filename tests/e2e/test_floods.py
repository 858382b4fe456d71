"""However fast denials come, those reported and those counted as lost add up to those made.

A flood must not hide the one denial that matters.
"""
import pytest

from support.network import Server

pytestmark = pytest.mark.slow

REPEATS = 20000
DISTINCT = 12000
QUIET = ["--quiet"]


def assert_accounted_for(run, attempts):
    assert run.events.denials().total() + run.events.where(kind="loss").total() == attempts


@pytest.mark.engine("lsm")
def test_one_file_many_times(picket, place):
    secret = place.secret()
    run = picket.expect({f"read_often {REPEATS} {secret}": str(REPEATS)}, options=QUIET)
    run.assert_denied("file", "read", secret, count=REPEATS)
    assert_accounted_for(run, REPEATS)


@pytest.mark.engine("lsm")
def test_many_files(picket, place):
    run = picket.expect({f"create_many {DISTINCT} {place.outside}/": str(DISTINCT)}, options=QUIET)
    assert_accounted_for(run, DISTINCT)
    assert {event["count"] for event in run.events.denials()} == {1}
    assert list(place.outside.iterdir()) == []


@pytest.mark.any_engine
def test_one_address_many_times(picket, place):
    address = "[2001:db8:1::1]:9000"
    server = Server(place, "datagram", address)
    run = picket.expect({f"send_often {REPEATS} {address}": str(REPEATS)}, options=QUIET)
    run.assert_denied("net", "send", address, count=REPEATS)
    assert_accounted_for(run, REPEATS)
    assert not server.was_reached()


@pytest.mark.any_engine
def test_many_addresses_while_the_supervisor_is_not_reading(picket, place, installation):
    """With picketd stopped the kernel's buffers fill. Another sandbox's denial still arrives."""
    server = Server(place, "datagram", "[::]:9000", remote=True)
    noisy, calm = picket.start(options=QUIET), picket.start()
    with installation.paused():
        assert noisy.call(f"send_many {DISTINCT} [2001:db8:1::]:9000") == str(DISTINCT)
        assert calm.call("send [2001:db8:1:2::1]:9000") == "EPERM"
    assert_accounted_for(noisy.finish(), DISTINCT)
    calm.finish().assert_denied("net", "send", "[2001:db8:1:2::1]:9000")
    assert not server.was_reached()
    assert place.unconfined("send_many 3 [2001:db8:1::]:9000") == ["0"]
    assert server.was_reached(wait=True)


def test_noise_does_not_hide_the_denial_that_matters(picket, place):
    run = picket.expect({f"read_often 2000 {place.secret()}": "2000",
                         "exec /usr/bin/true": "EACCES"}, policy="exec: {deny: [/usr/bin/true]}")
    assert run.events.denials().where(kind="exec", target="/usr/bin/true").total() == 1
    assert "/usr/bin/true" in run.err


def test_a_rare_denial_shows_though_its_own_sandbox_has_filled_the_buffer(picket, place,
                                                                          installation):
    """Nor does the flood take the room of what is allowed."""
    secret, sandbox = place.secret(), picket.start(options=QUIET)
    with installation.paused():
        assert sandbox.call(f"send_many {DISTINCT} [2001:db8:1::]:9000") == str(DISTINCT)
        sandbox.expect({f"read {secret}": "EACCES", "create made": "ok"})
    run = sandbox.finish()
    assert run.events.where(kind="loss").total() > 0
    run.assert_denied("file", "read", secret)
    assert run.events.where(verdict="allowed", op="create").total() == 1
    assert_accounted_for(run, DISTINCT + 1)


@pytest.mark.any_engine
def test_lost_records_of_what_was_allowed_are_counted_apart(picket, place, installation):
    sandbox = picket.start(options=["--fail-on-denial"])
    with installation.paused():
        assert sandbox.call(f"create_many {DISTINCT // 2} {place.work}/") == "0"
    run = sandbox.finish()
    lost = run.events.where(kind="loss")
    assert lost and lost == lost.where(verdict="allowed")
    assert run.events.where(kind="file").total() + lost.total() == DISTINCT // 2
    assert (run.status, run.err) == (0, "")


@pytest.mark.engine("landlock")
def test_a_denial_whose_file_has_gone_before_picketd_looks(picket, place, installation):
    secret, link = place.secret(), place.work / "link"
    link.symlink_to(secret)
    sandbox = picket.start(options=QUIET)
    with installation.paused():
        sandbox.expect({f"read {secret}": "EACCES", f"read {link}": "EACCES",
                        f"write {link}": "EROFS", f"read {place.outside}/absent": "ENOENT"})
        link.unlink()
        secret.unlink()
    run = sandbox.finish()
    assert run.events.denials().where(op="read", target=str(secret)).total() == 1
    assert run.events.where(kind="loss", reason="unjudged", target=str(link)).total() == 2
    assert_accounted_for(run, 3)
