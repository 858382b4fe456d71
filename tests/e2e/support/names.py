"""The suite's name servers, the files that point at them, and ways to ask them."""
import contextlib
import errno
import itertools
import re
import select
import socket
import subprocess
import threading
from pathlib import Path

import dns.message
import dns.rcode
import dns.rrset

from . import host
from .network import LINK_LOCAL, Server, on_other_host
from .waiting import wait_for

FIRST, SECOND = "192.0.2.53", ("192.0.2.54", "2001:db8::54")
MOCK = "198.51.100.53"
API_V4, API_V6 = "198.51.100.10", "2001:db8:1::10"
OTHER, WILD, SHORT_LIVED = "198.51.100.11", "198.51.100.12", "198.51.100.13"
EPERM = str(errno.EPERM)  # as `resolve` prints it

# Answers that fit 1,232 bytes but not 512, and that fit neither.
LARGE = {f"198.51.100.{n}" for n in range(60, 100)}
HUGE = {f"198.51.100.{n}" for n in range(100, 200)}
# N.many.test has MANY_EACH addresses of its own, for N up to MANY_NAMES.
MANY_NAMES, MANY_EACH = 128, 32


def one_of_many(name, index):
    return f"2001:db8:1:f::{name + 1:x}:{index + 1:x}"


ZONE = f"""
local=/test/
local-ttl=60
host-record=api.test,{API_V4},{API_V6}
host-record=other.test,wild.test,notwild.test,{OTHER}
host-record=a.wild.test,a.b.wild.test,secret.wild.test,{WILD}
host-record=short.test,{SHORT_LIVED},1
host-record=db.corp.test,198.51.100.14
host-record=loopback.test,127.0.0.1,::1
host-record=link.test,{LINK_LOCAL}
cname=www.test,edge.test
cname=edge.test,api.test
txt-record=api.test,made-up
mx-host=api.test,other.test
"""
HOSTS = "".join([
    *(f"{address} large.test\n" for address in LARGE),
    *(f"{address} huge.test\n" for address in HUGE),
    *(f"{one_of_many(name, index)} {name}.many.test\n"
      for name in range(MANY_NAMES + 1) for index in range(MANY_EACH))])

markers = itertools.count()


class Dnsmasq(contextlib.ExitStack):
    """A real name server on the other host."""

    def __init__(self, *addresses):
        super().__init__()
        host.require("dnsmasq")
        self.address = addresses[0]
        directory = host.scratch() / f"dnsmasq-{self.address}"
        directory.mkdir()
        self.log, self.read_to = directory / "log", 0
        (directory / "zone").write_text(ZONE)
        (directory / "hosts").write_text(HOSTS)
        with on_other_host(), self.log.open("a") as log:
            process = self.enter_context(subprocess.Popen(
                ["dnsmasq", "--keep-in-foreground", "--pid-file=", "--no-resolv", "--no-hosts",
                 f"--conf-file={directory}/zone", f"--addn-hosts={directory}/hosts",
                 "--log-queries", "--log-facility=-", "--bind-interfaces",
                 *(f"--listen-address={address}" for address in addresses)], stderr=log))
        self.callback(process.terminate)
        wait_for(lambda: process.poll() is not None or f"read {directory}" in self.log.read_text(),
                 "dnsmasq")
        assert process.poll() is None, self.log.read_text()

    def arrivals(self):
        """The names asked for since the last call. A query of its own marks the log's end."""
        marker = f"{next(markers)}.marker.test"
        with socket.socket(type=socket.SOCK_DGRAM) as client, self.log.open() as log:
            client.sendto(query(marker).to_wire(), (self.address, 53))
            log.seek(self.read_to)
            parts = []
            wait_for(lambda: parts.append(log.read()) or f"] {marker} " in "".join(parts), marker)
            self.read_to = log.tell()
        return set(re.findall(r": \S*\[[^\]]+\] (\S+) from ", "".join(parts))) - {marker}


class Names(contextlib.ExitStack):
    """One test's view of the name servers. What it configures is undone afterwards."""

    def __init__(self, first, second):
        super().__init__()
        self.first, self.second = first, second
        first.arrivals()
        second.arrivals()

    def write(self, path, text):
        self.callback(Path(path).write_text, Path(path).read_text())
        Path(path).write_text(text)

    def use(self, *servers, more=""):
        self.write("/etc/resolv.conf", "".join(f"nameserver {each}\n" for each in servers) + more)


class Background:
    """Calls handle() whenever a socket is readable, until the place closes."""

    def __init__(self, place, readable, handle):
        stop, stopper = map(place.enter_context, socket.socketpair())

        def serve():
            while stop not in select.select([readable, stop], [], [])[0]:
                handle()

        thread = threading.Thread(target=serve)
        thread.start()
        place.callback(thread.join)
        place.callback(stopper.close)


def mock_server(place, replies, address=MOCK):
    """A name server for what dnsmasq will not say. replies(query) gives the packets to send."""
    server = Server(place, "datagram", f"{address}:53").socket

    def handle():
        packet, peer = server.recvfrom(4096)
        for each in replies(dns.message.from_wire(packet)):
            server.sendto(each, peer)

    Background(place, server, handle)


def query(name, kind="A", **options):
    return dns.message.make_query(name, kind, **options)


def reply(request, *answers, additional=(), rcode="NOERROR"):
    """A packet. Each record is "NAME TYPE VALUE"."""
    message = dns.message.make_response(request, recursion_available=True)
    message.set_rcode(dns.rcode.from_text(rcode))
    for section, records in ((message.answer, answers), (message.additional, additional)):
        for name, kind, value in map(str.split, records):
            section.append(dns.rrset.from_text(name, 60, "IN", kind, value))
    return message.to_wire()


def exchange(probe, *packets, server=FIRST, call="ask"):
    """Has a probe send packets from one socket. Returns the first reply's bytes."""
    if call == "ask_stream":
        packets = [len(packet).to_bytes(2, "big") + packet for packet in packets]
    address = f"[{server}]:53" if ":" in server else f"{server}:53"
    line = probe.call(f"{call} {address} {','.join(packet.hex() for packet in packets)}")
    assert not line.startswith("E"), f"{call} {address} gave {line}"
    return bytes.fromhex(line)


def ask(probe, question, kind="A", **how):
    """The reply to a query or a name."""
    request = query(question, kind) if isinstance(question, str) else question
    message = dns.message.from_wire(exchange(probe, request.to_wire(), **how))
    assert request.is_response(message)
    return message


def outcome(message):
    """The values in a reply's answer, or else its code."""
    return ({record.to_text() for records in message.answer for record in records}
            or dns.rcode.to_text(message.rcode()))


def resolve(picket, answers, program="resolve", **how):
    """Gives `resolve` the keys of `answers`, and checks each line. A set stands for addresses."""
    run = picket.run(host.programs() / program, *answers, **how)
    assert (run.status, len(run.answers)) == (0, len(answers)), run.err
    assert {word: set(line.split()) if isinstance(answers[word], set) else line
            for word, line in zip(answers, run.answers)} == answers
    return run


def denied_targets(run):
    return {event["target"] for event in run.events.denials()}
