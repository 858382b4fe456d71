"""Bulk TCP throughput in a sandbox, as a ratio to that outside."""
import os
import socket
import threading
from statistics import median

import bed
import net_bed

TARGET = 0.97
ROUNDS, MIB_EACH, MIB = 200, 64, 1 << 20
# The port, and the MiB that the worker sends. The server sends the rest.
DIRECTIONS = {"sending": (8000, MIB_EACH), "receiving": (8001, 0)}


def serve(listener, mib_to_send):
    buffer = bytearray(MIB)
    while True:
        with listener.accept()[0] as connection:
            while connection.recv_into(buffer, MIB, socket.MSG_WAITALL):
                pass
            for _ in range(mib_to_send):
                connection.sendall(buffer)


def compare():
    # On one CPU, all that a sandbox adds is paid for, and placement makes no difference.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    results = {}
    with net_bed.Network() as network:
        workers = (network.worker(),
                   network.confined_worker("auto", net_bed.rules(10, f"{net_bed.FAR}:8000-8001")))
        for name, (port, mib) in DIRECTIONS.items():
            threading.Thread(target=serve, args=(network.listen(port), MIB_EACH - mib),
                             daemon=True).start()
            free_ns, confined_ns = net_bed.take_turns(
                workers, ROUNDS, lambda worker, _: worker.ask("transfer", port, mib)[0])
            results[name] = [median(free_ns), median(confined_ns),
                             median(free / held for free, held in zip(free_ns, confined_ns))]
    return results


def measure():
    results = bed.in_child(compare)
    if "error" in results:
        return [f"throughput: {results['error']}"]
    rows = [["host, engine auto", "unconfined", "picket", "ratio", "target"]]
    for name, (*times_ns, ratio) in results.items():
        rows.append([name, *(f"{MIB_EACH * MIB * 8 / ns:.1f}" for ns in times_ns), f"{ratio:.3f}",
                     bed.verdict(f"at least {TARGET}", ratio >= TARGET)])
    bed.print_table("Bulk TCP to another host: median Gbit/s, the two taking turns", rows)
    return []
