"""The mount and cgroup namespaces that keep a container engine off the rest of the machine."""
import contextlib
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from . import cgroups, host

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
# Engines write to most of these whatever they are told. Without the last they find no AppArmor,
# whose profiles are the whole machine's, and whose refusals could pass for Picket's.
COVERED = ("/etc/docker", "/etc/cni", "/opt", "/var/lib", "/var/cache", "/dev/shm",
           "/sys/module/apparmor/parameters")


def joining(cgroup):
    return [f"echo $$ >{shlex.quote(str(each))}/cgroup.procs" for each in cgroup.directories]


def shell(*lines):
    """Arguments that run these lines, and then the arguments that follow."""
    return ["/bin/sh", "-ec", "\n".join([*lines, 'exec "$@"']), "sh"]


def mounting():
    for controllers, point, _ in cgroups.hierarchies():
        kind = f"cgroup -o {controllers}" if controllers else "cgroup2"
        yield f"umount -n -l {point}"
        yield f"mount -n -t {kind} cgroup {point}"
    yield from covering()


def covering():
    for directory in COVERED:
        if Path(directory).is_dir():
            yield f"mount -n -t tmpfs -o mode=755 tmpfs {directory}"


class Enclosure(contextlib.ExitStack):
    """What runs here takes `cgroup` for the root of every hierarchy, and ends when this closes.

    It shares the suite's network, pids, /run and files, but not the mounts that tests make later.
    """

    def __init__(self, name):
        super().__init__()
        with contextlib.ExitStack() as undo:
            self.root = Path(tempfile.mkdtemp(prefix=name, dir=host.scratch()))
            undo.callback(shutil.rmtree, self.root)
            self.root.chmod(0o755)
            self.cgroup = undo.enter_context(cgroups.Cgroup(with_v1=True))
            # A v2 cgroup that holds a process cannot hand controllers down.
            self.leaf = self.cgroup.child()
            self.holder = undo.enter_context(subprocess.Popen(
                [*shell(*joining(self.cgroup)), "unshare", "--mount", "--cgroup",
                 *shell(*mounting()), "sh", "-c", "echo ready; read -r _"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd="/", env={"PATH": PATH},
                start_new_session=True))
            assert self.holder.stdout.readline(), f"cannot make the namespaces of {name}"
            self.leaf.add(self.holder.pid)
            self.push(undo.pop_all())

    def inside(self, *argv):
        """Arguments that run a command here. They must be run as root."""
        return [*shell(*joining(self.leaf)), "/usr/bin/nsenter", f"--target={self.holder.pid}",
                "--mount", "--cgroup", *argv]
