"""What measurements stand on: scratch installations, guests and result tables."""
import contextlib
import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
BUILD = Path(os.environ.get("PICKET_BUILD", HERE.parents[1] / "build")).resolve()
KERNELS = ("6.1", "6.12")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
LIMIT_SECONDS = 600


class NotMeasured(Exception):
    """A figure could not be had; the text says why."""


def output_of(command, limit_seconds=LIMIT_SECONDS, **options):
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                            timeout=limit_seconds, **options)
    if result.returncode != 0:
        raise NotMeasured(f"{Path(command[0]).name} ended with status {result.returncode}: "
                          f"{result.stderr.strip()}")
    return result.stdout


def attempt(function, *arguments):
    """A dictionary of figures from the function, or of "error" alone."""
    try:
        return function(*arguments)
    except (NotMeasured, OSError, subprocess.TimeoutExpired) as error:
        return {"error": str(error)}


def in_child(function, prefix=(), limit_seconds=LIMIT_SECONDS):
    """Attempt a module's function in a process of its own."""
    code = (f"import json, bed, {function.__module__} as module; "
            f"print(json.dumps(bed.attempt(module.{function.__name__})))")
    return attempt(lambda: json.loads(output_of(
        [*prefix, "/usr/bin/python3", "-B", "-c", code], limit_seconds, cwd=HERE,
        env={**os.environ, "PICKET_BUILD": str(BUILD)})))


def in_guests(function, *guest_options):
    """Call a module's function in every guest at once. Returns its results by kernel."""
    def call(kernel):
        return in_child(function, [HERE.parent / "vm/run", "--kernel", kernel, "--timeout",
                                   str(LIMIT_SECONDS), *guest_options, "--"], limit_seconds=None)

    with ThreadPoolExecutor() as pool:
        return dict(zip(KERNELS, pool.map(call, KERNELS)))


@contextlib.contextmanager
def supervisor():
    """Run a picketd with a scratch PICKET_ROOT and home. Yields the environment that reaches it."""
    with tempfile.TemporaryDirectory(prefix="picket-bench-", dir="/var/tmp") as scratch:
        root, home, log = (Path(scratch, name) for name in ("root", "home", "log"))
        root.mkdir()
        home.mkdir()
        environment = {"PATH": SYSTEM_PATH, "HOME": str(home), "PICKET_ROOT": str(root)}
        with open(log, "w") as sink:
            picketd = subprocess.Popen([str(BUILD / "picketd")], env=environment,
                                       stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
        try:
            deadline = time.monotonic() + LIMIT_SECONDS
            while not (root / "picketd.sock").is_socket():
                if picketd.poll() is not None or time.monotonic() > deadline:
                    raise NotMeasured(f"picketd did not start: {log.read_text().strip()}")
                time.sleep(0.05)
            yield environment
        finally:
            picketd.terminate()
            picketd.wait(LIMIT_SECONDS)


def verdict(target, is_met):
    return f"{target}: {'met' if is_met else 'MISSED'}"


def against_target(ratio, target):
    return [f"{ratio:.2f}", verdict(f"at most {target}", ratio <= target)]


def print_table(title, rows):
    """The first row is the heading. A short row leaves its last cells empty."""
    widths = [max(len(row[column]) for row in rows if column < len(row))
              for column in range(len(rows[0]))]
    print(f"\n{title}\n")
    for row in rows:
        cells = [row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]
        print("  " + "   ".join(cells), flush=True)
