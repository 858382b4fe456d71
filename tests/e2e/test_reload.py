"""`picket reload`: a live sandbox gets another policy, whole or not at all."""
import hashlib

import pytest

from support import host
from support.containers import Attacher, DockerPicket
from support.names import API_V4, OTHER, ask, outcome
from support.network import OTHER_V4, Server
from support.picket import Picket
from support.place import Place

LSM = pytest.mark.engine("lsm")
HOST_ONLY = pytest.mark.host_only
PROGRAMS = ["--allow-read", str(host.programs())]


def try_reload(picket, sandbox, policy, *options):
    return picket.place.run(picket.program, "reload", "-p", picket.policy(policy).path, *options,
                            sandbox)


def reload(picket, sandbox, policy, *options):
    done = try_reload(picket, sandbox, policy, *(options or PROGRAMS))
    assert done.returncode == 0, done.stderr
    return done


def sha256(policy):
    return hashlib.sha256(policy.path.read_bytes() + b"\0--allow-read=" + PROGRAMS[1].encode()
                          ).hexdigest()


@pytest.mark.any_engine
def test_addresses_and_names(picket, place, names):
    for address in (f"{OTHER_V4}:80", f"{OTHER_V4}:81", f"{API_V4}:80", f"{API_V4}:81",
                    f"{OTHER}:90"):
        Server(place, "stream", address)
    old = place.policy(f"""
        network:
          allow: [{OTHER_V4}:80, api.test:80-81]
          deny: {OTHER_V4}:81  # closed
    """, path=place.root / "old.yaml")
    new = place.policy(f"""
        network:
          allow: [{OTHER_V4}:81, api.test:81, other.test:90]

          deny: {OTHER_V4}:80  # closed
    """, path=place.root / "new.yaml")
    probe = picket.start(policy=old, options=["--name", "live"])
    assert (outcome(ask(probe, "api.test")), outcome(ask(probe, "other.test"))) == (
        {API_V4}, "NXDOMAIN")
    probe.expect({f"connect {OTHER_V4}:80": "ok", f"connect {OTHER_V4}:81": "EPERM",
                  f"connect {API_V4}:80": "ok"})

    assert "live is under the policy new" in reload(picket, "live", new).stdout
    probe.expect({f"connect {OTHER_V4}:80": "EPERM", f"connect {OTHER_V4}:81": "ok",
                  f"connect {API_V4}:80": "EPERM", f"connect {API_V4}:81": "ok"})
    assert OTHER in outcome(ask(probe, "other.test"))
    assert probe.call(f"connect {OTHER}:90") == "ok"

    run = probe.finish()
    run.assert_denied("net", "connect", f"{OTHER_V4}:81", old.rule("closed"), "network.deny",
                      policy="old", policy_sha256=sha256(old))
    run.assert_denied("net", "connect", f"{OTHER_V4}:80", new.rule("closed"), "network.deny",
                      policy="new", policy_sha256=sha256(new))
    assert run.events.lifecycle("reload")["uid"] == place.user.uid
    assert "the policy was reloaded" in run.err


@HOST_ONLY
def test_a_new_deny_closes_what_names_have_opened(picket, place, names):
    Server(place, "stream", f"{API_V4}:80")
    probe = picket.start(policy="network: {allow: api.test}")
    assert outcome(ask(probe, "api.test")) == {API_V4}
    reload(picket, probe.id(), "network: {allow: api.test, deny: cdn.test}")
    assert probe.call(f"connect {API_V4}:80") == "EPERM"
    assert outcome(ask(probe, "api.test")) == {API_V4}
    assert probe.call(f"connect {API_V4}:80") == "ok"


@LSM
def test_files_and_programs(picket, place):
    first, second = place.write(place.outside / "first"), place.write(place.outside / "second")
    old = place.policy("filesystem: {read_write: [$WORKSPACE, $outside/first]}",
                       path=place.work / "old.yaml")
    new = place.policy("""
        filesystem:
          read_write: $WORKSPACE
          read_only: $outside/second
        exec: {deny: "true"}
    """, path=place.work / "new.yaml")
    probe = picket.start(policy=old)
    probe.expect({f"read {first}": "ok", f"read {second}": "EACCES", "exec /usr/bin/true": "ok"})
    assert "could write to this file" in reload(picket, probe.id(), new).stderr
    probe.expect({f"read {first}": "EACCES", f"read {second}": "ok", "exec /usr/bin/true": "EACCES",
                  "write old.yaml": "EACCES", "write new.yaml": "EACCES", "create other": "ok"})

    reload(picket, probe.id(), new, "--mode", "audit", *PROGRAMS)
    probe.expect({f"read {first}": "ok", "write old.yaml": "EACCES"})
    reload(picket, probe.id(), new)
    assert probe.call(f"read {first}") == "EACCES"
    assert [event["verdict"] for event in probe.finish().events.where(target=str(first))] == [
        "denied", "would_deny", "denied"]


@LSM
def test_a_tree_that_shows_through_tmp_is_closed_with_its_grant(picket, place, user):
    shared = place.enter_context(Place(user, parent="/tmp"))
    kept, later = shared.write("file"), shared.write(shared.outside / "file")
    probe = picket.start(policy=f"filesystem: {{read_only: {shared.work}}}")
    probe.expect({f"read {kept}": "ok", f"write {kept}": "EACCES"})
    done = reload(picket, probe.id(), f"filesystem: {{read_only: {shared.outside}}}")
    assert "cannot bring the host's files in" in done.stderr
    probe.expect({f"read {kept}": "EACCES", f"write {kept}": "EACCES", f"read {later}": "ENOENT",
                  "create /tmp/own": "ok"})


@LSM
def test_a_link_that_the_sandbox_made_is_not_followed(picket, place):
    secret = place.secret()
    probe = picket.start()
    assert probe.call(f"symlink {secret.parent} docs") == "ok"
    done = try_reload(picket, probe.id(), "filesystem: {read_only: docs}")
    assert done.returncode == 1 and "which the sandbox could have made" in done.stderr
    assert probe.call(f"read {secret}") == "EACCES"


@LSM
def test_no_moment_is_looser_or_stricter_than_both(picket, place):
    """The tables differ in size and in their rules' numbers, and take turns in the store."""
    secret = place.secret()
    place.write("note")
    policies = [place.policy(f"""
        filesystem:
          read_write: [$WORKSPACE, "~", {", ".join(f"/opt/{name}{n}" for n in range(count))}]
          blocked: ~/.ssh  # key
    """, path=place.root / f"{name}.yaml") for name, count in (("a", 1), ("b", 40))]
    sandbox = picket.start("bash", "-c", f"""
        echo ready; tries=0
        until [ -e stop ]; do
            tries=$((tries + 1)); : <{secret} && echo opened; : <note || echo refused
        done 2>&-
        echo $tries""", policy=policies[0], options=["--name", "busy", "--quiet", *PROGRAMS])
    assert sandbox.line() == "ready"
    for turn in range(1, 7):
        reload(picket, "busy", policies[turn % 2])
    place.write("stop")
    run = sandbox.finish()
    denials = run.events.denials().where(target=str(secret))
    assert run.answers == [str(denials.total())]
    assert {(event["policy"], event["rule"], event["reason"]) for event in denials} == {
        (policy.path.stem, policy.rule("key"), "filesystem.blocked") for policy in policies}


@HOST_ONLY
@pytest.mark.engine("landlock")
@pytest.mark.parametrize("text, words", [
    ("network: {alow: a.test}", "policy.yaml:1:11: "),
    ("filesystem: {read_only: /opt}", "only the lsm engine"),
    ("resources: {pids: 10}", "changes resources"),
    ("environment: {deny: LANG}", "changes environment"),
    ("isolation: {image: busybox}", "changes isolation"),
    ("isolation: {engine: lsm}", "is under landlock"),
    ("mode: audit", "needs the lsm engine"),
])
def test_a_refused_policy_leaves_the_old_one(picket, place, text, words):
    Server(place, "stream", f"{OTHER_V4}:80"), Server(place, "stream", f"{OTHER_V4}:81")
    probe = picket.start(policy=f"network: {{allow: {OTHER_V4}:80}}")
    done = try_reload(picket, probe.id(), text, *PROGRAMS)
    assert done.returncode == 1 and words in done.stderr
    probe.expect({f"connect {OTHER_V4}:80": "ok", f"connect {OTHER_V4}:81": "EPERM"})
    assert not probe.finish().events.where(op="reload")


@HOST_ONLY
def test_only_its_starter_and_root_may(picket, place, engine, installation):
    root = Picket(place.enter_context(Place(host.user("root"))), engine, installation)
    own, roots = picket.start(), root.start()
    lent = root.start(options=["--user", str(place.user.uid)])
    assert "no running sandbox of yours" in try_reload(picket, roots.id(), "").stderr
    assert "only root may" in try_reload(picket, lent.id(), "").stderr
    reload(root, own.id(), "")
    assert own.finish().events.lifecycle("reload")["uid"] == 0


@HOST_ONLY
def test_it_outlasts_picketd(place, engine, own_installation):
    own_installation.start()
    picket = Picket(place, engine, own_installation)
    Server(place, "stream", f"{OTHER_V4}:80")
    probe = picket.start()
    reload(picket, probe.id(), f"network: {{allow: {OTHER_V4}:80}}")
    own_installation.kill()
    own_installation.start()
    assert probe.call(f"connect {OTHER_V4}:80") == "ok"
    reload(picket, probe.id(), "")
    assert probe.call(f"connect {OTHER_V4}:80") == "EPERM"
    probe.finish()


@HOST_ONLY
def test_what_is_attached(place, engine, installation, cgroup):
    root, probe = Attacher(place, engine, installation), cgroup.probe(place)
    Server(place, "stream", f"{OTHER_V4}:80")
    sandbox = root.attach(f"{Attacher.WEAKER}network: {{allow: {OTHER_V4}:80}}",
                          "--cgroup", str(cgroup.path))
    assert "attach-files" in try_reload(root.picket, sandbox, "").stderr
    assert probe.call(f"connect {OTHER_V4}:80") == "ok"
    reload(root.picket, sandbox, Attacher.WEAKER)
    assert probe.call(f"connect {OTHER_V4}:80") == "EPERM"


@pytest.mark.containers
@pytest.mark.users("root")
def test_a_container_of_ours(place, engine, installation, dockerd):
    picket = DockerPicket(place, engine, installation, dockerd)
    place.write("note")
    probe = picket.start()
    probe.expect({"read note": "ok", "listen 127.0.0.1:8000": "ok", "connect 127.0.0.1:8000": "ok"})
    files = picket.by_engine("filesystem: {read_write: $WORKSPACE, blocked: note}\n", "")
    done = reload(picket, probe.id(), files + "network: {allow: api.test, deny: 127.0.0.1:8001}",
                  "--allow-read", "/probe", "--allow-read", "/resolve")
    assert "started with none" in done.stderr
    probe.expect({"read note": picket.by_engine("EACCES", "ok"), "create other": "ok",
                  "create /tmp/own": "ok", "connect 127.0.0.1:8001": "EPERM"})
    assert probe.finish().status == 0
