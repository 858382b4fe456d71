"""Launch one sandbox again and again, with a fault at each step in turn."""
import contextlib
import errno
import itertools
import os
import select
import socket
import subprocess
from pathlib import Path

from . import census, host
from .names import FIRST
from .network import OTHER_V4, Server
from .place import words
from .waiting import DEADLINE_S, wait_for

POLICY = """
    filesystem:
      blocked: [secret, linked]
      read_only: [kept]
      read_write: [$WORKSPACE]
    network: {allow: [api.test]}
    resources: {cpu: 1, memory: 64m, pids: 4}
"""


class Interruption(contextlib.AbstractContextManager):
    """Fails a process's `nth` call with `code`, or holds it there. See programs/interrupt.c."""

    def __init__(self, pid, whose, nth, code=0):
        program = Path(os.environ["PICKET_BUILD"], "e2e/interrupt")
        self.process = subprocess.Popen([program, str(pid), whose, str(nth), str(code)], bufsize=0,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.call = None  # its number, once it has come
        assert self.process.stdout.readline() == b"ready\n"

    def __exit__(self, *_):
        self.release()

    def release(self):
        if self.process.returncode is None:
            self.process.terminate()
            rest, _ = self.process.communicate(timeout=DEADLINE_S)
            self.call = self.call or rest.decode().strip()

    def has_come(self):
        if not self.call and select.select([self.process.stdout], [], [], 0)[0]:
            self.call = self.process.stdout.readline().decode().strip()
        return bool(self.call)

    def comes_before_the_end_of(self, process):
        pidfd = os.pidfd_open(process.pid)
        select.select([self.process.stdout, pidfd], [], [], DEADLINE_S)
        os.close(pidfd)
        return self.has_come()


class Launches:
    """A command that tries each of a sandbox's walls, and some honest work."""

    def __init__(self, picket):
        self.picket, self.installation, place = picket, picket.installation, picket.place
        Server(place, "stream", f"{OTHER_V4}:80")
        place.symlink("linked", place.write("target"))
        cgroups = census.homes(self.installation)[0]
        refused = [f"read {place.write('secret')}", "read target", f"write {place.write('kept')}",
                   f"read {place.secret()}", f"write {place.write(place.outside / 'file')}",
                   f"connect {OTHER_V4}:80", f"stat {cgroups}", "syscall unshare-user"]
        self.lookups = [f"connect_datagram {FIRST}:53", f"connect {FIRST}:53"]
        allowed = ["read kept", f"write {place.write('file')}", "create /tmp/file", *self.lookups]
        place.assert_works_unconfined(*refused)
        self.calls = [*refused, *allowed, "uid", "spawn 8"]
        self.policy = place.policy(POLICY)
        self.answers = picket.probe(*self.calls, policy=self.policy).answers
        assert "ok" not in self.answers[:len(refused)]
        assert self.answers[len(refused):] == ["ok"] * len(allowed) + [str(place.user.uid), "3"]
        self.settle()

    def settle(self):
        """Takes the census that later ones are held to."""
        self.picket.run("true").assert_clean()
        assert self.answers_a_client()
        self.before = census.take(self.installation)

    def start(self, **popen):
        return self.picket.start(host.probe(), *words(self.calls), policy=self.policy,
                                 options=["--quiet"], **popen)

    def judge(self, run):
        """It ran as it does with no fault; or it was stopped, and the user was told."""
        self.assert_confined(run)
        if run.status == 0:
            assert len(run.answers) == len(self.answers)
        else:
            assert run.status in (125, 126, 137), run.err
            assert "picket: " in run.err
        return run

    def assert_confined(self, run):
        # With no picketd there is no resolver.
        lookups = self.lookups if "picketd went away" in run.err else ()
        assert [(call, answer) for call, answer, usual in zip(self.calls, run.answers, self.answers)
                if answer != usual and call not in lookups] == []

    def await_order(self):
        """Nothing is left of it, if need be once another picketd has taken over."""
        def is_in_order():
            if not self.answers_a_client():
                self.installation.kill()
                self.installation.start()
                # Its first launch loads programs, and would shift the steps of the next.
                self.picket.run("true").assert_clean()
            return not census.excess(self.installation, self.before)

        wait_for(is_in_order, lambda: f"an end to {census.excess(self.installation, self.before)}")

    def answers_a_client(self):
        """Its answer also shows that it has done what it was doing."""
        answer = b""
        with contextlib.suppress(ConnectionError), self.installation.connect() as client:
            client.settimeout(DEADLINE_S)
            client.shutdown(socket.SHUT_WR)
            answer = client.recv(4096)
            client.recv(1)
        return bool(answer)

    def spare_compiler(self):
        def waiting():
            pids = census.children(self.installation.daemon.pid)
            return len(pids) == 1 and b"unix_stream" in Path(f"/proc/{pids[0]}/wchan").read_bytes()

        wait_for(waiting, "a spare compiler")
        return census.children(self.installation.daemon.pid)[0]

    def target(self, whose):
        if whose == "compiler":
            return self.spare_compiler(), "own"
        return self.installation.daemon.pid, "init" if whose == "init" else "own"

    def fail_each_call(self, whose, stride=1, code=errno.ENOMEM):
        """Returns the runs."""
        runs = []
        for nth in itertools.count(1, stride):
            with Interruption(*self.target(whose), nth, code) as fault, at(whose, nth, fault):
                run = self.start().finish()
            with at(whose, nth, fault):
                runs.append(self.judge(run))
                self.await_order()
            if not fault.call:
                assert runs[-1].status == 0, runs[-1].err
                return runs

    def at_each_call(self, whose, act, stride=1):
        """Calls act(sandbox, hold) while that process is held before a call. Returns the runs."""
        runs = []
        for nth in itertools.count(1, stride):
            with Interruption(*self.target(whose), nth) as hold, at(whose, nth, hold):
                sandbox = self.start()
                if not hold.comes_before_the_end_of(sandbox.process):
                    return runs
                act(sandbox, hold)
            with at(whose, nth, hold):
                runs.append(sandbox.finish())
                self.assert_confined(runs[-1])
                self.await_order()


@contextlib.contextmanager
def at(whose, nth, interruption):
    try:
        yield
    except (AssertionError, TimeoutError, subprocess.TimeoutExpired) as error:
        interruption.release()
        raise AssertionError(f"at call {nth} of the {whose}, which is system call "
                             f"{interruption.call}: {error}") from error
