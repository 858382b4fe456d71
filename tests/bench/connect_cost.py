"""Guest instructions that confinement adds to an allowed TCP connect."""
import itertools
import socket
from pathlib import Path

import bed
import net_bed

TARGET = 1000
CGROUP = Path("/sys/fs/cgroup/bench")
JUDGED = "10 rules"

# The engine, the number of rules, and the host of the one that allows the connection.
LEGS = {
    JUDGED: ("lsm", 10, net_bed.FAR),
    "10 rules, landlock": ("landlock", 10, net_bed.FAR),
    "10 rules, by name": ("lsm", 10, "0000.bench.test"),
    "10,000 rules": ("lsm", 10000, net_bed.FAR),
}


def count(network, worker, port):
    """Nothing accepts the connections, so no other process runs meanwhile."""
    with network.listen(port):
        connect, whole = worker.ask("connects", port, int(socket.SOCK_STREAM))
    # A UDP connect sends nothing, so it shows the check of the destination alone.
    return {"udp": worker.ask("connects", port, int(socket.SOCK_DGRAM))[0], "whole": whole,
            "connect": connect}


def unconfined(network, port):
    """Like any process under systemd, it is in a cgroup that accounts for memory."""
    (CGROUP.parent / "cgroup.subtree_control").write_text("+memory")
    CGROUP.mkdir()
    worker = network.worker(["sh", "-c", f'echo 0 >{CGROUP}/cgroup.procs && exec "$@"', "sh"])
    return count(network, worker, port)


def confined(network, port, engine, rule_count, host):
    worker = network.confined_worker(engine, net_bed.rules(rule_count, f"{host}:{port}"))
    if host != net_bed.FAR:
        worker.ask("lookup", net_bed.DNS_PORT)
    return count(network, worker, port)


def count_in_guest():
    ports = itertools.count(8000)
    with net_bed.Network() as network:
        network.start_dnsmasq()
        # Before any picketd has run.
        legs = {"unconfined": unconfined(network, next(ports))}
        for name, leg in LEGS.items():
            legs[name] = bed.attempt(confined, network, next(ports), *leg)
    return legs


def row_of(kernel, name, leg, base):
    added = {key: leg[key] - base[key] for key in base}
    row = [f"{kernel}, {name}", *(f"{value:+,}" for value in added.values())]
    if name == JUDGED:
        row += [bed.verdict(f"{protocol} at most {TARGET:,}", added[key] <= TARGET)
                for protocol, key in (("UDP", "udp"), ("TCP", "connect"))]
    return row


def measure():
    rows = [["", "UDP connect", "TCP socket, connect, close", "TCP connect", "target", ""]]
    errors = []
    for kernel, legs in bed.in_guests(count_in_guest, "--icount").items():
        if "error" in legs:
            errors.append(f"{kernel}: {legs['error']}")
            continue
        base = legs.pop("unconfined")
        rows.append([f"{kernel}, unconfined", *(f"{value:,}" for value in base.values())])
        for name, leg in legs.items():
            if "error" in leg:
                errors.append(f"{kernel}, {name}: {leg['error']}")
            else:
                rows.append(row_of(kernel, name, leg, base))
    bed.print_table("Instructions for one allowed connection to another host", rows)
    return errors
