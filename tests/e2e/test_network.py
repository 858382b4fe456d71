"""TCP and UDP to other hosts: by address, block, port and range."""
import socket

import pytest

from support.network import OTHER_V4, Server
from support.picket import ANY
from support.table import Case, Denial, Table

POLICY = """
    network:
      allow:
        - 192.0.2.10:8080
        - 192.0.2.10:9000-9010
        - 198.51.100.1
        - 198.51.100.128/25
        - 198.51.100.64/28:5432
        - "[2001:db8::10]:8080"
        - 2001:db8:1:1::/64
        - "[::ffff:198.51.100.3]:80"
        - 127.0.0.1:5432
      deny:
        - 198.51.100.200  # host
        - 198.51.100.1:25  # port
        - 2001:db8:1:1::bad  # v6
"""
# A name, a refused destination, its allowed neighbour, and the tag of the rule that refuses.
DESTINATIONS = [
    ("address", "198.51.100.2:80", "198.51.100.1:80", None),
    ("port", "192.0.2.10:8081", "192.0.2.10:8080", None),
    ("below-range", "192.0.2.10:8999", "192.0.2.10:9000", None),
    ("above-range", "192.0.2.10:9011", "192.0.2.10:9010", None),
    ("block", "198.51.100.127:80", "198.51.100.128:80", None),
    ("block-and-port", "198.51.100.79:5433", "198.51.100.79:5432", None),
    ("deny-host", "198.51.100.200:80", "198.51.100.201:80", "host"),
    ("deny-port", "198.51.100.1:25", "198.51.100.1:26", "port"),
    ("rule-in-mapped-form", "198.51.100.3:81", "198.51.100.3:80", None),
    ("ipv6-port", "[2001:db8::10]:8081", "[2001:db8::10]:8080", None),
    ("ipv6-block", "[2001:db8:1:2::1]:80", "[2001:db8:1:1::1]:80", None),
    ("ipv6-deny", "[2001:db8:1:1::bad]:80", "[2001:db8:1:1::bac]:80", "v6"),
    ("host-loopback", "127.0.0.1:5433", "127.0.0.1:5432", None),
    ("host-loopback-ipv6", "[::1]:5432", "192.0.2.10:9001", None),
    ("host-address", "192.0.2.1:5432", "192.0.2.10:9002", None),
]
KINDS = {"connect": ("stream", "connect"), "send": ("datagram", "send"),
         "connect_datagram": ("datagram", "connect"), "fast_open": ("stream", "connect")}


def case(call, name, refused, allowed, rule=None, spelt=None, neighbour=None):
    kind, op = KINDS[call]
    return Case(f"{call}-{name}", f"{call} {spelt or refused}", f"{neighbour or call} {allowed}",
                Denial("net", op, refused, rule, rule and "network.deny"), "EPERM", "EPERM",
                servers=(f"{kind} {refused}", f"{kind} {allowed}"))


TABLE = Table(POLICY, {}, [
    *(case(call, *row) for call in ("connect", "send") for row in DESTINATIONS),
    *(case(call, "mapped", "198.51.100.200:81", "198.51.100.201:81", "host",
           spelt="[::ffff:198.51.100.200]:81") for call in ("connect", "send")),
    case("connect", "mapped-loopback", "127.0.0.1:5434", "192.0.2.10:9003",
         spelt="[::ffff:127.0.0.1]:5434"),
    case("connect_datagram", "port", "192.0.2.10:8082", "192.0.2.10:9004"),
    case("fast_open", "port", "192.0.2.10:8083", "192.0.2.10:9005", neighbour="connect"),
])


@pytest.mark.users("root", "ordinary")
@TABLE.each_case()
def test_refused(case, user, engine, installation):
    TABLE.check(case, user, engine, installation)


def test_nothing_else_is_reported(user, engine, installation):
    TABLE.check_nothing_else_is_reported(user, engine, installation)


def test_the_empty_policy_has_no_network_until_a_flag_grants_it(picket, place):
    address = f"{OTHER_V4}:80"
    server = Server(place, "stream", address)
    picket.expect({f"connect {address}": "EPERM"}).assert_denied("net", "connect", address)
    assert not server.was_reached()
    picket.expect({f"connect {address}": "ok", f"connect [::ffff:{OTHER_V4}]:80": "ok"},
                  options=["--allow-net", address]).assert_clean()
    assert server.was_reached(wait=True)


@pytest.mark.any_engine
def test_a_star_allows_all_that_is_not_denied(picket, place):
    answers = {"192.0.2.10:80": "ok", "[2001:db8::10]:80": "ok", "127.0.0.1:8080": "ok",
               "198.51.100.9:80": "EPERM"}
    for address in answers:
        Server(place, "stream", address)
    place.assert_works_unconfined("connect 198.51.100.9:80")
    picket.expect({f"connect {address}": answer for address, answer in answers.items()},
                  policy='network: {allow: "*", deny: 198.51.100.0/24}')


@pytest.mark.any_engine
@pytest.mark.parametrize("policy", [None, 'network: {allow: "*", deny: [127.0.0.0/8, "::1"]}'],
                         ids=["default", "denied"])
def test_the_unspecified_address_is_loopback(picket, place, policy):
    servers = [Server(place, kind, address) for kind in ("stream", "datagram")
               for address in ("127.0.0.1:7000", "[::1]:7000")]
    calls = [f"{call} {address}:7000" for call in ("connect", "send")
             for address in ("0.0.0.0", "[::]")]
    run = picket.expect(dict.fromkeys(calls, "EPERM"), policy=policy)
    assert run.events.denials().where(kind="net").total() == len(calls)
    assert not any(server.was_reached() for server in servers)
    place.assert_works_unconfined(*calls)
    assert all(server.was_reached(wait=True) for server in servers)


@pytest.mark.any_engine
def test_sandboxes_do_not_share_rules(picket, place):
    address = f"{OTHER_V4}:80"
    Server(place, "stream", address)
    allowed, refused = picket.start(options=["--allow-net", address]), picket.start()
    assert [probe.call(f"connect {address}") for probe in (allowed, refused, place.bystander())
            ] == ["ok", "EPERM", "ok"]
    allowed.finish().assert_clean()
    refused.finish().assert_denied("net", "connect", address)


@pytest.mark.users("root")
def test_only_tcp_udp_unix_and_route_sockets_can_be_made(picket, place):
    def call(family, kind, protocol=0):
        return f"socket {family:d} {kind:d} {protocol:d}"

    with open("/proc/sys/net/ipv4/ping_group_range", "w") as setting:  # of the suite's namespace
        setting.write("0 0")
    answers = {
        call(socket.AF_INET, socket.SOCK_DGRAM, socket.IPPROTO_ICMP): "EPERM",
        call(socket.AF_INET, socket.SOCK_RAW, socket.IPPROTO_UDP): "EPERM",
        call(socket.AF_NETLINK, socket.SOCK_RAW, 15): "EAFNOSUPPORT",  # device events
        call(socket.AF_PACKET, socket.SOCK_RAW): "EAFNOSUPPORT",
        call(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE): "ok",
        call(socket.AF_INET6, socket.SOCK_STREAM): "ok",
        call(socket.AF_UNIX, socket.SOCK_SEQPACKET): "ok",
    }
    place.assert_works_unconfined(*answers)
    run = picket.expect(answers, policy='network: {allow: "*"}')
    run.assert_denied("net", "socket", ANY, reason="socket-type")


@pytest.mark.any_engine
def test_every_other_family_is_absent(picket, place):
    """The kernel refuses this type before it looks at the family, so no module is loaded."""
    no_type = 1 << 30
    families = {(family, 0): "EAFNOSUPPORT" for family in (*range(socket.AF_NETLINK + 2), 255)}
    families[socket.AF_NETLINK, 15] = "EAFNOSUPPORT"
    for family in (socket.AF_UNIX, socket.AF_INET, socket.AF_INET6, socket.AF_NETLINK):
        families[family, 0] = "EINVAL"
    answers = {f"{call} {family:d} {no_type} {protocol}": answer
               for call in ("socket", "socket_pair")
               for (family, protocol), answer in families.items()}
    assert set(place.unconfined(*answers)) == {"EINVAL"}
    picket.expect(answers).assert_clean()
