"""`picket audit verify` names the first thing that was done to a log, and passes an honest one."""
import hashlib
import json
import shutil
import signal
import stat
from pathlib import Path

import pytest

from support import chain, host
from support.picket import Picket, offline
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.host_only, pytest.mark.users("root")]

# As picketd wrote it, in format version 1. Every later release must verify and read it.
FIXTURE = Path(__file__).resolve().parents[1] / "fixtures/log-v1"
OLDEST, MIDDLE, NEWEST = map(chain.segment_name, (1, 132, 263))
CHECKPOINTS = [132, 152, 156, 263, 308, 312]
STRANGER = bytes(32)
MAX_SIZE = 1 << 20


@pytest.fixture
def copy(place):
    return shutil.copytree(FIXTURE / "audit", place.root / "copy/audit")


@pytest.fixture
def own(place, engine, own_installation):
    own_installation.configure("audit: {max_size: 1m}")
    own_installation.start()
    return Picket(place, engine, own_installation)


@pytest.fixture
def audit(own_installation):
    return own_installation.root / "audit"


def verify(place, *arguments):
    """The JSON of a check that could be made, which the text for people must agree with."""
    command = [host.programs() / "picket", "audit", "verify", *arguments]
    done = place.run(*command, "--json")
    assert done.stderr == ""
    result = json.loads(done.stdout)
    assert done.returncode == (0 if result["whole"] else 1)
    if not result["whole"]:
        first = place.run(*command).stdout.splitlines()[1]
        assert all(str(result["problems"][0].get(key, "")) in first
                   for key in ("kind", "seq", "file", "line"))
    return result


def problems(place, *arguments):
    return [(found["kind"], found.get("seq"), found.get("last_seq"))
            for found in verify(place, *arguments)["problems"]]


def assert_cannot_check(place, phrase, *arguments):
    done = offline(place, "audit", "verify", *arguments)
    assert (done.returncode, done.stdout) == (2, "") and phrase in done.stderr


def change_lines(path, change):
    lines = path.read_bytes().splitlines(keepends=True)
    change(lines)
    path.write_bytes(b"".join(lines))


def segments(audit):
    return sorted(audit.glob("*.jsonl"))


def hide(seq):
    return lambda event: event.update(host="other") if event["seq"] == seq else None


def fill(picket, count, policy=None):
    """Logs about 4 KB for each of `count`."""
    picket.shell(f"for i in $(seq {count}); do /bin/true {'x' * 200} $(seq 600); done",
                 policy=policy).assert_clean()


def test_the_fixture_verifies_and_reads_whole(place, copy):
    result = verify(place, copy, "--key", FIXTURE / "audit.pub",
                    "--checkpoint", FIXTURE / "checkpoint.json")
    expected = {"whole": True, "first_seq": 1, "last_seq": 312, "records": 312, "segments": 3,
                "policies": 1, "checkpoints": len(CHECKPOINTS), "signed_seq": 312,
                "exported_seq": 311, "keys": (FIXTURE / "audit.pub").read_text().split()}
    assert expected.items() <= result.items()

    whole = "".join(path.read_text() for path in segments(copy))
    as_json, for_people = (offline(place, "events", *options, env={"PICKET_ROOT": str(copy.parent)})
                           for options in (["--json"], []))
    assert (as_json.returncode, as_json.stdout) == (0, whole)
    assert for_people.returncode == 0 and '{"v"' not in for_people.stdout
    chain.rewrite(copy, lambda event: None)
    assert "".join(path.read_text() for path in segments(copy)) == whole


def replace(index, old, new):
    return lambda lines: lines.__setitem__(index, lines[index].replace(old, new))


@pytest.mark.parametrize("name, change, kind, seq, file, line", [
    (OLDEST, replace(0, b"demo", b"dem0"), "edited", 1, OLDEST, 1),
    (MIDDLE, replace(9, b"box", b"bax"), "edited", 141, MIDDLE, 10),
    (MIDDLE, replace(0, b'"first":1', b'"first":9'), "edited", 132, MIDDLE, 1),
    (NEWEST, replace(-1, b"box", b"bax"), "edited", 312, NEWEST, 50),
    (OLDEST, replace(-1, b"}\n", b"}"), "edited", 131, OLDEST, 131),
    (OLDEST, replace(4, b"box", bytes(2 << 20)), "edited", 5, OLDEST, 5),
    (OLDEST, lambda lines: lines.pop(0), "removed", 1, OLDEST, 1),
    (OLDEST, lambda lines: lines.pop(), "removed", 131, MIDDLE, 1),
    (MIDDLE, lambda lines: lines.pop(0), "removed", 132, MIDDLE, 1),
    (MIDDLE, lambda lines: lines.clear(), "removed", 132, NEWEST, 1),
    (MIDDLE, lambda lines: lines.insert(5, lines[2]), "inserted", 137, MIDDLE, 6),
    (MIDDLE, lambda lines: lines.insert(5, lines.pop(6)), "reordered", 137, MIDDLE, 6),
    (NEWEST, lambda lines: lines.clear(), "cut", 263, NEWEST, 1),
])
def test_a_changed_line_is_named(place, copy, name, change, kind, seq, file, line):
    change_lines(copy / name, change)
    (found,) = verify(place, copy)["problems"]
    assert [found[key] for key in ("kind", "seq", "file", "line")] == [kind, seq, file, line]


@pytest.mark.parametrize("names, expected", [
    ([OLDEST], ("removed", 1, 131)), ([MIDDLE], ("removed", 132, 262)),
    ([NEWEST], ("cut", 263, 263)), ([OLDEST, MIDDLE, NEWEST], ("cut", 1, 263))])
def test_a_removed_segment_is_named(place, copy, names, expected):
    for name in names:
        (copy / name).unlink()
    assert problems(place, copy) == [expected]


def test_an_emptied_or_renamed_segment_needs_no_anchor(place, copy):
    (copy / "anchor.json").unlink()
    (copy / MIDDLE).rename(copy / chain.segment_name(133))
    (copy / NEWEST).write_text("")
    assert problems(place, copy) == [("renamed", 132, 132), ("cut", 263, 263)]


def test_a_changed_policy_is_named(place, copy):
    (path,) = (copy / "policies").iterdir()
    path.write_text("{}\n")
    (found,) = verify(place, copy)["problems"]
    assert (found["kind"], found["file"]) == ("edited", f"policies/{path.name}")


def test_a_rewrite_without_the_key_is_caught(place, copy):
    chain.rewrite(copy, hide(140))
    assert problems(place, copy) == [("rewritten", 133, 312)]

    chain.rewrite(copy, hide(140), STRANGER)
    (copy / "anchor.json").unlink()
    assert problems(place, copy) == []
    for pin in (["--key", (FIXTURE / "audit.pub").read_text().strip()],
                ["--checkpoint", FIXTURE / "checkpoint.json"]):
        assert problems(place, copy, *pin)[0] == ("unknown-key", 1, 312)

    chain.rewrite(copy, lambda event: event.pop("checkpoint", None))
    assert problems(place, copy) == [("rewritten", 1, 263)]


@pytest.mark.parametrize("wrap", [
    lambda line: line,
    lambda line: "".join(path.read_text() for path in segments(FIXTURE / "audit")) + line,
    lambda line: json.dumps([json.loads(line)], indent=8, sort_keys=True).replace("\n", "\r\n"),
    lambda line: json.dumps({"class_uid": 6002, "unmapped": {"picket": json.loads(line)}}),
    lambda line: json.dumps({"time": 1.5, "event": json.loads(line)}) * 2,
    lambda line: f'<110>1 2025-03-01T09:30:00Z box picket - checkpoint [a b="{{"] \ufeff{line}',
], ids=["line", "file", "reformatted", "ocsf", "splunk", "syslog"])
def test_an_exported_checkpoint_catches_a_cut_tail(place, copy, wrap):
    exported = place.write("exported", wrap((FIXTURE / "checkpoint.json").read_text()))
    assert verify(place, copy, "--checkpoint", exported)["exported_seq"] == 311
    change_lines(copy / NEWEST, lambda lines: lines.__delitem__(slice(30, None)))
    assert problems(place, copy) == []
    assert problems(place, copy, "--checkpoint", exported) == [("cut", 293, 312)]


def test_another_hosts_checkpoints_are_told_by_the_key(place, copy):
    other = json.dumps({"checkpoint": chain.checkpoint(STRANGER, 1, 7, chain.ORIGIN)})
    both = place.write("both", other + (FIXTURE / "checkpoint.json").read_text())
    key = ["--key", FIXTURE / "audit.pub"]
    assert problems(place, copy, "--checkpoint", both) == [("rewritten", 1, 7)]
    assert problems(place, copy, "--checkpoint", both, *key) == []
    assert_cannot_check(place, "given key", copy, "--checkpoint", place.write("one", other), *key)


def test_what_cannot_be_checked_is_not_whole(place, copy):
    false = (FIXTURE / "checkpoint.json").read_text().replace('"through":311', '"through":310')
    assert_cannot_check(place, "no log", place.work)
    assert_cannot_check(place, "no checkpoint", copy, "--checkpoint", place.write("none", "{}"))
    assert_cannot_check(place, "false signature", copy, "--checkpoint", place.write("bad", false))
    assert_cannot_check(place, "--key", copy, "--key", "abc")
    assert_cannot_check(place, "public keys", copy, "--key", FIXTURE / "checkpoint.json")
    (copy / chain.segment_name(400)).mkdir()
    assert_cannot_check(place, "not a regular file", copy)


def test_a_rewrite_with_the_hosts_own_key_needs_an_exported_checkpoint(own, place, audit):
    root = own.installation.root
    own.run("true")
    wait_for((root / "checkpoint.json").exists, "a checkpoint")
    signed = verify(place)["signed_seq"]
    own.run("true")
    own.installation.stop()
    last = verify(place)["last_seq"]
    assert stat.S_IMODE((root / "audit.key").stat().st_mode) == 0o600

    exported = shutil.copy(segments(audit)[0], place.root / "exported")
    chain.rewrite(audit, hide(signed + 1), (root / "audit.key").read_bytes())
    assert problems(place) == [("rewritten", 1, last - 1)]
    (root / "checkpoint.json").unlink()
    assert problems(place, "--key", root / "audit.pub") == []
    ((kind, seq, _),) = problems(place, "--checkpoint", exported)
    assert (kind, seq) == ("rewritten", signed)


def test_an_idle_picketd_adds_nothing(own, place):
    own.run("true")
    own.installation.stop()
    before = verify(place)
    own.installation.start()
    own.installation.stop()
    assert verify(place) == before and before["signed_seq"] == before["last_seq"]


def test_a_key_is_kept_from_others_and_may_be_replaced(own, place, audit):
    key = own.installation.root / "audit.key"
    own.run("true")
    own.installation.stop()
    key.chmod(0o640)
    own.assert_never_starts(key, "chmod 600")
    key.unlink()
    own.installation.start()
    own.run("true")
    own.installation.stop()
    assert problems(place) == [] == problems(place, audit, "--key", key.with_suffix(".pub"))
    assert problems(place, audit)[0][0] == "unknown-key"


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "stopped"])
@pytest.mark.parametrize("harm", [Path.unlink, lambda path: path.write_text("")],
                         ids=["removed", "emptied"])
def test_picketd_does_not_paper_over_a_lost_newest_segment(own, place, audit, harm, is_running):
    fill(own, 25)
    own.installation.stop()
    last = verify(place)["last_seq"]
    newest = segments(audit)[-1]
    if is_running:
        own.installation.start()
    harm(newest)
    if not is_running:
        own.installation.start()
    own.run("true")
    assert problems(place) == [("removed", int(newest.name[:20]), last)]


def size_of(audit):
    return sum(path.stat().st_size for path in audit.rglob("*") if path.is_file())


def test_rotation_is_whole_and_bounded_and_a_removal_is_not_excused(own, place, audit):
    own.run("true", policy="name: early")
    quiet = own.start("cat", policy="name: quiet")
    early, kept = (audit / f"policies/{hashlib.sha256(text).hexdigest()}.yaml"
                   for text in (b"name: early", b"name: quiet"))
    assert early.read_text() == "name: early" and stat.S_IMODE(early.stat().st_mode) == 0o600
    wait_for((audit.parent / "checkpoint.json").exists, "a checkpoint")
    stale = shutil.copy(audit.parent / "checkpoint.json", place.root / "stale")

    flood = own.start("sh", "-c", "while :; do /bin/true $(seq 600); done")

    def has_gone_round():
        result = verify(place)
        assert result["whole"], result
        return result["first_seq"] > 600

    wait_for(has_gone_round, "rotation")
    flood.process.terminate()
    flood.process.wait()
    wait_for(lambda: not early.exists(), "the policy to be pruned")
    assert kept.exists()
    quiet.finish()
    own.installation.stop()
    assert MAX_SIZE // 2 < size_of(audit) <= MAX_SIZE
    assert_cannot_check(place, "give a later one", audit, "--checkpoint", stale)

    first = verify(place)["first_seq"]
    for path in segments(audit)[:4]:
        path.unlink()
    gone = [("removed", first, int(segments(audit)[0].name[:20]) - 1)]
    own.installation.start()
    fill(own, 25)
    assert problems(place) == gone


def test_a_smaller_size_holds_at_once(own, place, audit):
    own.installation.stop()
    own.installation.configure("audit: {max_size: 4m}")
    own.installation.start()
    fill(own, 400)
    assert size_of(audit) > MAX_SIZE
    own.installation.configure("audit: {max_size: 1m}")
    own.installation.daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: segments(audit)[0].name != OLDEST, "the oldest to go")
    own.installation.stop()
    assert size_of(audit) <= MAX_SIZE and problems(place) == []


def test_policies_stay_within_their_share(own, place, audit):
    texts = [f"# {number} {'x' * 30000}\n" for number in range(8)]
    for text in [*texts, "#" * (MAX_SIZE // 8)]:
        own.run("true", policy=text).assert_clean()
    kept = {path.read_text() for path in (audit / "policies").iterdir()}
    assert texts[-1] in kept and kept < set(texts) and size_of(audit / "policies") <= MAX_SIZE // 8
    assert "raise audit.max_size" in own.installation.log() and problems(place) == []
