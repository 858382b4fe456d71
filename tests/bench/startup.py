"""Time to start and end /bin/true in a sandbox, as a ratio to bubblewrap."""
import tempfile

import bed

TARGET = 1.5
HOST_ROUNDS, GUEST_ROUNDS, RUNTIME_ROUNDS = 200, 30, 20
BUBBLEWRAP = ["/usr/bin/bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", "/", "/",
              "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "/bin/true"]
RUNTIME, PEERS = "@anthropic-ai/sandbox-runtime@0.0.78", bed.BUILD / "peers"
OWN_NETWORK = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def take_turns(command, rounds, environment, prefix=()):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as workspace:
        medians_ns = bed.output_of(
            [*prefix, bed.BUILD / "bench/interleave", str(rounds), *BUBBLEWRAP, ";", *command],
            env={"HOME": workspace, **environment}, cwd=workspace).split()
    return {"bubblewrap_ms": int(medians_ns[0]) / 1e6, "own_ms": int(medians_ns[1]) / 1e6}


def compare(engine, rounds):
    with bed.supervisor() as environment:
        return take_turns([bed.BUILD / "picket", "run", "--engine", engine, "--", "/bin/true"],
                          rounds, environment)


def compare_in_guest():
    return compare("lsm", GUEST_ROUNDS)


def compare_runtime():
    """With its built-in settings. Its proxies listen on a loopback of their own."""
    program = PEERS / "node_modules/.bin/srt"
    if not program.exists():
        bed.output_of(["npm", "install", "--prefix", PEERS, "--ignore-scripts", RUNTIME])
    return take_turns([program, "/bin/true"], RUNTIME_ROUNDS, {"PATH": bed.SYSTEM_PATH},
                      OWN_NETWORK)


def measure():
    results = {"Picket: host, engine auto": bed.attempt(compare, "auto", HOST_ROUNDS)}
    for kernel, result in bed.in_guests(compare_in_guest).items():
        results[f"Picket: {kernel} guest, lsm"] = result
    results["sandbox-runtime: host"] = bed.attempt(compare_runtime)

    rows, errors = [["what", "bubblewrap", "its own", "ratio", "target"]], []
    for place, result in results.items():
        if "error" in result:
            rows.append([place, "-", "-"])
            errors.append(f"{place}: {result['error']}")
            continue
        ratio, verdict = bed.against_target(result["own_ms"] / result["bubblewrap_ms"], TARGET)
        rows.append([place, f"{result['bubblewrap_ms']:.2f}", f"{result['own_ms']:.2f}", ratio,
                     verdict if place.startswith("Picket") else ""])
    bed.print_table("Start-up of /bin/true: median milliseconds, the two taking turns", rows)
    return errors
