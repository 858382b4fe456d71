"""The file exporter follows logrotate, and writes through nothing that someone else planted."""
import json
import os
import subprocess

import pytest

from support import host
from support.events import Events
from support.exporting import bed_fixture  # noqa: F401

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.host_only]


@pytest.mark.parametrize("manner", ["create", "nocreate", "copytruncate"])
def test_a_rotated_file_is_followed(bed, manner):
    host.require("logrotate")
    path = bed.root / "logs/picket.jsonl"
    path.parent.mkdir(0o700)
    rules = bed.installation.write("rotation", f"{path} {{\nrotate 1\n{manner}\n}}\n")
    bed.start({"type": "file", "path": path})
    bed.deny("before")
    bed.wait_for_all(lambda: Events.read(path))
    subprocess.run(["logrotate", "--force", "--state", bed.root / "state", rules], check=True)
    end = bed.deny("after")
    bed.wait_for_all(lambda: Events.read(path.with_suffix(".jsonl.1")) + Events.read(path))
    assert Events.read(path).where(seq=end["seq"]) and path.stat().st_mode & 0o777 == 0o600


def test_what_another_user_planted_is_refused(bed):
    shared, precious = bed.root / "shared", bed.installation.write("private/precious", "")
    shared.mkdir()
    shared.chmod(0o777)
    (shared / "link").symlink_to(precious)
    (shared / "directory").symlink_to(precious.parent)
    os.link(precious, shared / "hard")
    os.mkfifo(shared / "fifo")
    (shared / "theirs").touch()
    os.chown(shared / "theirs", host.user("ordinary").uid, 0)
    names = ["link", "directory/new", "hard", "fifo", "theirs", "missing/file", "honest"]
    bed.start(*({"type": "file", "path": shared / name} for name in names))
    bed.deny("a")
    outcomes = json.loads(bed.audit_test("--json").stdout)["exporters"]
    assert [name for name, each in zip(names, outcomes) if each["works"]] == ["honest"]
    assert precious.read_text() == (shared / "theirs").read_text() == ""
    assert list(precious.parent.iterdir()) == [precious]

    (shared / "link").unlink()
    bed.wait_for_all(lambda: Events.read(shared / "link"))


def test_half_a_line_does_not_spoil_the_next(bed):
    path = bed.installation.write("out.jsonl", '{"v":1,"id')
    bed.start({"type": "file", "path": path})
    bed.deny("a")
    bed.wait_for_all(lambda: map(json.loads, path.read_text().split("\n")[1:-1]))
