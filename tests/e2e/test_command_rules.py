"""A policy's `rules` judge the command that is given to `run`."""
import pytest

from support import host
from support.containers import Attacher

RULES = r"""
    rules:
      - name: no-touching  # refuses
        condition: {field: code, operator: matches, value: '(?i)\btouch\b'}
        action: deny
        message: Keep your hands off
      - name: seen  # permits
        condition: {field: code, operator: contains, value: mkdir}
        action: audit
    defaults: {action: allow}
"""


@pytest.mark.host_only
def test_a_refused_command_never_starts(picket, place):
    policy, token = place.policy(RULES), "ghp_" + "a1" * 18
    assert picket.run("touch", "first").status == 0 and (place.work / "first").exists()

    run = picket.run("touch", "second", token, policy=policy)
    assert run.status == 126 and not (place.work / "second").exists()
    assert "no-touching" in run.err and "Keep your hands off" in run.err
    [event] = run.events
    assert {key: event[key] for key in ("kind", "op", "verdict", "target", "name", "rule", "reason",
                                        "detail", "argv", "uid")} == {
        "kind": "exec", "op": "command", "verdict": "denied", "target": "touch",
        "name": "no-touching", "rule": policy.rule("refuses"), "reason": "rules",
        "detail": "Keep your hands off", "argv": ["touch", "second", "***"], "uid": place.user.uid}

    run = picket.run("mkdir", "third", policy=policy)
    assert run.status == 0 and (place.work / "third").is_dir()
    assert [(event["verdict"], event["name"], event["rule"])
            for event in run.events.where(op="command")] == [
        ("allowed", "seen", policy.rule("permits"))]


@pytest.mark.host_only
def test_the_default_decides_when_no_rule_matches(picket):
    run = picket.run("echo", "it ran", policy=RULES.replace("action: allow", "action: deny"))
    assert (run.status, run.out) == (126, "")
    assert [(event["verdict"], event.get("name")) for event in run.events] == [("denied", None)]


@pytest.mark.host_only
def test_the_kernels_rules_hold_for_a_permitted_command(picket, place):
    assert picket.run(host.probe(), "read", place.secret(), policy=RULES).answers == ["EACCES"]


@pytest.mark.host_only
def test_attach_says_that_it_has_no_command_to_judge(place, engine, installation, cgroup):
    root = Attacher(place, engine, installation)
    cgroup.probe(place)
    sandbox = root.attach(Attacher.WEAKER + "defaults: {action: deny}", "--cgroup",
                          str(cgroup.path))
    root.detach("--cgroup", str(cgroup.path))
    warnings = root.finish(sandbox).events.lifecycle("start")["warnings"]
    assert any("rules" in warning for warning in warnings)


@pytest.mark.engine("lsm")
def test_audit_mode_lets_it_run(picket, place):
    run = picket.run("touch", "file", policy=RULES, options=["--mode", "audit", "--fail-on-denial"])
    assert run.status == 123 and (place.work / "file").exists()
    assert [event["verdict"] for event in run.events.where(op="command")] == ["would_deny"]
