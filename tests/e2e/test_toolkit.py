"""`picket policy eval`, held to Python itself, in whose terms the toolkit's rules are defined."""
import json
import operator
import re

import pytest
import yaml

from support.picket import offline

pytestmark = pytest.mark.host_only

OPERATORS = {"eq": operator.eq, "ne": operator.ne, "gt": operator.gt, "lt": operator.lt,
             "gte": operator.ge, "lte": operator.le, "contains": operator.contains,
             "in": lambda found, value: found in value,
             "not_in": lambda found, value: found not in value,
             "matches": lambda found, value: re.search(str(value), str(found))}
# As they are typed in a policy.
VALUES = ["1", "1.0", "'1'", "true", "yes", "010", "0x10", "1_000", "1e3", "1.0e+3", "1:30", "-0.5",
          "9007199254740993", "''", "b", "ab", "é", "[1, b, [1]]", "{b: 1}", "[]"]
FOUND = [None, 0, 1, 1.0, 8, 16, 90, 1000, -0.5, 1e22, 9007199254740992, 9007199254740993, True,
         False, "", "1", "1e3", "b", "B", "abc", "é", "\U0001f600", "a\0b", [], [1], ["b", None],
         {"b": 1}, {"a": [1.5, "it's"]}]
PATTERNS = [r"(?i)^RM\s+-rf", r"a$", r"a\Z", r"(?m)^b$", r"a.b", r"(?s)a.b", r"\bé\w*",
            r"\d{2,}", r"a{,2}b", r"x{", r"[]a]", r"[^\W\d]b", r"[\s\S]b", r"\v", r"\x41|\u00e9",
            r"(?P<q>['\"]).*(?P=q)", r"(?<!no )push(?!ed)", r"(?x) a \ b # c", r"(a)?(?(1)b|c)",
            r"(?i:É)t", r"\101\0", r"^\[1, 'a'\]$", r"(?a)^\w+$", "True"]
TEXTS = ["", "a", "a\n", "a\nb", "a\rb", "a b", "aab", "c", "x{", "]", "rm  -RF /", "été",
         "١٢", "A\0", "\x0b", "'q'", "'q\"", "no push", "git push", "pushed", [1, "a"], True]


def evaluate(place, policy, lines):
    done = offline(place, "policy", "eval", "-p", place.write("rules.yaml", policy),
                   input="".join(f"{line}\n" for line in lines))
    return done, [json.loads(line) for line in done.stdout.splitlines()]


def rule(name, field, test, value, action="deny", more=""):
    return (f"- {{name: '{name}', action: {action}, {more}"
            f"condition: {{field: '{field}', operator: {test}, value: {value}}}}}\n")


def expected(test, found, value, name):
    if test in ("gt", "lt", "gte", "lte") and isinstance(found, list):
        return False, None  # only numbers and text have an order
    try:
        matches = found is not None and OPERATORS[test](found, value)
    except TypeError:
        return False, None
    return (False, name) if matches else (True, None)


def assert_agrees(place, test, values, founds):
    """Each value has a rule of its own, on a field of its own."""
    cases = [(str(index), found) for index in range(len(values)) for found in founds]
    done, answers = evaluate(
        place, "defaults: {action: allow}\nrules:\n" + "".join(
            rule(index, index, test, value) for index, value in enumerate(values)),
        (json.dumps({name: found}) for name, found in cases))
    assert (done.returncode, len(answers)) == (0, len(cases)), done.stderr
    assert [(values[int(name)], found, answer) for (name, found), answer in zip(cases, answers)
            if (answer["allowed"], answer["rule"])
            != expected(test, found, yaml.safe_load(values[int(name)]), name)] == []


@pytest.mark.parametrize("test", [name for name in OPERATORS if name != "matches"])
def test_comparisons(place, test):
    assert_agrees(place, test, VALUES, FOUND)


def test_patterns(place):
    assert_agrees(place, "matches", [json.dumps(each) for each in PATTERNS], TEXTS)


def test_values_are_matched_as_python_prints_them(place):
    assert_agrees(place, "matches", [json.dumps(f"^{re.escape(str(each))}$", ensure_ascii=False)
                                     for each in FOUND if each != "a\0b"], FOUND)


def test_priority_then_order_then_the_default(place):
    _, answers = evaluate(place, "defaults: {action: block}\nrules:\n" + "".join([
        rule("low", "n", "gt", 0), rule("first", "n", "gt", 1, "audit", "priority: 5, "),
        rule("second", "n", "gt", 1, "deny", "priority: 5, "),
        rule("high", "n", "gt", 2, "allow", "priority: '10', message: Fine, ")]),
        (json.dumps({"n": n}) for n in range(4)))
    assert [(each["allowed"], each["action"], each["rule"]) for each in answers] == [
        (False, "block", None), (False, "deny", "low"), (True, "audit", "first"),
        (True, "allow", "high")]
    assert answers[-1]["reason"] == "Fine"


def test_an_extending_file_cannot_lift_a_refusal(place):
    place.write("team.yaml", "rules:\n" + rule("team", "a", "eq", 1))
    done, (answer,) = evaluate(place, "extends: team.yaml\nrules:\n" + rule(
        "mine", "a", "eq", 1, "allow", "priority: 99, "), ['{"a": 1}'])
    assert (answer["allowed"], answer["rule"]) == (False, "team")
    assert "defaults.action" in done.stderr


def test_a_rule_that_hits_a_limit_refuses(place):
    _, answers = evaluate(place, "rules:\n" + rule("slow", "code", "matches", "'^(a+)+$'", "allow"),
                          [json.dumps({"code": text}) for text in ("aaaa", "a" * 60 + "b")])
    assert [(each["allowed"], each["rule"]) for each in answers] == [
        (True, "slow"), (False, "slow")]
    assert "limit" in answers[1]["reason"]


def test_a_bad_line_is_refused_and_the_answers_stay_in_step(place):
    lines = ["{", "[]", "", '{"a": "' + "x" * (1 << 20) + '"}', "[" * 5000, '{"a": 2}\r']
    done, answers = evaluate(place, "rules:\n" + rule("one", "a", "eq", 1), lines)
    assert (done.returncode, [each["allowed"] for each in answers]) == (1, [False] * 5 + [True])
    assert "line 4: the context passes the limit of 1 MiB" in done.stderr


@pytest.mark.parametrize("text, complaint", [
    ("rules:\n" + rule("a", "b", "matches", "'(a'"), ":2:79: invalid regular expression"),
    ("rules:\n" + rule("a", "b", "matches", r"'\p{L}'"), "invalid regular expression"),
    ("rules:\n" + rule("a", "b", "equals", 1), "operator cannot be 'equals'"),
    ("rules: [{name: a, action: deny}]", "this rule has no condition"),
    ("rules: [{dynamic_condition: {}}]", "does not support 'rules.dynamic_condition'"),
    ("sandbox_mounts: []", "does not support 'sandbox_mounts'"),
])
def test_what_cannot_be_honoured_is_refused(place, text, complaint):
    done, answers = evaluate(place, text, ["{}"])
    assert (done.returncode, answers) == (2, []) and complaint in done.stderr


def test_the_toolkits_keys_mean_pickets(place):
    theirs = place.write("theirs.yaml", """
version: "1.0"
metadata: {owner: [a]}
network_allowlist: [a.test]
tool_allowlist: [read_file]
defaults: {action: allow, max_cpu: 0.5, max_memory_mb: 512, timeout_seconds: 90, max_tokens: 9}""")
    ours = place.write("ours.yaml", """
network: {allow: a.test}
tools: {allow: read_file}
resources: {cpu: 500m, memory: 0.5g, timeout: 1m30s}""")
    assert offline(place, "policy", "diff", theirs, ours).stdout.endswith(
        ": opens nothing, closes nothing\n")
    assert "max_tokens is accepted, but not enforced" in offline(place, "policy", "check",
                                                                 theirs).stdout
