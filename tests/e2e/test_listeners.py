"""A sandbox's own servers, and who may reach them."""
import errno
import select
import socket

import pytest

from support.network import HERE_V4, HERE_V6, OTHER_V4, TYPES, Server, client, is_connected, parse
from support.picket import ANY
from support.place import Conversation
from support.waiting import DEADLINE_S, wait_for


@pytest.mark.users("root", "ordinary")
def test_own_listeners_need_no_rule(picket):
    picket.expect(dict.fromkeys([
        "listen 127.0.0.1:3000", "connect 127.0.0.1:3000", "connect [::ffff:127.0.0.1]:3000",
        "listen [::1]:3001", "connect [::1]:3001",
        "listen 0.0.0.0:3002", "connect 127.0.0.1:3002", "connect 0.0.0.0:3002",
        "listen [::]:3003", "connect 127.0.0.1:3003",
        "bind 127.0.0.1:3004", "send 127.0.0.1:3004", "connect_datagram 127.0.0.1:3004"], "ok")
    ).assert_clean()


@pytest.mark.any_engine
def test_a_closed_loopback_port_refuses_as_usual(picket, place):
    Server(place, "stream", "127.0.0.1:3000").socket.close()
    assert place.unconfined("connect 127.0.0.1:3000") == ["ECONNREFUSED"]
    picket.expect({"connect 127.0.0.1:3000": "ECONNREFUSED"}).assert_clean()


@pytest.mark.any_engine
def test_a_wildcard_listener_does_not_open_its_port_elsewhere(picket, place):
    address = f"{OTHER_V4}:3000"
    Server(place, "stream", address)
    place.assert_works_unconfined(f"connect {address}")
    run = picket.expect({"listen 0.0.0.0:3000": "ok", f"connect {address}": "EPERM"})
    run.assert_denied("net", "connect", address)


@pytest.mark.any_engine
def test_the_host_reaches_a_listener_and_another_sandbox_does_not(picket, place):
    first = picket.start()
    assert first.call("listen 127.0.0.1:3000") == "ok"
    place.assert_works_unconfined("connect 127.0.0.1:3000")
    run = picket.expect({"connect 127.0.0.1:3000": "EPERM"})
    run.assert_denied("net", "connect", "127.0.0.1:3000")
    first.finish().assert_clean()


@pytest.mark.any_engine
@pytest.mark.parametrize("anywhere, here", [("0.0.0.0", HERE_V4), ("[::]", f"[{HERE_V6}]")],
                         ids=["ipv4", "ipv6"])
def test_other_hosts_reach_only_the_listed_ports(picket, place, anywhere, here):
    free = place.bystander()
    assert free.call(f"listen {anywhere}:3001") == "ok"
    assert is_connected(client(place, "stream", f"{here}:3001", remote=True), wait=True)
    free.process.communicate()

    sandbox = picket.start(policy="network: {listen: [3000]}")
    assert [sandbox.call(f"listen {anywhere}:{port}") for port in (3000, 3001)] == ["ok", "ok"]
    refused = client(place, "stream", f"{here}:3001", remote=True)
    assert is_connected(client(place, "stream", f"{here}:3000", remote=True), wait=True)
    wait_for(lambda: sandbox.events().denials(), "the refused connection's event")
    assert not is_connected(refused)
    refused.close()
    run = sandbox.finish()
    # The other host may have tried again, and no process of the sandbox made the attempt.
    run.assert_denied("net", "listen", f"{here}:3001", count=run.events.denials().total(),
                      exe=ANY, uid=ANY)


ECHO = """
import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("0.0.0.0", 3000))
print("bound", flush=True)
server.sendto(*server.recvfrom(16))
"""


@pytest.mark.any_engine
@pytest.mark.parametrize("address, remote", [(HERE_V4, True), ("127.0.0.1", False)],
                         ids=["other-host", "loopback"])
def test_a_udp_server_can_reply(picket, place, address, remote):
    sandbox = picket.start("python3", "-IS", "-c", ECHO,
                           policy="network: {listen: [3000]}" if remote else None)
    assert sandbox.line() == "bound"
    peer = client(place, "datagram", f"{address}:3000", remote)
    peer.send(b"hello")
    sandbox.wait().assert_clean()
    peer.settimeout(DEADLINE_S)
    assert peer.recv(16) == b"hello"


def shared_socket(place, kind, address):
    """A host service that lets the same user's sockets share its port."""
    made = place.enter_context(socket.socket(type=TYPES[kind]))
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    made.bind(parse(address)[1])
    if kind == "stream":
        made.listen()
    return made


@pytest.mark.users("root")
@pytest.mark.parametrize("kind, call", [("stream", "listen_shared"), ("datagram", "bind_shared")])
def test_a_host_services_port_cannot_be_shared(picket, place, kind, call):
    shared_socket(place, kind, "127.0.0.1:3000")
    shared_socket(place, kind, "0.0.0.0:3001")
    joins = [f"{call} {address}" for address in (
        "127.0.0.1:3000", "[::ffff:127.0.0.1]:3000", "0.0.0.0:3001", "127.0.0.1:3001",
        f"{HERE_V4}:3001")]
    place.assert_works_unconfined(*joins)
    run = picket.probe(*joins, *[f"{call} 127.0.0.1:3002"] * 2)
    assert run.answers == ["EADDRINUSE"] * len(joins) + ["ok", "ok"]


# Connects to its own listener, and has more to send once the port has changed hands.
TAKEN_OVER = """
import contextlib, socket, sys
kind = int(sys.argv[1])
server, filler, client = (socket.socket(type=kind) for _ in range(3))
server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
server.bind(("0.0.0.0", 3000))
if kind == socket.SOCK_STREAM:
    server.listen(0)
    filler.connect(("127.0.0.1", 3000))  # with the queue full, the next SYN is sent again
client.setblocking(False)
print(client.connect_ex(("127.0.0.1", 3000)), flush=True)
input()
with contextlib.suppress(OSError):
    client.send(b"x")
print("sent", flush=True)
sys.stdin.read()
"""


@pytest.mark.slow
@pytest.mark.users("root")
@pytest.mark.parametrize("kind", TYPES)
def test_a_host_service_that_takes_over_the_port_gets_nothing(picket, place, kind):
    def take_over(program):
        assert int(program.line()) in (0, errno.EINPROGRESS)
        service = shared_socket(place, kind, "127.0.0.1:3000")
        assert program.call("") == "sent"
        return service

    command = ["python3", "-IS", "-c", TAKEN_OVER, str(int(TYPES[kind]))]
    free = Conversation(place.start(command))
    with take_over(free) as service:
        assert select.select([service], [], [], DEADLINE_S)[0]
    free.process.communicate()

    sandbox = picket.start(*command)
    service = take_over(sandbox)
    wait_for(lambda: sandbox.events().denials().where(kind="net", target="127.0.0.1:3000"),
             "the refused packet's event")
    assert not select.select([service], [], [], 0)[0]


@pytest.mark.any_engine
def test_a_udp_server_hears_no_other_host_without_listen(picket, place):
    sandbox = picket.start("python3", "-IS", "-c", ECHO)
    assert sandbox.line() == "bound"
    client(place, "datagram", f"{HERE_V4}:3000", remote=True).send(b"far")
    wait_for(lambda: sandbox.events().denials(), "the refused datagram's event")
    peer = client(place, "datagram", "127.0.0.1:3000", remote=False)
    peer.send(b"near")
    sandbox.wait().assert_denied("net", "listen", f"{HERE_V4}:3000", exe=ANY, uid=ANY)
    peer.settimeout(DEADLINE_S)
    assert peer.recv(16) == b"near"
