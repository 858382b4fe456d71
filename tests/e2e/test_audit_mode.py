"""`mode: audit`: what the policy denies goes through, and is recorded."""
import pytest

from support import host
from support.containers import Attacher
from support.names import API_V4, ask, outcome
from support.network import HERE_V4, OTHER_V4, Server, client, is_connected

LSM = pytest.mark.engine("lsm")


def attempts(events, verdict):
    return sorted((event["op"], event["target"], event["rule"], event.get("reason", ""))
                  for event in events.where(verdict=verdict))


@LSM
def test_it_reports_just_what_enforcing_denies(picket, place):
    secret, tool = place.secret(), place.program(place.outside / "tool")
    old = place.write(place.outside / "old")
    place.write("kept/file"), place.write("note"), place.mkdir("plain")
    Server(place, "stream", f"unix:{place.outside}/socket")
    Server(place, "stream", "unix:@audit-mode")
    policy = place.policy("""
        filesystem:
          read_write: $WORKSPACE
          read_only: [kept, later/part]
          blocked: ~/.ssh
        exec: {allow: $probe}
    """)
    calls = [f"read {secret}", "write kept/file", "chmod kept/file", f"mkdir {place.outside}/new",
             "link kept/file twin", f"rename {old} moved", "rename plain later", f"exec {tool}",
             "exec /usr/bin/true", f"connect unix:{place.outside}/socket",
             "connect unix:@audit-mode"]
    enforced = picket.probe("read note", *calls, policy=policy)
    assert enforced.answers[0] == "ok" and "ok" not in enforced.answers[1:]

    audited = picket.probe("read note", *calls, policy=policy, options=["--mode", "audit"])
    assert set(audited.answers) == {"ok"}
    assert attempts(audited.events, "would_deny") == attempts(enforced.events, "denied")
    assert audited.events.where(verdict="would_deny").total() == len(calls)
    assert not audited.events.denials()
    assert not audited.events.where(verdict="allowed", target=str(tool))
    assert audited.events.lifecycle("start")["mode"] == "audit"
    assert f"would deny read {secret}" in audited.err
    assert f"{len(calls)} attempts would have been denied" in audited.err
    assert "to allow: " in audited.err


@LSM
@pytest.mark.users("root")
def test_pickets_own_files_stay_out_of_reach(picket, place, installation):
    policy = place.policy("mode: audit", path=place.work / "rules/policy.yaml")
    key = installation.root / "audit.pub"
    place.assert_works_unconfined(f"read {key}", f"write {policy.path}")
    place.policy("mode: audit", path=policy.path)
    socket = next(path for path in installation.root.iterdir() if path.is_socket())
    run = picket.expect({f"read {key}": "EACCES", f"connect unix:{socket}": "EACCES",
                         f"write {policy.path}": "EACCES", "rename rules elsewhere": "EXDEV",
                         "socket 2 3 1": "EPERM", f"create {place.outside}/new": "ok"},
                        policy=policy, options=["--quiet"])
    run.assert_denied("file", "read", key, reason="picket-state")
    run.assert_denied("file", "write", policy.path, reason="policy-file")
    assert "audit mode" in run.err


@LSM
def test_the_flag_beats_the_key(picket, place):
    read = host.probe(), "read", place.secret()
    audited = picket.run(*read, policy="mode: audit", options=["--fail-on-denial"])
    assert (audited.status, audited.answers) == (123, ["ok"])
    assert picket.run(*read, policy="mode: audit",
                      options=["--mode", "enforce"]).answers == ["EACCES"]


@pytest.mark.host_only
@pytest.mark.engine("landlock")
def test_landlock_cannot_audit_files(picket):
    picket.assert_never_starts("audit mode needs the lsm engine", "--from", policy="mode: audit")


@pytest.mark.any_engine
def test_the_network(place, engine, installation, cgroup, names):
    root, target = Attacher(place, engine, installation), ("--cgroup", str(cgroup.path))
    for address in (f"{OTHER_V4}:80", f"{OTHER_V4}:81", f"{API_V4}:80"):
        Server(place, "stream", address)
    datagrams = Server(place, "datagram", f"{OTHER_V4}:82")
    probe = cgroup.probe(place)
    sandbox = root.attach(f"{Attacher.WEAKER}mode: audit\nnetwork: {{allow: {OTHER_V4}:80}}",
                          *target)
    assert outcome(ask(probe, "api.test")) == {API_V4}
    probe.expect(dict.fromkeys([f"connect {OTHER_V4}:80", f"connect {OTHER_V4}:81",
                                f"connect {API_V4}:80", f"send {OTHER_V4}:82",
                                "listen 0.0.0.0:8002"], "ok"))
    assert datagrams.was_reached(wait=True)
    assert is_connected(client(place, "stream", f"{HERE_V4}:8002", remote=True), wait=True)
    root.detach(*target)
    events = root.finish(sandbox).events
    assert not events.denials()
    spared = events.where(verdict="would_deny")
    assert sorted((each["op"], each["target"], each.get("name")) for each in spared) == sorted([
        ("resolve", "api.test", None), ("connect", f"{OTHER_V4}:81", None),
        ("connect", f"{API_V4}:80", "api.test"), ("send", f"{OTHER_V4}:82", None),
        ("listen", f"{HERE_V4}:8002", None)])
