"""`picket policy check` and `explain`, run by an ordinary user with no supervisor."""
import pytest

from support.picket import offline

POLICY = """
    filesystem:
      read_write: [$WORKSPACE]  # work
      read_only: [deploy]  # deploy
      blocked: ["**/.env"]  # env
    exec:
      allow: [sh, cat]  # programs
      deny: [cat]  # no-cat
    network:
      allow: [192.0.2.0/24:443]  # net
      deny: [192.0.2.10]  # no-net
"""


@pytest.mark.parametrize("op, target, verdict, tag", [
    ("write", "not/there/yet", "allow", "work"),
    ("read", "deploy/file", "allow", "deploy"),
    ("write", "deploy/file", "deny", "deploy"),
    ("read", "alias", "deny", "env"),
    ("read", "../home/.ssh/id_ed25519", "deny", None),
    ("exec", "sh", "allow", "programs"),
    ("exec", "/usr/bin/cat", "deny", "no-cat"),
    ("exec", "true", "deny", None),
    ("connect", "192.0.2.11:443", "allow", "net"),
    ("connect", "[::ffff:192.0.2.10]:443", "deny", "no-net"),
    ("connect", "192.0.2.11:80", "deny", None),
])
def test_explain(place, op, target, verdict, tag):
    policy = place.policy(POLICY)
    place.symlink("alias", place.write("sub/.env"))
    done = offline(place, "policy", "explain", "-p", policy.path, op, target)
    assert done.stdout.split()[:2] == [verdict, policy.rule(tag) if tag else "default"], done
    assert done.returncode == {"allow": 0, "deny": 1}[verdict]


def test_explain_does_not_call_a_mistake_a_denial(place):
    done = offline(place, "policy", "explain", "-p", place.policy(POLICY).path, "eat", "file")
    assert (done.returncode, done.stdout) == (2, "")
    assert "eat" in done.stderr


def test_check_names_what_landlock_would_weaken(place):
    policy = place.policy(POLICY)
    done = offline(place, "policy", "check", policy.path)
    assert done.returncode == 0, done.stderr
    for word in ("blocked-globs", policy.rule("env"), "inferred-events"):
        assert word in done.stdout


def test_check_notes_rules_that_do_not_do_what_they_seem_to(place):
    place.write("vault/open/file")
    policy = place.policy("""
        isolation: {engine: lsm}
        filesystem:
          read_only:
            - missing  # missing
            - vault/open  # cancelled
            - $outside  # fine
          blocked:
            - vault
            - /etc/passwd  # base
    """)
    done = offline(place, "policy", "check", policy.path)
    assert done.returncode == 0, done.stderr
    noted = [f"{policy.rule(tag)}:" in done.stdout for tag in ("missing", "cancelled", "base")]
    assert noted == [True] * 3, done.stdout
    assert f"{policy.rule('fine')}:" not in done.stdout
