"""A real Podman, run as root, with storage of its own."""
import json
import subprocess

from . import cgroups, host, images
from .enclosure import PATH, Enclosure
from .place import TEXT
from .waiting import DEADLINE_S

# Unless it is told otherwise, Podman raises limits, which root may not do everywhere.
CONTAINERS_CONF = """\
[containers]
netns = "none"
log_driver = "k8s-file"
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]

[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
"""


def usable_runtime():
    """crun refuses a hybrid host whose v2 tree has any controller."""
    unified, *others = cgroups.hierarchies()
    return "runc" if others and (unified.own / "cgroup.controllers").read_text().split() else "crun"


class Podman(Enclosure):
    """Containers have no network unless `--network host` is given. Hooks are in `hooks_dir`."""

    def __init__(self, hooks_dir=None, runtime=None, environment=None):
        self.runtime = runtime or usable_runtime()
        host.require("podman", self.runtime)
        super().__init__("podman")
        self.hooks_dir = hooks_dir or self.root / "hooks.d"
        self.hooks_dir.mkdir(exist_ok=True)
        (self.root / "containers.conf").write_text(CONTAINERS_CONF)
        self.environment = {"PATH": PATH, "HOME": str(self.root), "TMPDIR": str(self.root),
                            "CONTAINERS_CONF": f"{self.root}/containers.conf",
                            **(environment or {})}
        self.imported = set()

    def command_line(self, *arguments):
        return self.inside(
            "podman", f"--root={self.root}/data", f"--runroot={self.root}/run",
            f"--tmpdir={self.root}/tmp", f"--network-config-dir={self.root}/networks",
            "--storage-driver=overlay", f"--runtime={self.runtime}",
            f"--hooks-dir={self.hooks_dir}", *arguments)

    def cli(self, *arguments, check=True, **options):
        done = subprocess.run(self.command_line(*arguments), env=self.environment,
                              capture_output=True, timeout=DEADLINE_S, **TEXT, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def image(self, name, *tags):
        """Imports one of images.RECIPES if need be. Returns the first tag, or its own name."""
        reference = images.reference(name)
        if name not in self.imported:
            image = images.build(name)
            self.cli("import", *(f"--change={each}" for each in image.changes()), image.tar,
                     reference)
            self.imported.add(name)
        if tags:
            self.cli("tag", reference, *tags)
        return tags[0] if tags else reference

    def containers(self):
        """Podman's summaries, of stopped containers too."""
        return json.loads(self.cli("ps", "--all", "--format=json").stdout)

    def reset(self):
        """Undoes what a test did: its containers, and its hooks."""
        self.cli("rm", "--all", "--force", "--time=0")
        self.hooks_dir = self.root / "hooks.d"
        for hook in self.hooks_dir.glob("*"):
            hook.unlink()
