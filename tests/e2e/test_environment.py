"""Which variables come in, and the file that tells a workload of its denials."""
import json

import pytest

from support.waiting import wait_for

USUAL = {"SHELL": "/bin/sh", "TERM": "vt100", "COLORTERM": "truecolor", "LC_TIME": "C", "TZ": "UTC"}
SECRETS = {"API_KEY": "made-up-api-key", "GITHUB_USER": "tester", "GITHUB_TOKEN": "made-up-token",
           "SSH_AUTH_SOCK": "/made/up", "LD_LIBRARY_PATH": "/made/up", "TMPDIR": "/made/up"}


def environment(picket, **how):
    run = picket.run("env", env={**USUAL, **SECRETS}, **how)
    return dict(line.split("=", 1) for line in run.answers), run


@pytest.mark.any_engine
def test_only_the_usual_variables_come_in(picket, place):
    """The caller's TMPDIR may name a place that the sandbox lacks."""
    inside, run = environment(picket)
    usual = {**place.environment, **USUAL}
    del usual["PICKET_ROOT"]
    assert {name: inside.pop(name, None) for name in usual} == usual
    assert inside.pop("PICKET_SANDBOX") == run.events.lifecycle("start")["sandbox"]
    assert "PICKET_ROOT" not in inside
    assert not set(SECRETS.values()) & set(inside.values())


@pytest.mark.any_engine
def test_pass_deny_and_set(picket):
    inside, run = environment(picket, policy="""
        environment:
          pass: [API_KEY, "GITHUB_*", UNSET]
          deny: [GITHUB_TOKEN, TZ]
          set: {CI: "1", TERM: dumb}
    """)
    names = ("API_KEY", "GITHUB_USER", "GITHUB_TOKEN", "UNSET", "TZ", "CI", "TERM")
    assert [inside.get(name) for name in names] == [
        "made-up-api-key", "tester", None, None, None, "1", "dumb"]
    assert "made-up-api-key" not in json.dumps(run.events)


@pytest.mark.any_engine
def test_a_passed_secret_is_masked_in_the_arguments(picket):
    run = picket.run("echo", "--key=made-up-api-key", env=SECRETS,
                     policy="environment: {pass: [API_KEY]}")
    assert run.answers == ["--key=made-up-api-key"]
    assert run.events.lifecycle("start")["argv"][0] == "echo"
    assert "made-up-api-key" not in json.dumps(run.events)


def test_a_workload_can_read_its_denials(picket, place):
    secret = place.secret()
    shell = picket.start("sh")
    assert shell.call(f"cat {secret}; echo $?") == "1"
    wait_for(lambda: shell.call(f'grep -cF {secret} "$PICKET_DENIALS"') != "0", "the denial")
    assert shell.call(f'grep -qF {secret} "$PICKET_DENIALS"; echo $?') == "0"


@pytest.mark.users("root", "ordinary")
def test_a_workload_cannot_change_its_denials(picket):
    sandbox = picket.start()
    path = sandbox.call("getenv PICKET_DENIALS")
    assert sandbox.call(f"read {path}") == "ok"
    for call in ("write", "truncate", "unlink", "chmod"):
        assert sandbox.call(f"{call} {path}") in ("EACCES", "EROFS", "EBUSY"), call
