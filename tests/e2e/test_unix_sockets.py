"""Unix sockets: a sandbox's own work, and those outside are refused.

Connecting is not opening, so a rule about the file does not decide it.
"""
import pytest

from support import host
from support.network import Server
from support.picket import ANY
from support.place import Place
from support.table import Case, Denial, Table

ZONES = {"rw": "work", "out": "outside"}
SCOPES_ABSTRACT = host.needs(lambda engine: engine == "lsm" or host.landlock_abi() >= 6)
CHECKS_PATHS = host.needs(lambda engine: engine == "lsm" or host.landlock_abi() >= 9)


def case(name, call, outside, own, **fields):
    kind, serve = ("stream", "listen") if call == "connect" else ("datagram", "bind")
    return Case(f"{call}-{name}", f"{call} {outside}", f"{call} {own}",
                Denial("net", call, outside, reason="outside-socket"), before=(f"{serve} {own}",),
                servers=(f"{kind} {outside}",), inferable=False, **fields)


TABLE = Table("name: sockets", ZONES, [
    each for call in ("connect", "send") for each in (
        case("ungranted", call, "unix:{out}/host", "unix:{rw}/own"),
        case("in-the-workspace", call, "unix:{rw}/host", "unix:{rw}/own"),
        case("abstract", call, "unix:@host-{number}", "unix:@own-{number}", landlock="EPERM",
             marks=(SCOPES_ABSTRACT,)))
])


@pytest.mark.users("root", "ordinary")
@TABLE.each_case()
def test_refused(case, user, engine, installation):
    TABLE.check(case, user, engine, installation)


def test_own_sockets_in_the_private_tmp(picket):
    picket.expect(dict.fromkeys(["listen unix:/tmp/own", "connect unix:/tmp/own"], "ok")
                  ).assert_clean()


def test_a_socket_in_run(picket, place, user):
    address = f"unix:{place.enter_context(Place(user, '/run')).root}/service.sock"
    Server(place, "stream", address)
    place.assert_works_unconfined(f"connect {address}")
    run = picket.expect({f"connect {address}": "EACCES"})
    run.assert_denied("net", "connect", address, reason="outside-socket", inferred=ANY)


@CHECKS_PATHS
def test_a_socket_bound_after_the_start(picket, place):
    sandbox = picket.start()
    address = f"unix:{place.outside}/late"
    Server(place, "stream", address)
    place.assert_works_unconfined(f"connect {address}")
    assert sandbox.call(f"connect {address}") == "EACCES"


@SCOPES_ABSTRACT
def test_another_sandboxs_socket(picket, place):
    first = picket.start()
    assert first.call("listen unix:@first") == "ok"
    place.assert_works_unconfined("connect unix:@first")
    picket.expect({"connect unix:@first": picket.by_engine("EACCES", "EPERM")})
