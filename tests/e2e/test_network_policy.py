"""What Picket says about names and sockets: `explain`, bad entries, and the line to paste."""
import re

import pytest

from support import host
from support.names import OTHER, resolve
from support.network import LINK_LOCAL, Server
from support.picket import offline

POLICY = """
    network:
      allow:
        - api.test:443  # api
        - "*.wild.test"  # wild
        - localhost:5432  # database
        - unix:$outside/app.sock  # app
        - unix:$outside/both.sock
      deny:
        - secret.wild.test  # secret
        - a.wild.test:25  # mail
        - unix:$outside/both.sock  # both
"""


@pytest.mark.parametrize("target, verdict, tag", [
    ("api.test:443", "allow", "api"),
    ("API.Test.:443", "allow", "api"),
    ("api.test:80", "deny", None),
    ("api.test", "allow", "api"),
    ("other.test", "deny", None),
    ("a.b.wild.test:80", "allow", "wild"),
    ("wild.test:80", "deny", None),
    ("secret.wild.test", "deny", "secret"),
    ("a.wild.test:25", "deny", "mail"),
    ("a.wild.test", "allow", "wild"),
    ("localhost:5432", "allow", "database"),
    ("127.0.0.1:5432", "allow", "database"),
    ("unix:{}/app.sock", "allow", "app"),
    ("unix:{}/link", "allow", "app"),
    ("unix:{}/both.sock", "deny", "both"),
    ("unix:{}/other.sock", "deny", None),
])
def test_explain(place, names, target, verdict, tag):
    for name in ("app", "both", "other"):
        Server(place, "stream", f"unix:{place.outside}/{name}.sock")
    place.symlink(place.outside / "link", "app.sock")
    policy = place.policy(POLICY)
    done = offline(place, "policy", "explain", "-p", policy.path, "connect",
                   target.format(place.outside))
    assert done.stdout.split()[:2] == [verdict, policy.rule(tag) if tag else "default"], done
    assert done.returncode == {"allow": 0, "deny": 1}[verdict]
    assert names.first.arrivals() == set()


@pytest.mark.any_engine
@pytest.mark.parametrize("entry, words", [
    ("https://api.test/v1", ["URL", "api.test:443"]),
    ("api.*.test", ["wildcard", '"*.']),
    ("*wild.test", ["wildcard", '"*.']),
    ("198.51.100.0/33", ["CIDR", "10.1.0.0/16"]),
    ("198.51.100.7/24", ["198.51.100.0/24"]),
    ("api.test:https", ["port", "443"]),
    ("api.test:90-80", ["80-90"]),
    ("/app.sock", ["unix:/app.sock"]),
    ("unix:@name", ["abstract"]),
    ("unix:$outside", ["directory"]),
])
def test_a_bad_entry(picket, place, entry, words):
    policy = place.policy(f'network:\n  allow: ["{entry}"]  # bad')
    picket.assert_never_starts(f"{policy.rule('bad')}:", *words, policy=policy)
    checked = offline(place, "policy", "check", policy.path)
    assert checked.returncode == 1
    assert checked.stderr.startswith(f"{policy.rule('bad')}:11:")


def pasted(place, before, run):
    (line,) = re.findall(r"to allow: (.*)", run.err)
    return place.policy(f"extends: {before.path}\n{line}\n", place.root / "pasted.yaml")


@pytest.mark.any_engine
@pytest.mark.parametrize("allowed", ["[]", "other.test:443"], ids=["name", "port"])
def test_the_summarys_line_allows_a_name(picket, place, names, allowed):
    Server(place, "stream", f"{OTHER}:80")
    before = place.policy(f"network: {{allow: {allowed}}}")
    refused = picket.run(host.programs() / "resolve", "other.test:80", policy=before)
    assert refused.answers != ["ok"]
    after = pasted(place, before, refused)
    assert "other.test" in after.lines[-1]
    resolve(picket, {"other.test:80": "ok", "api.test": "unknown"}, policy=after)


@pytest.mark.any_engine
def test_the_summarys_line_allows_a_special_address(picket, place, names):
    Server(place, "stream", f"{LINK_LOCAL}:80")
    before = place.policy("network: {allow: link.test}")
    refused = picket.run(host.programs() / "resolve", "link.test:80", policy=before)
    assert refused.answers != ["ok"]
    resolve(picket, {"link.test:80": "ok"}, policy=pasted(place, before, refused))


@pytest.mark.engine("lsm")
def test_the_summarys_line_allows_a_socket(picket, place):
    call = f"connect unix:{place.outside}/a[1]*.sock"
    Server(place, "stream", call.split()[1])
    before = place.policy("name: before")
    refused = picket.expect({call: "EACCES"}, policy=before)
    picket.expect({call: "ok"}, policy=pasted(place, before, refused)).assert_clean()
