"""What was allowed is recorded too, with secrets kept out of the arguments."""
import hashlib
import json

import pytest

from support import host
from support.names import API_V4, resolve
from support.network import HERE_V4, OTHER_V4, Server, client, is_connected

ANY_ENGINE = pytest.mark.any_engine


def allowed(run, kind, *keys):
    return [tuple(event.get(key) for key in keys)
            for event in run.events.where(kind=kind, verdict="allowed")]


def test_programs_with_their_arguments_and_parents(picket, place):
    policy = place.policy("exec:\n  allow:\n  - sh\n  - /usr/bin/true  # true\n")
    script = "/usr/bin/true 'two words' '' \"$(printf '\\377')\"; /usr/bin/false -x y; exit 0"
    run = picket.shell(script, policy=policy)
    shell, child = run.events.where(kind="exec", verdict="allowed")
    assert (shell["target"], shell["argv"]) == ("/usr/bin/dash", ["sh", "-c", script])
    assert (child["target"], child["argv"], child["ppid"], child["rule"], child["uid"]) == (
        "/usr/bin/true", ["/usr/bin/true", "two words", "", "\\xff"], shell["pid"],
        policy.rule("true"), place.user.uid)
    (denied,) = run.events.denials()
    assert (denied["argv"], denied["ppid"]) == (["/usr/bin/false", "-x", "y"], shell["pid"])
    assert shell["seq"] < child["seq"] < denied["seq"] and "allowed" not in run.err


def test_the_first_change_to_each_path(picket, place):
    old, gone, moded = (place.write(name) for name in ("old", "gone", "moded"))
    place.symlink("alias", ".")
    calls = ["create new", "write new", "write ./alias/new", "write old", "write old", "read moded",
             "mkdir alias/directory", "chmod moded", "chmod alias/moded", "unlink gone",
             "rename new moved", "link old linked", "write /dev/null"]
    run = picket.probe(*calls)
    assert set(run.answers) == {"ok"}
    work = place.work
    assert allowed(run, "file", "op", "target", "to") == [
        ("create", f"{work}/new", None), ("write", str(old), None),
        ("create", f"{work}/directory", None), ("setattr", str(moded), None),
        ("delete", str(gone), None), ("rename", f"{work}/new", f"{work}/moved"),
        ("link", str(old), f"{work}/linked")]
    assert set(allowed(run, "file", "exe", "count")) == {(str(host.probe()), 1)}


def test_reads_and_their_narrowing(picket, place):
    watched, other = place.write("src/a"), place.write("b")
    run = picket.probe(f"read {watched}", "read src/../src/a", f"read {other}", "write src/a",
                       "write b", policy="audit: {allowed: [read, write], paths: [src]}")
    assert allowed(run, "file", "op", "target") == [("read", str(watched)), ("write", str(watched))]
    assert not allowed(run, "exec")


@ANY_ENGINE
def test_nothing_but_denials_if_the_policy_says_so(picket, place):
    run = picket.probe("create new", f"read {place.secret()}", policy="audit: {allowed: []}")
    assert not run.events.where(verdict="allowed") and run.events.denials().total() == 1


def test_connections_and_lookups(picket, place, names):
    Server(place, "stream", f"{API_V4}:80")
    policy = place.policy("network:\n  allow: [api.test:80]  # name")
    run = resolve(picket, {"api.test:80": "ok"}, "resolve-musl", policy=policy)
    assert set(allowed(run, "dns", "target", "rule")) == {("api.test", policy.rule("name"))}
    assert (f"{API_V4}:80", "api.test", policy.rule("name")) in allowed(
        run, "net", "target", "name", "rule")

    path = place.outside / "service.sock"
    for address in (f"{OTHER_V4}:80", f"unix:{path}"):
        Server(place, "stream", address)
    policy = place.policy(f"""
        network:
          allow:
          - {OTHER_V4}  # address
          - unix:{path}  # socket
          listen: 8000  # port
    """)
    sandbox = picket.start(policy=policy)
    sandbox.expect({f"connect {OTHER_V4}:80": "ok", f"send_often 50 {OTHER_V4}:9": "0",
                    f"connect unix:{path}": "ok", "listen 0.0.0.0:8000": "ok"})
    assert is_connected(client(place, "stream", f"{HERE_V4}:8000", remote=True), wait=True)
    run = sandbox.finish()
    assert set(allowed(run, "net", "op", "target", "rule")) == {
        ("connect", f"{OTHER_V4}:80", policy.rule("address")),
        ("send", f"{OTHER_V4}:9", policy.rule("address")),
        ("connect", f"unix:{path}", policy.rule("socket")),
        ("listen", f"{HERE_V4}:8000", policy.rule("port"))}
    assert run.events.where(op="send").total() == 50


def test_secrets_are_masked_in_every_argv(picket, place, installation):
    value, token = "made-up passed value", "ghp_" + "a1" * 18
    run = picket.shell(
        f'/usr/bin/true "x$KEY" {token}; /usr/bin/false "$KEY"; /usr/bin/true {"x" * 4070}"$KEY"',
        env={"KEY": value}, policy="environment: {pass: KEY}\nexec: {deny: /usr/bin/false}")
    _, first, denied, long = (event["argv"] for event in run.events.where(kind="exec"))
    assert (first[1:], denied[1:], long[1][-5:]) == (["x***", "***"], ["***"], "xx***")
    assert run.events.where(detail="argv is cut short")
    stored = b"".join(path.read_bytes() for path in installation.root.glob("audit/*.jsonl"))
    for secret in ("made-up pa", token):
        assert secret not in json.dumps(run.events) and secret.encode() not in stored


@ANY_ENGINE
def test_a_secret_that_the_policy_sets_is_masked(picket):
    run = picket.shell('/usr/bin/true "$DB_PASSWORD" "$COLOUR"', env={"MINE": "made-up"},
                       policy='environment: {set: {DB_PASSWORD: "${env:MINE}", COLOUR: green}}')
    assert run.events.where(kind="exec")[-1]["argv"][1:] == ["***", "green"]


@ANY_ENGINE
def test_expected_denials_stay_off_the_terminal(picket, place):
    env, secret = place.write(place.outside / ".env"), place.secret()
    policy = f'audit: {{quiet: ["**/.env", "{OTHER_V4}:81", "true"]}}\nexec: {{deny: "true"}}'
    calls = [f"read {env}", f"connect {OTHER_V4}:81", "exec /usr/bin/true"]
    run = picket.probe(*calls, f"read {secret}", f"connect {OTHER_V4}:82", policy=policy)
    assert run.events.denials().total() == 5 and "2 attempts were denied" in run.err
    assert not any(word in run.err for word in (".env", ":81", "/true"))
    run = picket.run(host.probe(), *calls[0].split(), policy=policy, options=["--fail-on-denial"])
    assert (run.status, run.err) == (123, "")


@ANY_ENGINE
def test_the_policys_text_is_kept_by_its_hash(picket, place, installation):
    policy = place.policy("name: kept  # with its comments\n")
    digest = picket.run("true", policy=policy).events[0]["policy_sha256"]
    assert digest == hashlib.sha256(policy.path.read_bytes()).hexdigest()
    kept = installation.root / "audit/policies" / f"{digest}.yaml"
    assert kept.read_bytes() == policy.path.read_bytes()
