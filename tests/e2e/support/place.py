"""A test's own files and processes: a fake home, a workspace, and a place that nothing grants."""
import contextlib
import os
import select
import shutil
import string
import subprocess
import tempfile
import textwrap
from pathlib import Path

from . import host
from .waiting import DEADLINE_S

TEXT = {"encoding": "utf-8", "errors": "surrogateescape"}


def words(calls):
    """The probe's arguments for calls such as "rename /a /b"."""
    return [word for call in calls for word in call.split(" ")]


class Policy:
    def __init__(self, path, text):
        self.path = path
        self.lines = text.splitlines()

    def rule(self, tag):
        """The `file:line` of the line that ends with the comment `# tag`."""
        (number,) = (n for n, line in enumerate(self.lines, 1) if line.endswith(f"# {tag}"))
        return f"{self.path}:{number}"


class Conversation:
    """A running `probe -`, which makes one call at a time."""

    def __init__(self, process, complaints=str):
        self.process = process
        self.complaints = complaints

    def line(self):
        output = select.poll()
        output.register(self.process.stdout, select.POLLIN)
        line = self.process.stdout.readline() if output.poll(DEADLINE_S * 1000) else ""
        assert line, f"the command did not answer\n{self.complaints()}"
        return line.rstrip("\n")

    def call(self, call):
        self.process.stdin.write(call + "\n")
        self.process.stdin.flush()
        return self.line()

    def expect(self, answers):
        """Makes the calls that are the keys of `answers`, and checks each answer."""
        assert {call: self.call(call) for call in answers} == answers


class Place(contextlib.ExitStack):
    """Everything made here belongs to `user`. A relative path starts at the workspace."""

    def __init__(self, user, parent=None):
        super().__init__()
        self.user = user
        self.root = Path(tempfile.mkdtemp(prefix="p", dir=parent or host.scratch()))
        if parent:
            self.callback(shutil.rmtree, self.root)
        self.root.chmod(0o755)
        self.own(self.root)
        self.work = self.root / "work"
        self.home = self.root / "home"
        self.outside = self.root / "outside"
        for directory in (self.work, self.home, self.outside):
            self.mkdir(directory)
        self.environment = {"PATH": host.PATH, "HOME": str(self.home), "LANG": "C.UTF-8",
                            "USER": user.name, "LOGNAME": user.name}

    def own(self, path):
        os.lchown(path, self.user.uid, self.user.gid)
        return path

    def mkdir(self, path):
        path = self.work / path
        if not path.is_dir():
            self.mkdir(path.parent)
            path.mkdir()
            self.own(path)
        return path

    def write(self, path, text="made-up\n", mode=0o644):
        path = self.work / path
        self.mkdir(path.parent)
        path.write_bytes(os.fsencode(text))
        self.own(path).chmod(mode)
        return path

    def program(self, path):
        """A real, dynamically linked program that does nothing."""
        return self.write(path, Path("/usr/bin/true").read_bytes(), 0o755)

    def symlink(self, path, target):
        path = self.work / path
        self.mkdir(path.parent)
        path.symlink_to(target)
        return self.own(path)

    def secret(self):
        return self.write(self.home / ".ssh/id_ed25519", "made-up key\n", 0o600)

    def policy(self, text, path=None, **values):
        """Writes a policy. $root, $outside, $probe and `values` are filled in first."""
        text = string.Template(textwrap.dedent(text).lstrip("\n")).safe_substitute(
            root=self.root, outside=self.outside, probe=host.probe(), **values)
        return Policy(self.write(path or self.root / "policy.yaml", text), text)

    def start(self, argv, env=None, **options):
        """Starts a process as the user. It is killed when the place closes."""
        if self.user.uid != 0:
            options.update(user=self.user.uid, group=self.user.gid, extra_groups=[])
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen(argv, env={**self.environment, **(env or {})},
                                   **{"cwd": self.work, **pipes, **TEXT, **options})
        self.callback(end, process)
        return process

    def run(self, *argv, input=None, **options):
        process = self.start(argv, **options)
        out, err = process.communicate(input, timeout=DEADLINE_S)
        return subprocess.CompletedProcess(argv, process.returncode, out, err)

    def unconfined(self, *calls, **options):
        """The probe's answers, with no sandbox."""
        done = self.run(host.probe(), *words(calls), **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    def assert_works_unconfined(self, *calls):
        assert list(zip(calls, self.unconfined(*calls))) == [(call, "ok") for call in calls]

    def bystander(self):
        """A probe outside any sandbox."""
        probe = Conversation(self.start([host.probe(), "-"]))
        assert probe.call("uid") == str(self.user.uid)
        return probe


def end(process):
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout, process.stderr)):
        with contextlib.suppress(BrokenPipeError):
            pipe.close()
