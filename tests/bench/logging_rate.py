"""How many distinct denials a second reach the log, and what a flood costs picketd in memory."""
import collections
import json
import shutil
import subprocess
from pathlib import Path

import bed
import net_bed

RATE, SECONDS = 20000, 10
FLOOD, FLOOD_SANDBOXES = 500000, 4
TARGET_MB = 50
FAR_ADDRESSES = 9  # a flood's, at 60,000 ports each


def peak_mb(environment):
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "picketd\n" and (
                    f"PICKET_ROOT={environment['PICKET_ROOT']}".encode()
                    in (process / "environ").read_bytes().split(b"\0")):
                status = dict(line.split(":", 1) for line in (process / "status").open())
                return int(status["VmHWM"].split()[0]) * 1024 / 1e6
        except OSError:  # it has ended
            continue
    raise bed.NotMeasured("picketd is gone")


def count_logged(environment):
    totals = collections.Counter()
    with subprocess.Popen([bed.BUILD / "picket", "events", "--json"], env=environment,
                          stdout=subprocess.PIPE) as events:
        for event in map(json.loads, events.stdout):
            if event["kind"] == "loss" or event.get("verdict") == "denied":
                totals["lost" if event["kind"] == "loss" else "logged"] += event["count"]
    return totals


def load(network, what, where, count, rate, sandboxes=1):
    with bed.supervisor() as environment:
        sources = [network.start([bed.BUILD / "picket", "run", "--quiet", "--", "./event_source",
                                  what, where, str(count), str(rate)], env=environment,
                                 cwd=network.workspace, stdin=subprocess.DEVNULL,
                                 stdout=subprocess.PIPE) for _ in range(sandboxes)]
        answers = [source.communicate(timeout=bed.LIMIT_SECONDS)[0].split() for source in sources]
        if any(answer[:1] != [str(count)] for answer in answers):
            raise bed.NotMeasured(f"not every {what} was refused: {answers}")
        totals = count_logged(environment)
        return {"made": count * sandboxes, "logged": totals["logged"], "lost": totals["lost"],
                "seconds": max(int(answer[1]) for answer in answers) / 1e9,
                "mb": peak_mb(environment)}


def all_loads():
    with net_bed.Network() as network:
        shutil.copy(bed.BUILD / "bench/event_source", network.workspace)
        prefix, first = net_bed.FAR.rsplit(".", 1)
        for number in range(int(first) + 1, int(first) + FAR_ADDRESSES):
            bed.output_of(["ip", "-netns", "far", "address", "add", f"{prefix}.{number}/24", "dev",
                           "far"], env={"PATH": bed.SYSTEM_PATH})
        closed = Path("/run/closed")
        closed.mkdir()
        return {
            "steady sends": load(network, "send", net_bed.FAR, RATE * SECONDS, RATE),
            "steady file creations": load(network, "create", closed, RATE * SECONDS, RATE),
            f"flood of sends, {FLOOD_SANDBOXES} sandboxes":
                load(network, "send", net_bed.FAR, FLOOD, 0, FLOOD_SANDBOXES)}


def judge_steady(load):
    return bed.verdict(f"{RATE:,} a second, none lost",
                       load["logged"] == load["made"] and load["seconds"] < SECONDS * 1.01)


def judge_flood(load):
    return bed.verdict(f"exact, under {TARGET_MB} MB",
                       load["logged"] + load["lost"] == load["made"] and load["mb"] < TARGET_MB)


def measure():
    loads = bed.in_child(all_loads)
    if "error" in loads:
        return [f"logging: {loads['error']}"]
    rows = [["host, engine auto", "made", "logged", "lost", "logged a second", "picketd MB",
             "target"]]
    for name, each in loads.items():
        rows.append([name, *(f"{each[key]:,}" for key in ("made", "logged", "lost")),
                     f"{each['logged'] / each['seconds']:,.0f}", f"{each['mb']:.0f}",
                     (judge_steady if name.startswith("steady") else judge_flood)(each)])
    bed.print_table("Distinct denials into the log", rows)
    return []
