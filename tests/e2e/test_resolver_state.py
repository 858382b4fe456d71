"""What a resolver keeps to itself, and what it remembers from one query to the next."""
import ctypes
import os
import select
import socket
import struct
import time
from pathlib import Path

import pytest

from support import host
from support.names import (API_V4, FIRST, MOCK, OTHER, SECOND, SHORT_LIVED, ask, mock_server,
                           outcome, query, reply)
from support.network import Server, client, is_connected
from support.picket import Picket

pytestmark = [pytest.mark.any_engine, pytest.mark.usefixtures("names")]

SYS_BPF, MAP_LOOKUP, MAP_UPDATE, MAP_NEXT_KEY, OBJECT_GET = 321, 1, 2, 4, 7
KEY_BYTES, OPENING_BYTES, FIRST_RANGE_END_AT = 24, 520, 12  # see struct opening in bpf/shared.h
GRACE_S = 300


def bpf(command, layout, *fields):
    attributes = struct.pack(layout, *(
        ctypes.addressof(field) if isinstance(field, ctypes.Array) else field for field in fields))
    result = host.libc.syscall(SYS_BPF, command, attributes, len(attributes))
    assert result >= 0
    return result


def test_an_address_closes_after_its_grace_period(place, engine, own_installation):
    """Waiting would take five minutes, so the test reads the kernel's deadline and moves it."""
    own_installation.start()
    Server(place, "stream", f"{SHORT_LIVED}:80")
    probe = Picket(place, engine, own_installation).start(options=["--allow-net", "short.test"])
    before_s = int(time.clock_gettime(time.CLOCK_BOOTTIME))
    (records,) = ask(probe, "short.test").answer
    after_s = int(time.clock_gettime(time.CLOCK_BOOTTIME))
    assert probe.call(f"connect {SHORT_LIVED}:80") == "ok"

    (pin,) = own_installation.root.glob("bpf/*/openings")
    fd = bpf(OBJECT_GET, "Q", ctypes.create_string_buffer(bytes(pin)))
    place.callback(os.close, fd)
    key, opening = map(ctypes.create_string_buffer, (KEY_BYTES, OPENING_BYTES))
    bpf(MAP_NEXT_KEY, "IQQ", fd, 0, key)
    bpf(MAP_LOOKUP, "IQQ", fd, key, opening)
    (until_s,) = struct.unpack_from("I", opening, FIRST_RANGE_END_AT)
    assert before_s <= until_s - records.ttl - GRACE_S <= after_s + 1

    struct.pack_into("I", opening, FIRST_RANGE_END_AT, before_s)
    bpf(MAP_UPDATE, "IQQ", fd, key, opening)
    assert probe.call(f"connect {SHORT_LIVED}:80") == "EPERM"
    ask(probe, "short.test")
    assert probe.call(f"connect {SHORT_LIVED}:80") == "ok"
    assert probe.finish().events.denials().where(name="short.test").total() == 1


def loopback_ports(protocol):
    rows = map(str.split, Path(f"/proc/net/{protocol}").read_text().splitlines()[1:])
    return {int(row[1][-4:], 16) for row in rows if row[1].startswith("0100007F:")}


def test_a_resolver_serves_only_its_own_sandbox(picket, place, names):
    earlier = loopback_ports("udp")
    probe = picket.start(options=["--allow-net", "api.test", "--allow-net", "other.test"])
    (port,) = loopback_ports("udp") - earlier
    outsider = place.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    for name in ("other.test", "forged.test"):
        outsider.sendto(query(name).to_wire(), ("127.0.0.1", port))

    # One socket's queries are taken in order, so these would have been answered by now.
    assert outcome(ask(probe, "api.test")) == {API_V4}
    assert not select.select([outsider], [], [], 0)[0]
    assert names.first.arrivals() == {"api.test"}
    probe.finish().assert_clean()


def test_a_resolver_takes_no_outsiders_connection(picket, place):
    earlier = loopback_ports("tcp")
    probe = picket.start(options=["--allow-net", "api.test"])
    (port,) = loopback_ports("tcp") - earlier
    outsider = client(place, "stream", f"127.0.0.1:{port}", remote=False)

    # A handshake over loopback would have been done before this later one.
    assert outcome(ask(probe, "api.test", call="ask_stream")) == {API_V4}
    assert not is_connected(outsider)
    probe.finish().assert_clean()


def test_a_resolver_passes_for_the_server_that_was_asked(picket, place):
    calls = [f"peer {SECOND[0]}:53", f"peer [{SECOND[1]}]:53"]
    place.assert_works_unconfined(*calls)
    picket.expect(dict.fromkeys(calls, "ok")).assert_clean()


def test_one_failure_does_not_demote_the_first_server(picket, place, names):
    def replies(request):
        if request.question[0].name.to_text() == "api.test.":
            return [reply(request, rcode="SERVFAIL")]
        return [reply(request, f"inner.test. A {OTHER}")]

    mock_server(place, replies)
    names.use(MOCK, FIRST)
    probe = picket.start(options=["--allow-net", "*.test"])
    assert [outcome(ask(probe, name)) for name in ("inner.test", "api.test", "inner.test")] == [
        {OTHER}, {API_V4}, {OTHER}]


def test_a_port_denied_of_a_name_is_denied_of_its_alias(picket, place):
    for port in (80, 81):
        Server(place, "stream", f"{API_V4}:{port}")
    probe = picket.start(policy="network: {allow: [www.test], deny: [api.test:80]}")
    assert API_V4 in outcome(ask(probe, "www.test"))
    probe.expect({f"connect {API_V4}:80": "EPERM", f"connect {API_V4}:81": "ok"})


def test_this_hosts_own_names_are_answered_with_no_event(picket, names):
    probe = picket.start()
    for name in (socket.gethostname(), "app.localhost"):
        assert outcome(ask(probe, name)) == {"127.0.0.1"}
    assert outcome(ask(probe, "2.0.0.127.in-addr.arpa", "PTR")) == "NXDOMAIN"
    assert names.first.arrivals() == set()
    probe.finish().assert_clean()
