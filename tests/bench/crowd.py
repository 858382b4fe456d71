"""What a start takes, and what a sandbox costs in memory, with 100 alive and with 1,000."""
import contextlib
import re
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import bed

TIME_TARGET, MEMORY_TARGET = 1.5, 1_000_000
FEW, MANY = 100, 1000
UNCONFINED = 200  # which show what the kernel spends on the workload itself
HOST_ROUNDS, GUEST_ROUNDS = 100, 15
KIB = 1024
# How long the kernel may take to free what it has put off, and to add up its counters.
SETTLE_S = 3


class Crowd(contextlib.ExitStack):
    """Sandboxes that each run `cat`, which waits for input that never comes."""

    def __init__(self, picket, **options):
        super().__init__()
        self.command, self.options, self.clients = [*picket, "/bin/cat"], options, []
        self.errors = self.enter_context(tempfile.TemporaryFile("w+"))
        self.callback(self.shrink_to, 0)

    def grow_to(self, size):
        while len(self.clients) < size:
            client = subprocess.Popen(self.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                      stderr=self.errors, bufsize=0, **self.options)
            self.clients.append(client)
            client.stdin.write(b"!")
            if client.stdout.read(1) != b"!":
                client.wait()
                self.errors.seek(0)
                raise bed.NotMeasured(f"sandbox {len(self.clients)}: {self.errors.read().strip()}")

    def shrink_to(self, size):
        while len(self.clients) > size:
            self.clients.pop().communicate(timeout=bed.LIMIT_SECONDS)


def field_bytes(path, *names):
    text = Path(path).read_text()
    return sum(int(re.search(rf"^{name}:\s+(\d+) kB", text, re.M)[1]) * KIB for name in names)


def children(*pids):
    return [int(word) for pid in pids
            for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def process_bytes(pids):
    """Their share of each page that they map, and their page tables."""
    return sum(field_bytes(f"/proc/{pid}/smaps_rollup", "Pss")
               + field_bytes(f"/proc/{pid}/status", "VmPTE") for pid in pids)


def kernel_bytes():
    """The whole machine's, but for page tables."""
    return field_bytes("/proc/meminfo", "Slab", "Percpu", "KernelStack")


def bpf_bytes(pid):
    """Each map and program that the process holds, once. A map that grows is counted as full."""
    sizes = {}
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        found = re.search(r"^memlock:\s+(\d+)\n(?:.*\n)*?((?:map|prog)_id:\s+\d+)",
                          info.read_text(), re.M)
        if found:
            sizes[found[2]] = int(found[1])
    return sum(sizes.values())


def state_bytes(root):
    """The run directory is a tmpfs on most hosts."""
    return sum(path.lstat().st_blocks * 512 for path in Path(root, "sandboxes").glob("*/*"))


def weigh(crowd, root, kernel_before, workload_kernel):
    picketd = int(Path(root, "picketd.pid").read_text())
    inits = [pid for pid in children(picketd)
             if Path(f"/proc/{pid}/comm").read_text() == "picket-init\n"]
    if len(inits) != len(crowd.clients):
        raise bed.NotMeasured(f"{len(inits)} of {len(crowd.clients)} sandboxes are alive")
    time.sleep(SETTLE_S)
    totals = {"init": process_bytes(inits),
              "picketd": process_bytes({picketd, *children(picketd)} - set(inits)),
              "bpf": bpf_bytes(picketd),
              "kernel": kernel_bytes() - kernel_before,
              "state": state_bytes(root),
              "client": process_bytes(client.pid for client in crowd.clients),
              "workload": process_bytes(children(*inits))}
    each = {name: total / len(inits) for name, total in totals.items()}
    return {**each, "kernel": each["kernel"] - workload_kernel,
            "workload": each["workload"] + workload_kernel}


def compare(engine, rounds):
    """The few are timed before the many and after, so that a drift in the machine's load shows."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    picket = [bed.BUILD / "picket", "run", "--engine", engine, "--"]
    with (bed.supervisor() as environment, tempfile.TemporaryDirectory(dir="/var/tmp") as workspace,
          Crowd([]) as unconfined, Crowd(picket, env=environment, cwd=workspace) as crowd):
        def start_ms():
            return int(bed.output_of([bed.BUILD / "bench/interleave", str(rounds), *picket,
                                      "/bin/true"], env=environment, cwd=workspace)) / 1e6

        bed.output_of([*picket, "/bin/true"], env=environment, cwd=workspace)
        time.sleep(SETTLE_S)
        kernel_idle = kernel_bytes()
        unconfined.grow_to(UNCONFINED)
        kernel_before = kernel_bytes()
        crowd.grow_to(FEW)
        before_ms = start_ms()
        crowd.grow_to(MANY)
        memory = weigh(crowd, environment["PICKET_ROOT"], kernel_before,
                       (kernel_before - kernel_idle) / UNCONFINED)
        many_ms = start_ms()
        crowd.shrink_to(FEW)
        time.sleep(SETTLE_S)
        return {"few_ms": (before_ms + start_ms()) / 2, "many_ms": many_ms, **memory}


def compare_in_guest():
    return compare("lsm", GUEST_ROUNDS)


def measure():
    results = {"host, engine auto": bed.attempt(compare, "auto", HOST_ROUNDS)}
    for kernel, result in bed.in_guests(compare_in_guest).items():
        results[f"{kernel} guest, lsm"] = result

    parts = ["init", "picketd", "bpf", "kernel", "state", "client"]
    times = [["where", f"{FEW} alive", f"{MANY:,} alive", "ratio", "target"]]
    sizes, errors = [["where", *parts, "total", "target", "(workload)"]], []
    for place, result in results.items():
        if "error" in result:
            errors.append(f"{place}: {result['error']}")
            continue
        total = sum(result[part] for part in parts)
        times.append([place, f"{result['few_ms']:.2f}", f"{result['many_ms']:.2f}",
                      *bed.against_target(result["many_ms"] / result["few_ms"], TIME_TARGET)])
        sizes.append([place, *(f"{size / 1000:.0f}" for size in [*map(result.get, parts), total]),
                      bed.verdict("under 1000", total < MEMORY_TARGET),
                      f"{result['workload'] / 1000:.0f}"])
    bed.print_table("Start-up of /bin/true among live sandboxes: median milliseconds", times)
    bed.print_table(f"Memory for each of {MANY:,} sandboxes, in kB. The total has the waiting "
                    "client, and not the workload", sizes)
    return errors
