"""What the network measurements stand on: a second host, its servers, and workers."""
import contextlib
import ctypes
import json
import select
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import bed

FAR = "192.0.2.10"
REFUSED_PORT, DNS_PORT = 9, 53
NAMES = 2000  # 0000.bench.test is FAR, and each of the rest has an address of its own
CLONE_NEWNS, CLONE_NEWNET = 0x20000, 0x40000000

SETUP = f"""
mount --make-rprivate /
mount -t tmpfs -o mode=755 tmpfs /run
ip link set lo up
ip netns add far
ip link add name near type veth peer name far netns far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip -netns far address add {FAR}/24 dev far
ip -netns far link set far up
echo nameserver {FAR} >/run/resolv.conf
target=$(realpath -m /etc/resolv.conf)
case $target in /run/*/*) install -D /dev/null "$target" ;; esac
mount --bind /run/resolv.conf /etc/resolv.conf
"""

libc = ctypes.CDLL(None, use_errno=True)


def check(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), "cannot change namespaces")


@contextlib.contextmanager
def on_far_host():
    with open("/proc/thread-self/ns/net") as near, open("/run/netns/far") as far:
        check(libc.setns(far.fileno(), 0))
        try:
            yield
        finally:
            check(libc.setns(near.fileno(), 0))


class Worker:
    """A running net_worker."""

    def __init__(self, process):
        self.process = process

    def ask(self, what, port, number=0):
        self.process.stdin.write(f"{what} {port} {number}\n")
        self.process.stdin.flush()
        if not select.select([self.process.stdout], [], [], bed.LIMIT_SECONDS)[0]:
            raise bed.NotMeasured(f"no answer to '{what}'")
        line = self.process.stdout.readline()
        if not line:
            raise bed.NotMeasured(f"'{what}' failed: {self.process.stderr.read().strip()}")
        return [int(word) for word in line.split()]


class Network(contextlib.ExitStack):
    """Moves this process for good into namespaces where a veth pair leads to a second host."""

    def __enter__(self):
        check(libc.unshare(CLONE_NEWNS | CLONE_NEWNET))
        bed.output_of(["sh", "-ec", SETUP], env={"PATH": bed.SYSTEM_PATH})
        self.workspace = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/var/tmp")))
        self.workspace.chmod(0o755)
        shutil.copy(bed.BUILD / "bench/net_worker", self.workspace)
        self.environment = None
        self.listen(REFUSED_PORT)
        return self

    def listen(self, port):
        with on_far_host():
            return self.enter_context(socket.create_server((FAR, port), backlog=4096))

    def start(self, command, **options):
        process = self.enter_context(subprocess.Popen(command, text=True, **options))
        self.callback(process.terminate)
        return process

    def start_dnsmasq(self):
        hosts, log = self.workspace / "hosts", self.workspace / "log"
        hosts.write_text(f"{FAR} 0000.bench.test\n" + "".join(
            f"198.18.{n >> 8}.{n & 255} {n:04}.bench.test\n" for n in range(1, NAMES)))
        with on_far_host(), log.open("w") as sink:
            process = self.start(
                ["dnsmasq", "--keep-in-foreground", "--pid-file=", "--conf-file=/dev/null",
                 "--no-resolv", "--no-hosts", f"--addn-hosts={hosts}", "--log-facility=-"],
                env={"PATH": bed.SYSTEM_PATH}, stderr=sink)
        deadline = time.monotonic() + bed.LIMIT_SECONDS
        while f"read {hosts}" not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise bed.NotMeasured(f"dnsmasq did not start: {log.read_text().strip()}")
            time.sleep(0.05)

    def worker(self, prefix=(), confined=False):
        """A try at a port that no rule lists proves that it is confined, or that it is not."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        # The scheduler may group by session, and a sandbox has one of its own.
        worker = Worker(self.start([*prefix, self.workspace / "net_worker", FAR],
                                   cwd=self.workspace, env=self.environment,
                                   start_new_session=True, **pipes))
        if worker.ask("try", REFUSED_PORT) != [confined]:
            raise bed.NotMeasured(f"a worker should {'' if confined else 'not '}have been confined")
        return worker

    def confined_worker(self, engine, allowed):
        self.environment = self.environment or self.enter_context(bed.supervisor())
        policy = self.workspace / "policy.yaml"
        policy.write_text(json.dumps({"network": {"allow": allowed}}))
        return self.worker([bed.BUILD / "picket", "run", "--quiet", "--engine", engine,
                            "-p", policy, "--"], confined=True)


def rules(count, last):
    """`count` rules, of which only the last matters."""
    return [*(f"10.{n >> 8}.{n & 255}.1:443" for n in range(count - 1)), last]


def take_turns(workers, rounds, sample):
    """Each worker's list of sample(worker, round). Who goes first changes with each round."""
    samples = {worker: [] for worker in workers}
    for number in range(rounds):
        for worker in workers[::-1] if number % 2 else workers:
            samples[worker].append(sample(worker, number))
    return list(samples.values())
