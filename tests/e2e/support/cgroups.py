"""Cgroups that the tests make for themselves, always beneath the suite's own."""
import contextlib
import errno
import functools
import itertools
import os
import signal
from pathlib import Path
from typing import NamedTuple

from . import host
from .place import Conversation
from .waiting import wait_for

serials = itertools.count()


class Hierarchy(NamedTuple):
    controllers: str  # as in /proc/PID/cgroup, so empty for v2
    mount_point: Path
    own: Path


@functools.cache
def hierarchies():
    """Those that are mounted, with v2 first."""
    mounts = [line.split() for line in Path("/proc/self/mountinfo").read_text().splitlines()]
    found = []
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        for _, _, _, root, point, *_, kind, _, options in mounts:
            is_v1 = kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
            if is_v1 if controllers else kind == "cgroup2":
                found.append(Hierarchy(controllers, Path(point),
                                       Path(point, os.path.relpath(path, root))))
                break
    return sorted(found)


def of_process(pid):
    """The directory of a process's v2 cgroup."""
    def path(process):
        return Path(f"/proc/{process}/cgroup").read_text().partition("0::")[2].splitlines()[0]

    return Path(os.path.normpath(hierarchies()[0].own / os.path.relpath(path(pid), path("self"))))


def make(directory):
    directory.mkdir()
    # A new v1 cpuset takes no process until it has both.
    if (directory / "cpuset.effective_cpus").exists():
        for name in ("cpuset.cpus", "cpuset.mems"):
            (directory / name).write_text((directory.parent / name).read_text())


def try_to_remove(directory):
    try:
        for top, _, _ in os.walk(directory, topdown=False):
            with contextlib.suppress(FileNotFoundError):
                os.rmdir(top)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
    return not directory.exists()


class Cgroup(contextlib.AbstractContextManager):
    """A new v2 cgroup at `path`. Closing it ends all that is in it, and removes it."""

    def __init__(self, with_v1=False, parent=None):
        if parent:
            self.directories = [each / f"nested-{next(serials)}" for each in parent.directories]
        else:
            name = f"{host.scratch().name}-{next(serials)}"
            self.directories = [each.own / name for each in hierarchies()[:None if with_v1 else 1]]
            # The `run` script removes what an interrupted suite has left.
            with (host.scratch() / "cgroups").open("a") as record:
                print(*self.directories, sep="\n", file=record)
        self.path = self.directories[0]
        for directory in self.directories:
            make(directory)

    def __exit__(self, *_):
        self.remove()

    def child(self):
        """A cgroup inside this one, which goes when this one does."""
        return Cgroup(parent=self)

    def add(self, pid):
        for directory in self.directories:
            (directory / "cgroup.procs").write_text(str(pid))

    def start(self, place, argv, **options):
        """As place.start(), and the program is in this cgroup from its first instruction."""
        stop_first = ["/bin/sh", "-c", 'kill -STOP $$ && exec "$@"', "sh"]
        process = place.start([*stop_first, *argv], **options)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        self.add(process.pid)
        process.send_signal(signal.SIGCONT)
        return process

    def probe(self, place):
        """A probe in this cgroup that is ready for calls."""
        probe = Conversation(self.start(place, [host.probe(), "-"]))
        assert probe.call("uid") == str(place.user.uid)
        return probe

    def processes(self):
        files = self.path.rglob("cgroup.procs")
        return [int(pid) for file in files for pid in file.read_text().split()]

    def kill(self):
        """Ends every process, those of nested cgroups too."""
        (self.path / "cgroup.kill").write_text("1")
        # What v1 has frozen cannot die.
        for directory in self.directories:
            if (directory / "freezer.state").exists():
                for state in directory.rglob("freezer.state"):
                    state.write_text("THAWED")
        wait_for(lambda: "populated 0" in (self.path / "cgroup.events").read_text(),
                 f"{self.path} to empty")

    def remove(self):
        if self.path.exists():
            self.kill()
        wait_for(lambda: all(map(try_to_remove, self.directories)), f"the removal of {self.path}")
