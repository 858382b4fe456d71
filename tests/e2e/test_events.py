"""The form of events, and what reaches stderr."""
import datetime
import os
import re

import pytest

from support import host
from support.network import OTHER_V4, Server
from support.waiting import wait_for


def test_every_field(picket, place):
    secret = place.secret()
    sandbox = picket.start(policy="name: fields", options=["--name", "mine"])
    sandbox_id = sandbox.id()
    (pid,) = (pid for pid in host.processes_of(sandbox_id)
              if os.readlink(f"/proc/{pid}/exe") == str(host.probe()))
    with open(f"/proc/{pid}/status") as status:
        ppid = int(host.status_fields(status.read())["PPid"])
    assert sandbox.call(f"read {secret}") == "EACCES"
    run = sandbox.finish()

    run.assert_denied("file", "read", secret, pid=pid, ppid=ppid)
    start, end = run.events.lifecycle("start"), run.events.lifecycle("end")
    assert (run.events[0], run.events[-1]) == (start, end)
    assert (start["argv"], start["workspace"], start["uid"]) == (
        [str(host.probe()), "-"], str(place.work), place.user.uid)
    numbers = [event["seq"] for event in run.events]
    assert numbers == sorted(set(numbers))
    common = {"v": 1, "host": os.uname().nodename, "sandbox": sandbox_id, "sandbox_name": "mine",
              "policy": "fields", "policy_sha256": start["policy_sha256"], "engine": picket.engine}
    assert run.events.where(**common) == run.events
    assert re.fullmatch("[0-9a-f]{64}", start["policy_sha256"])
    for event in run.events:
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z", event["time"])
        then = datetime.datetime.strptime(event["time"][:19] + "Z", "%Y-%m-%dT%H:%M:%S%z")
        assert abs(datetime.datetime.now(then.tzinfo) - then) < datetime.timedelta(hours=1)


@pytest.mark.any_engine
def test_the_hash_follows_the_policys_text(picket):
    first, same, other = (picket.run("true", policy=text).events[0]["policy_sha256"]
                          for text in ("name: a", "name: a", "name: b"))
    assert first == same != other


def test_a_denial_shows_while_the_command_runs_and_repeats_are_merged(picket, place):
    secret = place.secret()
    sandbox = picket.start()
    assert sandbox.call(f"read_often 200 {secret}") == "200"
    wait_for(lambda: secret.name in sandbox.err(), "the denial on stderr")
    wait_for(lambda: sandbox.events().denials(), "the denial in the events file")
    run = sandbox.finish()
    lines = run.assert_denied("file", "read", secret, count=200)
    assert lines[0]["count"] == 1 and len(lines) < 20
    assert run.err.count(secret.name) < 20
    assert run.out == ""


@pytest.mark.any_engine
def test_quiet_keeps_stderr_empty_and_still_records(picket, place):
    secret = place.secret()
    run = picket.expect({f"read {secret}": "EACCES"}, options=["--quiet"])
    assert run.err == ""
    run.assert_denied("file", "read", secret)


def test_an_ordinary_permission_error_is_not_blamed_on_policy(picket, place):
    """What file permissions refuse is not the policy's doing."""
    place.write("closed", mode=0o000)
    place.write("text")
    place.mkdir("sealed").chmod(0o555)
    answers = dict.fromkeys(["read closed", "exec ./text", "create sealed/new"], "EACCES")
    assert place.unconfined(*answers) == list(answers.values())
    run = picket.expect(answers)
    run.assert_clean()
    assert run.err == ""


def test_a_sandbox_gets_only_its_own_events(picket, place):
    secret = place.secret()
    quiet, outsider = picket.start(), place.bystander()
    picket.expect({f"read {secret}": "EACCES"}).assert_denied("file", "read", secret)
    assert outsider.call(f"read {place.write(place.outside / 'closed', mode=0)}") == "EACCES"
    quiet.finish().assert_clean()


def test_hostile_names_stay_text(picket, place):
    names = [b"bad-\xff\xfe", b"escape-\x1b]0;title\x07\x1b[2J", b'line\n{"v":1}', b'quote-"\\',
             "c1-\u009b31m".encode(), "reversed-\u202egpj".encode(), "plain-é漢".encode()]
    files = [place.write(place.outside / os.fsdecode(name)) for name in names]
    calls = [f"read {file}" for file in files]
    place.assert_works_unconfined(*calls)
    run = picket.expect({**dict.fromkeys(calls, "EACCES"),
                         **{f"create {file.name}": "ok" for file in files}})
    assert [bytes.fromhex(event["target_hex"]) if "target_hex" in event
            else event["target"].encode() for event in run.events.denials()
            ] == [bytes(file) for file in files]
    assert all(character.isprintable() for character in run.err.replace("\n", ""))
    assert '\n{"v":1}' not in run.err
    assert "plain-é漢" in run.err


@pytest.mark.parametrize("attempt, policy", [
    ("read ../outside/file", ""),
    ("write ../outside/file", ""),
    ("create ../outside/new", ""),
    ("read ../outside/a*{b,c}[d]$HOME:#'\"", ""),
    ("exec /usr/bin/true", "exec: {allow: [$probe]}"),
    (f"connect {OTHER_V4}:80", ""),
    ("connect [2001:db8::10]:80", ""),
], ids=["read", "write", "create", "special-characters", "exec", "ipv4", "ipv6"])
def test_the_summarys_line_allows_the_action(picket, place, attempt, policy):
    """Whatever breaks a command must show in the summary."""
    call, target = attempt.split(" ")
    if call in ("read", "write"):
        place.write(target)
    elif call == "connect":
        Server(place, "stream", target)
    before = place.policy(policy or "name: before", place.root / "before.yaml")
    refused = picket.probe(attempt, policy=before)
    assert refused.answers != ["ok"]

    (line,) = re.findall(r"to allow: (.*)", refused.err)
    pasted = place.write(place.root / "pasted.yaml", f"extends: {before.path}\n{line}\n")
    picket.expect({attempt: "ok", "create new": "ok", f"read {place.secret()}": "EACCES"},
                  options=["-p", pasted])
