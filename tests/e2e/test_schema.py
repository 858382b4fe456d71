"""The JSON Schema takes what the loader takes. A unit test holds it to the loader's keys."""
import json
import re

import jsonschema
import pytest
import yaml

from support import host
from support.picket import offline

pytestmark = pytest.mark.host_only

TEXT = (host.CHECKOUT / "picket.schema.json").read_text()
SCHEMA = json.loads(TEXT)
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)
NONSENSE = "qqqqqqqqqqqq"


def alternatives(node):
    """The node, and each schema that it stands for."""
    yield node
    if "$ref" in node:
        yield from alternatives(SCHEMA["definitions"][node["$ref"].rpartition("/")[2]])
    for part in node.get("allOf", []) + node.get("anyOf", []):
        yield from alternatives(part)


def member(node, key):
    return next((each[key] for each in alternatives(node) if key in each), None)


def examples(node):
    required = member(node, "required") or []
    return member(node, "examples") or (member(node, "enum") or [])[:1] or [
        {key: examples(member(node, "properties")[key])[0] for key in required}]


def keys(node, path=(), wrap=lambda value: value):
    """Each key's name, its schema, and a function that makes a policy with a value for it."""
    siblings = {key: examples(member(node, "properties")[key])[0]
                for key in member(node, "required") or []}
    for key, child in (member(node, "properties") or {}).items():
        def put(value, key=key):
            return wrap({**siblings, key: value})

        yield pytest.param(child, put, id=".".join((*path, key)))
        yield from keys(child, (*path, key), put)


def complaint(place, policy):
    done = offline(place, "policy", "check", place.write("policy.json", json.dumps(policy)))
    return done.stderr if done.returncode else ""


@pytest.mark.parametrize("node, put", keys(SCHEMA))
def test_values(place, node, put):
    for value in examples(node):
        assert (VALIDATOR.is_valid(put(value)), complaint(place, put(value))) == (True, "")

    # Only the loader judges what a text says, so just these shapes must agree both ways.
    one = examples(node)[0]
    one = one[0] if isinstance(one, list) else one
    for value in (None, one, [one], [None], {NONSENSE: {}}, [{NONSENSE: 1}]):
        assert VALIDATOR.is_valid(put(value)) == (not complaint(place, put(value))), value
    for value in ("", NONSENSE, 7, True):
        assert VALIDATOR.is_valid(put(value)) or complaint(place, put(value)), value

    if choices := member(node, "enum"):
        offered = complaint(place, put(NONSENSE)).rpartition("; use ")[2].strip()
        assert sorted(re.split(", | or ", offered)) == sorted(choices)


def test_it_is_printed(place):
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert offline(place, "policy", "schema").stdout == TEXT


def test_the_projects_own_policies_are_valid():
    paths = [*host.CHECKOUT.glob("examples/*.yaml"), *host.CHECKOUT.glob("policy/presets/*.yaml")]
    assert paths
    for path in paths:
        VALIDATOR.validate(yaml.safe_load(path.read_text()))


def test_keys_for_other_readers(place):
    policy = {"$schema": "picket.schema.json", "x-shared": ["a"], "defaults": {"x-why": 1}}
    assert (VALIDATOR.is_valid(policy), complaint(place, policy)) == (True, "")
