"""The suite's picketd, dockerd and probe, as units of the guest's systemd."""
import contextlib
import os
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

from support import enclosure, host
from support.dockerd import Dockerd
from support.installation import Installation
from support.place import Conversation
from support.waiting import DEADLINE_S

SHIPPED_UNIT = host.CHECKOUT / "packaging/picketd.service.in"
UNITS = Path("/run/systemd/system")
TREE = Path("/sys/fs/cgroup")


def systemctl(*arguments):
    done = subprocess.run(["systemctl", *arguments], capture_output=True, text=True,
                          timeout=DEADLINE_S)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def show(unit, name):
    return systemctl("show", "--value", f"--property={name}", unit)


def cgroup_of(unit):
    path = show(unit, "ControlGroup")
    assert path, f"{unit} is not running"
    return TREE / path.lstrip("/")


def limits_of(cgroup):
    return {name: (cgroup / f"{name}.max").read_text().strip()
            for name in ("pids", "memory", "cpu")}


def reload():
    systemctl("daemon-reload")
    # systemd answers first, and then writes the cgroups' settings before its next request.
    systemctl("show", "--property=Version")


def service_section(settings):
    return "[Service]\n" + "".join(f"{key}={value}\n" for key, value in settings.items())


def write_service(name, **settings):
    unit = f"{name}.service"
    (UNITS / unit).write_text(service_section({"Type": "exec", **settings}))
    return unit


def amend(unit, **settings):
    path = UNITS / f"{unit}.d/test.conf"
    path.parent.mkdir(exist_ok=True)
    path.write_text(service_section(settings))


class Picketd(Installation):
    """The unit that Picket ships, under another name and with a PICKET_ROOT."""

    def __init__(self):
        super().__init__()
        self.unit = f"picketd-{self.root.name}.service"
        (UNITS / self.unit).write_text(
            SHIPPED_UNIT.read_text().replace("@BINDIR@", str(host.programs())))
        amend(self.unit, Environment=f"PICKET_ROOT={self.root}",
              StandardError=f"append:{self.log_path}")

    def start(self):
        done = subprocess.run(["systemctl", "--quiet", "start", self.unit])
        assert done.returncode == 0 and self.is_listening(), self.log()

    def stop(self):
        systemctl("stop", self.unit)


class Scope(enclosure.Enclosure):
    """No enclosure at all: a delegated scope, in the guest's own namespaces."""

    def __init__(self, name):
        contextlib.ExitStack.__init__(self)
        self.root = Path(tempfile.mkdtemp(prefix=name, dir=host.scratch()))
        self.root.chmod(0o755)
        subprocess.run(enclosure.shell(*enclosure.covering()), check=True)

    def inside(self, *argv):
        return ["systemd-run", "--scope", "--property=Delegate=yes", *argv]


class SystemdDockerd(Dockerd, Scope):
    def __init__(self):
        super().__init__({"exec-opts": ["native.cgroupdriver=systemd"]})


class Service(Conversation):
    """A running service whose program is the probe. It stops when its place closes."""

    def __init__(self, place, **settings):
        calls, answers = place.root / "calls", place.root / "answers"
        pipes = {}
        for name, path, mode in (("stdin", calls, "w"), ("stdout", answers, "r")):
            os.mkfifo(path)
            pipes[name] = place.enter_context(open(os.open(path, os.O_RDWR), mode))
        super().__init__(SimpleNamespace(**pipes))
        self.unit = write_service(
            place.root.name, ExecStart=f"{host.probe()} -", User=place.user.name,
            StandardInput=f"file:{calls}", StandardOutput=f"file:{answers}", **settings)
        systemctl("start", self.unit)
        place.callback(systemctl, "stop", self.unit)
        assert self.call("uid") == str(place.user.uid)
