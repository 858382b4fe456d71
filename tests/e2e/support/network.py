"""Servers on this host and on the other one. The `run` script lays out the addresses."""
import contextlib
import ipaddress
import os
import select
import socket

from . import host
from .waiting import DEADLINE_S

HERE_V4, HERE_V6 = "192.0.2.1", "2001:db8::1"
OTHER_V4, OTHER_V6 = "192.0.2.10", "2001:db8::10"
# The other host also answers at every address in these blocks.
BLOCK_V4, BLOCK_V6 = "198.51.100.0/24", "2001:db8:1::/48"
LINK_LOCAL = "169.254.7.7"  # also the other host's

IP_FREEBIND = 15
TYPES = {"stream": socket.SOCK_STREAM, "datagram": socket.SOCK_DGRAM}


def enter_network(fd):
    if host.libc.setns(fd, 0) != 0:
        raise OSError("cannot change the network namespace")


@contextlib.contextmanager
def on_other_host():
    """Sockets made inside this block belong to the other host."""
    with open("/proc/thread-self/ns/net") as here, open("/run/netns/other") as other:
        enter_network(other.fileno())
        try:
            yield
        finally:
            enter_network(here.fileno())


def parse(address):
    """The family and socket address of an address as the probe spells it."""
    if address.startswith("unix:"):
        path = address.removeprefix("unix:")
        return socket.AF_UNIX, "\0" + path[1:] if path.startswith("@") else path
    name, _, port = address.rpartition(":")
    return socket.AF_INET6 if name[0] == "[" else socket.AF_INET, (name.strip("[]"), int(port))


def is_remote(name):
    blocks = map(ipaddress.ip_network, (OTHER_V4, OTHER_V6, BLOCK_V4, BLOCK_V6, LINK_LOCAL))
    return any(ipaddress.ip_address(name) in block for block in blocks)


class Server:
    """A socket that only shows whether anything reached it. It closes with its place."""

    def __init__(self, place, kind, address, remote=None):
        family, name = parse(address)
        if remote is None:
            remote = family != socket.AF_UNIX and is_remote(name[0])
        with on_other_host() if remote else contextlib.nullcontext():
            self.socket = place.enter_context(socket.socket(family, TYPES[kind]))
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if family == socket.AF_INET6:
            # IPv6 does not bind to an address that is local by a route alone.
            self.socket.setsockopt(socket.IPPROTO_IP, IP_FREEBIND, 1)
        self.socket.bind(name)
        if address.startswith("unix:/"):
            os.chmod(name, 0o777)
        if kind == "stream":
            self.socket.listen()

    def was_reached(self, wait=False):
        return bool(select.select([self.socket], [], [], DEADLINE_S if wait else 0)[0])


def client(place, kind, address, remote):
    """A socket outside any sandbox that has begun to connect, and does not wait."""
    family, name = parse(address)
    with on_other_host() if remote else contextlib.nullcontext():
        made = place.enter_context(socket.socket(family, TYPES[kind] | socket.SOCK_NONBLOCK))
    made.connect_ex(name)
    return made


def is_connected(stream, wait=False):
    ready = select.select([], [stream], [], DEADLINE_S if wait else 0)[1]
    return bool(ready) and stream.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == 0
