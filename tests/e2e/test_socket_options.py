"""Socket options and odd calls that change where packets go, or whose they are."""
import errno
import socket
import subprocess
import textwrap

import pytest

from support.names import FIRST, query
from support.network import HERE_V4, OTHER_V4, on_other_host
from support.waiting import DEADLINE_S, wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.usefixtures("names")]

EVERY_PROTOCOL = socket.htons(3)


def python(script):
    prelude = "import sys\nfrom socket import *\n"
    return "python3", "-S", "-u", "-c", prelude + textwrap.dedent(script)


def ip(*words):
    return subprocess.run(["ip", *words], check=True, capture_output=True, text=True).stdout


def carried(wire, place):
    """What has reached the other host. A datagram of the test's own marks the end."""
    place.enter_context(socket.socket(type=socket.SOCK_DGRAM)).sendto(b"the end", (OTHER_V4, 9))
    frames = [wire.recv(2048)]
    while b"the end" not in frames[-1]:
        frames.append(wire.recv(2048))
    return b"".join(frames)


def test_a_socket_tied_to_a_device_sends_nothing_for_loopback_out(picket, place):
    with on_other_host():
        wire = place.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW, EVERY_PROTOCOL))
        place.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((OTHER_V4, 9))
    wire.settimeout(DEADLINE_S)
    # The other host does not answer for 127.0.0.1, so its link address has to be given.
    link = ip("-netns", "other", "-brief", "link", "show", "far")
    neighbour = ["127.0.0.1", "lladdr", link.split()[2], "dev", "near"]
    ip("neighbour", "replace", *neighbour)
    place.callback(ip, "neighbour", "delete", *neighbour)
    command = python(f"""
        own = socket(AF_INET, SOCK_DGRAM)
        own.bind(("", 0))
        tied = socket(AF_INET, SOCK_DGRAM)
        tied.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b"near")
        for to in (("127.0.0.1", own.getsockname()[1]), ("{FIRST}", 53)):
            try:
                tied.sendto({query("leaked.test").to_wire()}, to)
            except OSError as error:
                print(error.errno)
    """)
    assert place.run(*command).stdout == "" and carried(wire, place).count(b"leaked") >= 2
    assert picket.run(*command).answers == [str(errno.EPERM)] * 2
    assert b"leaked" not in carried(wire, place)


def test_a_dual_stack_bind_takes_no_ipv4_service(picket, place):
    service = place.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    service.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    service.bind(("", 0))
    command = python(f"""
        for ipv6_only in (0, 1):
            with socket(AF_INET6, SOCK_DGRAM) as mine:
                mine.setsockopt(SOL_SOCKET, SO_REUSEADDR, 1)
                mine.setsockopt(IPPROTO_IPV6, IPV6_V6ONLY, ipv6_only)
                try:
                    mine.bind(("::", {service.getsockname()[1]}))
                    print("ok")
                except OSError as error:
                    print(error.errno)
    """)
    assert place.run(*command).stdout.split() == ["ok", "ok"]
    assert picket.run(*command).answers == [str(errno.EADDRINUSE), "ok"]


def test_a_connect_to_port_0_lets_no_stranger_in(picket, place):
    with on_other_host():
        stranger = place.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    stranger.bind((OTHER_V4, 0))
    command = python(f"""
        mine = socket(AF_INET, SOCK_DGRAM)
        mine.bind(("", 4700))
        mine.connect(("{OTHER_V4}", 0))
        print("ready")
        print(mine.recv(99).decode())
    """)

    listening = picket.start(*command, policy="network: {listen: 4700}")
    assert listening.line() == "ready"
    stranger.sendto(b"hello", (HERE_V4, 4700))
    assert listening.finish().answers == ["hello"]

    closed = picket.start(*command)
    assert closed.line() == "ready"
    stranger.sendto(b"hello", (HERE_V4, 4700))
    wait_for(lambda: closed.events().denials().where(op="listen"), "the denial")
    closed.process.terminate()
    assert closed.finish().answers == []


def test_a_datagram_to_nobody_is_no_error(picket):
    picket.expect({"send 127.0.0.1:4701": "ok"}).assert_clean()
