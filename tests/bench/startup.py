"""Time to start and end /bin/true in a sandbox, as a ratio to bubblewrap."""
import tempfile

import bed

TARGET = 3
HOST_ROUNDS, GUEST_ROUNDS = 200, 30
BUBBLEWRAP = ["/usr/bin/bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
              "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "/bin/true"]


def compare(engine, rounds):
    picket = [bed.BUILD / "picket", "run", "--engine", engine, "--", "/bin/true"]
    with bed.supervisor() as environment, tempfile.TemporaryDirectory(dir="/var/tmp") as workspace:
        medians_ns = bed.output_of(
            [bed.BUILD / "bench/interleave", str(rounds), *BUBBLEWRAP, ";", *picket],
            env=environment, cwd=workspace).split()
    return {"bubblewrap_ms": int(medians_ns[0]) / 1e6, "picket_ms": int(medians_ns[1]) / 1e6}


def compare_in_guest():
    return compare("lsm", GUEST_ROUNDS)


def measure():
    results = {"host, engine auto": bed.attempt(compare, "auto", HOST_ROUNDS)}
    for kernel, result in bed.in_guests(compare_in_guest).items():
        results[f"{kernel} guest, lsm"] = result

    rows, errors = [["where", "bubblewrap", "picket", "ratio", "target"]], []
    for place, result in results.items():
        if "error" in result:
            rows.append([place, "-", "-"])
            errors.append(f"{place}: {result['error']}")
            continue
        rows.append([place, f"{result['bubblewrap_ms']:.2f}", f"{result['picket_ms']:.2f}",
                     *bed.against_target(result["picket_ms"] / result["bubblewrap_ms"], TARGET)])
    bed.print_table("Start-up of /bin/true: median milliseconds, the two taking turns", rows)
    return errors
