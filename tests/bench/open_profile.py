"""The kernel functions in which the instructions added to an open are spent."""
import collections
import re
from pathlib import Path

import bed
import open_bed
import open_cost

LEGS = ["unconfined", "AppArmor", "lsm", "outside, lsm", "outside, landlock"]
PERIOD = 20011  # instructions between two samples
SHOWN = 16
SAMPLES = "/tmp/perf.data"


def profile(name):
    """Shares out the instructions of an open, counted without perf, by the samples."""
    way, is_confined = open_cost.LEGS[name]
    with way() as (prefix, environment):
        total = open_bed.run_loop(prefix, environment, is_confined)
        open_bed.run_loop(["perf", "record", "-qaBN", "-e", "cpu-clock", "-c", str(PERIOD), "-o",
                           SAMPLES, "--", *prefix], environment, is_confined)
        lines = bed.output_of(["perf", "script", "-i", SAMPLES, "--kallsyms", "/proc/kallsyms",
                               "--comms", "open_loop", "-F", "ip,sym"]).splitlines()
    samples = collections.Counter(
        re.sub(r"_[0-9a-f]{16}|(?<=trampoline)_\d+", "", line.split()[-1]) for line in lines)
    return {function: total * count / len(lines) for function, count in samples.items()}


def profile_in_guest():
    Path("/proc/sys/kernel/perf_cpu_time_max_percent").write_text("0")
    open_bed.lay_out()
    return {name: profile(name) for name in LEGS}


def measure():
    errors = []
    for kernel, legs in bed.in_guests(profile_in_guest, "--icount").items():
        if "error" in legs:
            errors.append(f"{kernel}: {legs['error']}")
            continue
        base = legs.pop("unconfined")
        for name, functions in legs.items():
            added = collections.Counter(functions)
            added.subtract(base)
            title = f"{kernel}, {name}: {added.total():,.0f} instructions added to an open"
            bed.print_table(title, [
                ["function", "added"],
                *([function, f"{count:,.0f}"] for function, count in added.most_common(SHOWN))])
    return errors
