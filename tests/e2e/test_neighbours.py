"""A fork bomb, a client that stalls and a flood of queries harm only their own sandbox."""
import contextlib
import signal
import socket
import struct
from pathlib import Path

import pytest

from support import census, host
from support.names import FIRST, query
from support.neighbour import FORK_BOMB, assert_served
from support.waiting import DEADLINE_S, wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.slow, pytest.mark.usefixtures("names")]

HOST_ONLY = pytest.mark.host_only
MIB = 1 << 20

# Each query is for another name: the four bytes at 13 are its first label.
FLOODER = """
import itertools, socket, sys
packets = [bytearray.fromhex(word) for word in sys.argv[2:]]
sender = socket.socket(type=socket.SOCK_DGRAM)
for count, packet in enumerate(itertools.cycle(packets)):
    packet[13:17] = b"%04x" % (count & 0xffff)
    sender.sendto(packet, (sys.argv[1], 53))
    if count == 5000:
        print("flooding", flush=True)
"""

# Says how many of its requests were taken in, each but for its last byte. A refusal may come after
# all was sent, so it waits until picketd has read that and has answered a later connection.
STALLER = """
import contextlib, fcntl, select, socket, struct, sys, termios, time

def send(data):
    client = socket.socket(socket.AF_UNIX)
    client.connect(sys.argv[1])
    with contextlib.suppress(ConnectionError):
        client.sendall(data)
    while any(fcntl.ioctl(client, termios.TIOCOUTQ, bytes(4))):
        time.sleep(0.01)
    return client

size = int(sys.argv[3])
clients = [send(struct.pack("<I", size) + bytes(size - 1)) for _ in range(int(sys.argv[2]))]
send(bytes(4)).recv(1)
refused = select.select(clients, [], [], 0)[0]
print(len(clients) - len(refused), refused[0].recv(4096), flush=True)
sys.stdin.read()
"""


def pids_file(sandbox_id, name):
    (path,) = (each / name for each in host.cgroups_of(sandbox_id) if (each / name).exists())
    return path


@pytest.mark.guest("6.12")
def test_a_policy_with_no_resources_has_a_limit_on_processes(picket):
    ceilings = [int(Path("/proc/sys/kernel", name).read_text())
                for name in ("pid_max", "threads-max")]
    # One more is the init.
    assert int(pids_file(picket.start().id(), "pids.max").read_text()) == min(ceilings) // 4 + 1


@HOST_ONLY
def test_a_fork_bomb(picket, installation):
    bomb = picket.start(*FORK_BOMB, policy="resources: {pids: 32, cpu: 0.5}")
    assert bomb.line() == "lit"
    sandbox_id = wait_for(bomb.events, "its start").lifecycle("start")["sandbox"]
    refused = pids_file(sandbox_id, "pids.events")
    wait_for(lambda: refused.read_text() != "max 0\n", "the limit")
    assert_served(picket)
    pids = host.processes_of(sandbox_id)
    bomb.process.terminate()
    assert "pids limit of 32" in bomb.finish().err
    assert len(pids) == 33 and installation.leftovers(sandbox_id, pids) == []


@HOST_ONLY
def test_connections_that_say_too_little_or_never_read(picket, installation):
    assert_served(picket)
    before = census.take(installation)
    with contextlib.ExitStack() as stack:
        for said in (b"", b"\x40", struct.pack("<I", 64) + b"half", bytes(4)):
            for _ in range(100):
                stack.enter_context(installation.connect()).send(said, socket.MSG_NOSIGNAL)
        assert_served(picket)
    census.await_no_more_than(installation, before)


@HOST_ONLY
def test_unfinished_requests_take_only_so_much_memory(picket, place, installation):
    staller = place.start(["/usr/bin/python3", "-c", STALLER, installation.socket, "8",
                           str(15 * MIB)])
    held, _, refusal = staller.stdout.readline().partition(" ")
    assert held == "4" and "stalled connections hold 64 MiB" in refusal
    assert_served(picket)


@HOST_ONLY
def test_a_stopped_client(picket, installation):
    """Its command goes on, and each attempt is accounted for once it reads again."""
    attempts, sandbox = 30000, picket.start(options=["--quiet"])
    sandbox.process.send_signal(signal.SIGSTOP)
    for part in range(10):
        assert sandbox.call(f"send_many {attempts // 10} [2001:db8:1:{part}::]:9000") == "3000"
        assert_served(picket)
    sandbox.process.send_signal(signal.SIGCONT)
    events = sandbox.finish().events
    assert events.where(kind="loss", reason="slow-reader")
    assert events.denials().total() + events.where(kind="loss").total() == attempts


@HOST_ONLY
def test_a_flood_of_queries(picket, installation):
    """For names that are allowed, names that are not, and no names at all."""
    packets = [query("0000.wild.test").to_wire(), query("0000.other.test").to_wire(), b"\xff" * 20]
    flood = picket.start("/usr/bin/python3", "-c", FLOODER, FIRST, *map(bytes.hex, packets),
                         options=["--quiet", "--allow-net", "*.wild.test"])
    assert flood.line() == "flooding"
    assert_served(picket)
    assert flood.process.poll() is None
    flood.process.terminate()
    flood.process.wait(DEADLINE_S)
    events = flood.finish().events
    assert events.denials().where(kind="dns") and events.where(reason="malformed-query")
    assert installation.leftovers(events.lifecycle("end")["sandbox"]) == []
