"""The demo does what it says, and the example policies load."""
import json

import pytest

from support import host
from support.picket import offline

pytestmark = pytest.mark.guest("6.1")

EXAMPLES = host.CHECKOUT / "examples"


@pytest.mark.slow
@pytest.mark.users("root")
def test_the_demo(place, engine):
    host.require("git", "curl")
    mounts = host.mount_points()
    done = place.run(EXAMPLES / "demo.sh", engine, env={
        "PICKET_BUILD": str(host.programs()), "TMPDIR": str(place.outside),
        "SUDO_USER": "tester", "SUDO_UID": "4242", "SUDO_GID": "4242"})
    assert done.returncode == 0, done.stdout + done.stderr
    (event,) = (json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"v"'))
    assert (event["verdict"], event["engine"]) == ("denied", engine)
    assert event["target"].startswith(str(place.outside))
    assert "made-up-" not in done.stdout + done.stderr
    assert list(place.outside.iterdir()) == []
    assert host.cgroups_of(event["sandbox"]) == []
    assert host.mount_points() == mounts


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.yaml")))
def test_an_example_is_valid(place, name):
    path = place.write(place.root / name, (EXAMPLES / name).read_text())
    done = offline(place, "policy", "check", path)
    assert done.returncode == 0, done.stderr


def test_the_starting_policy_works_as_it_stands(picket, place):
    path = place.write(place.root / "agent.yaml", (EXAMPLES / "coding-agent.yaml").read_text())
    place.write(".env")
    place.write(".env.example")
    picket.expect({"read .env": "EACCES", "write .env.example": "ok", "create new": "ok",
                   f"read {place.secret()}": "EACCES"}, options=["-p", path])
