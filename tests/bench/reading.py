"""Time and peak memory of `audit verify` and `events` over a million records and over few."""
import os
import pty
import runpy
import subprocess
import tempfile
import time
from pathlib import Path

import bed

chain = runpy.run_path(bed.HERE.parent / "e2e/support/chain.py")

SMALL, LARGE = 1000, 1000000
SEGMENT_BYTES = 16 << 20
GROWTH_KIB = 1024
COMMANDS = (["audit", "verify"], ["events", "--json"], ["events"])
START = '{"v":1,"seq":%d,"time":"2025-03-01T09:30:00.123456Z","host":"box",'
DENIAL = (START + '"kind":"file","op":"read","verdict":"denied","target":"/home/a/data/%d",'
          '"rule":"default","count":1,"sandbox":"0123456789ab","policy":"policy",'
          f'"policy_sha256":"{"ab" * 32}","engine":"lsm","owner":1000,"pid":412,"ppid":411,'
          '"uid":1000,"exe":"/usr/bin/cat"}')
CHECKPOINT = START + '"kind":"lifecycle","op":"checkpoint","count":1,"checkpoint":%s}'


def write_log(directory, count):
    directory.mkdir(0o700)
    seq, head = 1, chain["ORIGIN"]
    while seq <= count:
        with open(directory / chain["segment_name"](seq), "w") as file:
            size = 0
            while size < SEGMENT_BYTES and seq <= count:
                text = DENIAL % (seq, seq) if size or seq == 1 else CHECKPOINT % (
                    seq, chain["compact"](chain["checkpoint"](bytes(32), 1, seq - 1, head)))
                line, head = chain["seal"](head, text)
                size += file.write(line + "\n")
                seq += 1


def watch(root, words):
    """Runs a command with its stderr on a terminal."""
    ours, theirs = pty.openpty()
    started = time.monotonic()
    # A child of Python's would start with Python's own peak.
    process = subprocess.Popen(
        ["/usr/bin/time", "-f", "%M", "-o", root / "peak", bed.BUILD / "picket", *words],
        env={"PICKET_ROOT": str(root), "TERM": "xterm"}, stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL, stderr=theirs)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", 0) as terminal:
        try:
            while chunk := terminal.read(4096):
                shown += chunk
        except OSError:  # how a terminal says that its other end has closed
            pass
    if process.wait() != 0:
        raise bed.NotMeasured(f"picket {' '.join(words)} failed: {shown[-200:]!r}")
    return {"seconds": time.monotonic() - started, "kib": int((root / "peak").read_text()),
            "has_progress": b"%" in shown}


def watch_all(count):
    with tempfile.TemporaryDirectory(prefix="picket-bench-", dir="/var/tmp") as root:
        write_log(Path(root, "audit"), count)
        return {" ".join(words): watch(Path(root), words) for words in COMMANDS}


def measure():
    small, large = bed.attempt(watch_all, SMALL), bed.attempt(watch_all, LARGE)
    if errors := [result["error"] for result in (small, large) if "error" in result]:
        return errors
    rows = [["command", "seconds", "peak KiB", f"with {SMALL:,}", "progress", "target"]]
    for name, result in large.items():
        rows.append([name, f"{result['seconds']:.1f}", str(result["kib"]), str(small[name]["kib"]),
                     "shown" if result["has_progress"] else "none",
                     bed.verdict(f"at most {GROWTH_KIB} KiB more",
                                 result["kib"] - small[name]["kib"] <= GROWTH_KIB)])
    bed.print_table(f"Reading a log of {LARGE:,} records", rows)
    return []
