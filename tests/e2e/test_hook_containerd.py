"""The spec that the set-up prints works in a real containerd.

No kubelet runs, so the tests put in the annotations that containerd's CRI plugin would.
"""
import json
import subprocess
import tarfile

import pytest

from support import host, images
from support.enclosure import PATH, Enclosure
from support.place import TEXT, end
from support.waiting import DEADLINE_S, wait_for
from test_hook import Guard, from_containerd

pytestmark = [pytest.mark.containers, pytest.mark.host_only]

SETTINGS = """\
version = 2
root = "{root}/data"
state = "{root}/state"
[grpc]
address = "{root}/sock"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
"""


class Containerd(Enclosure):
    def __init__(self):
        host.require("containerd", "ctr")
        super().__init__("containerd")
        self.address, self.settings = self.root / "sock", self.root / "config.toml"
        self.settings.write_text(SETTINGS.format(root=self.root))

    def start(self):
        with (self.root / "log").open("w") as log:
            self.callback(end, subprocess.Popen(
                self.inside("containerd", "--config", self.settings), env={"PATH": PATH},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log))
        wait_for(lambda: "successfully booted" in self.log(), self.log)

    def log(self):
        return (self.root / "log").read_text()

    def run(self, base, name, argv, notes):
        """Runs a container in the suite's network, from a base spec."""
        spec = json.loads(base)
        with tarfile.open(images.build("busybox").tar) as archive:
            archive.extractall(self.root / name)
        spec["root"]["path"], spec["annotations"] = str(self.root / name), notes
        spec["process"]["args"], spec["linux"]["cgroupsPath"] = argv, f"/{name}"
        spec["linux"]["namespaces"].remove({"type": "network"})
        (self.root / "run.json").write_text(json.dumps(spec))
        return subprocess.run(
            self.inside("ctr", "--address", self.address, "run", "--rm", "--config",
                        self.root / "run.json", name),
            env={"PATH": PATH}, stdin=subprocess.DEVNULL, capture_output=True, timeout=DEADLINE_S,
            **TEXT)


@pytest.fixture
def containerd():
    with Containerd() as containerd:
        containerd.start()
        yield containerd


@pytest.fixture
def guard(own_installation, place, engine, containerd):
    guard = Guard(own_installation, place, engine)
    guard.environment["CONTAINERD_ADDRESS"] = str(containerd.address)
    guard.start("match: {image: agents/*}")
    yield guard
    guard.settle()


def test_a_match_is_denied_another_is_untouched_and_an_unknown_one_is_refused(guard, containerd):
    base = guard.picket("hook", "setup", "containerd").stdout
    image = "docker.io/agents/a:1"
    assert containerd.run(base, "a", guard.probe, from_containerd("x")).stdout == guard.unconfined
    assert containerd.run(base, "b", guard.probe, from_containerd(image)).stdout == guard.confined
    guard.assert_denied(guard.events(id="b", name="app", image=image))
    done = containerd.run(base, "c", guard.probe, {})
    assert done.returncode != 0 and not done.stdout and guard.origin(0) in done.stderr


def test_doctor_looks_for_the_base_spec(guard, containerd):
    def finding():
        (found,) = json.loads(guard.picket("doctor", "--json").stdout)["containers"]["engines"]
        assert found["name"] == "containerd"
        return found

    base = guard.installation.write("spec.json", guard.picket("hook", "setup", "containerd").stdout)
    # A PATH without Podman, which would look at this machine's storage.
    (containerd.root / "containerd").symlink_to("/usr/bin/containerd")
    guard.environment["PATH"] = str(containerd.root)
    assert not finding()["works"] and "runc has no base_runtime_spec" in finding()["detail"]
    with containerd.settings.open("a") as settings:
        print(f'base_runtime_spec = "{base}"', file=settings)
    assert finding()["works"]
