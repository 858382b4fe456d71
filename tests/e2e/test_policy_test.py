"""`picket policy test`, run by an ordinary user with no supervisor."""
import json

import pytest

from support.picket import offline

pytestmark = pytest.mark.host_only

RULES = """
    filesystem:
      read_write: [$WORKSPACE]  # work
      blocked: ["**/.env"]  # env
    exec: {deny: cat}
    network: {allow: ["*.example.com:443", unix:app.sock], listen: 3000}
"""


def run(place, policy, *flags, **popen):
    return offline(place, "policy", "test", *flags, policy.path, **popen)


def test_every_operation_and_spelling(place):
    policy = place.policy(RULES + r"""
    tests:
      - {op: read, target: ~/.ssh/id_ed25519, expect: deny}
      - {expect: allow, target: [src/main.c, $WORKSPACE/a, "${env:SUB}/b", 'c\*'], op: write}
      - {op: read, target: [.env, alias, "~"], expect: deny}
      - {op: exec, target: [sh, ./cat2], expect: allow}
      - {op: exec, target: [cat, ./cat], expect: deny}
      - {op: connect, target: [API.example.com:443, unix:app.sock], expect: allow}
      - {op: connect, target: [example.com:443, 192.0.2.1:443, "unix:~/app.sock"], expect: deny}
      - {op: listen, target: 3000, expect: allow}
      - {op: listen, target: 3001, expect: deny}
      - {op: map, target: lib.so, expect: allow}
      - {op: symlink, target: ., expect: deny}
    """)
    place.symlink("alias", place.write("sub/.env"))
    # Relative targets start at the workspace, wherever the command is given.
    done = run(place, policy, "--workspace", place.work, cwd=place.outside, env={"SUB": "sub"})
    assert (done.returncode, done.stdout) == (0, f"{policy.path}: 21 passed, 0 failed\n"), done


def test_a_failure_names_the_test_and_the_rule(place):
    policy = place.policy(RULES + """
    tests:
      - {op: read, target: .env, expect: allow}  # first
      - {op: read, target: README, expect: allow}
      - {op: read, target: /etc/passwd, expect: deny}  # second
    """)
    done = run(place, policy)
    first, second, summary = done.stdout.splitlines()
    assert first == (f"{policy.rule('first')}: read .env: expected allow, got deny "
                     f"{policy.rule('env')} (filesystem.blocked: **/.env) for {place.work}/.env")
    assert second.startswith(f"{policy.rule('second')}: read /etc/passwd: expected deny, got "
                             "allow preset:base:")
    assert (done.returncode, summary) == (1, f"{policy.path}: 1 passed, 2 failed")

    done = run(place, policy, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["passed"], report["failed"]) == (1, 1, 2)
    assert report["tests"][0] == {
        "test": policy.rule("first"), "op": "read", "target": ".env", "expect": "allow",
        "outcome": "failed", "verdict": "deny", "judged": f"{place.work}/.env",
        "rule": policy.rule("env"), "key": "filesystem.blocked", "written": "**/.env"}


def test_an_extended_files_tests_judge_the_whole_policy(place):
    team = place.policy("tests: {op: read, target: ~/.ssh/id, expect: deny}  # keys",
                        place.root / "team.yaml")
    policy = place.policy("""
        extends: $root/team.yaml
        filesystem: {read_only: "~"}  # home
    """)
    assert run(place, team).returncode == 0
    done = run(place, policy)
    assert done.returncode == 1
    assert done.stdout.startswith(f"{team.rule('keys')}: ") and policy.rule("home") in done.stdout


@pytest.mark.parametrize("tests, complaint", [
    ("", "has no tests"),
    ("[]", "has no tests"),
    ("[read .env]", ":1:9: a test is a map"),
    ("[{op: read, target: a}]", ":1:9: this test has no expect"),
    ("[{op: read, target: [], expect: deny}]", "this test has no target"),
    ("[{op: read, path: a, expect: deny}]", "did you mean 'target'?"),
    ("[{op: reed, target: a, expect: deny}]", "'read'"),
    ("[{op: read, target: a, expect: denied}]", "cannot be 'denied'"),
    ("[{op: read, target: ~, expect: deny}]", "a bare ~"),
    ("[{op: read, target: '*.pem', expect: deny}]", "has a wildcard"),
    ("[{op: exec, target: 'py*', expect: deny}]", "has a wildcard"),
    ("[{op: read, target: $UNKNOWN/a, expect: deny}]", "unknown variable"),
    ("[{op: connect, target: 'https://example.com', expect: deny}]", "not a URL"),
    ("[{op: connect, target: 10.0.0.0/8, expect: deny}]", "not one destination"),
    ("[{op: listen, target: 1-9, expect: deny}]", "not one port"),
    ("[{op: exec, target: not-installed, expect: deny}]", "not on the sandbox's PATH"),
])
def test_what_cannot_be_judged_is_no_pass(place, tests, complaint):
    done = run(place, place.policy(f"tests: {tests}"))
    assert done.returncode == 2 and complaint in done.stdout + done.stderr, done


def test_an_audited_policy_gets_the_verdicts_of_enforce_mode(place):
    policy = place.policy(RULES + """
    mode: audit
    tests:
      - {op: read, target: .env, expect: deny}
      - {op: connect, target: [example.org:443, 192.0.2.1:443], expect: deny}
    """)
    for status, *arguments in [(0, "test", policy.path), (0, "check", policy.path),
                               (1, "explain", "-p", policy.path, "read", ".env")]:
        done = offline(place, "policy", *arguments)
        assert done.returncode == status and "only audits" in done.stdout + done.stderr, done


def test_an_empty_list_of_programs_gets_a_caveat(place):
    tests = "\ntests: [{op: exec, target: id, expect: deny}]"
    empty, named = (run(place, place.policy(f"exec: {{allow: [{names}]}}" + tests))
                    for names in ("", "sh"))
    assert (empty.returncode, named.returncode, named.stderr) == (0, 0, "")
    assert "whichever command is given to `picket run` may run too" in empty.stderr
