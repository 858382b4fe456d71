"""A policy as people save or type it means what the clean one does, or the error says why not."""
import json

import pytest
import yaml

from support import host
from support.picket import offline

pytestmark = pytest.mark.host_only

FILES = [*host.CHECKOUT.glob("examples/*.yaml"), host.CHECKOUT / "policy/presets/python.yaml"]
SAVINGS = {
    "a byte order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "UTF-16 LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "JSON": lambda text: json.dumps(yaml.safe_load(text)),
    "tabbed JSON": lambda text: json.dumps(yaml.safe_load(text), indent="\t").replace("/", "\\/"),
    "markers": lambda text: f"%YAML 1.1\n---\n{text}\n...\n",
    "empty documents": lambda text: f"---\n# notes\n---\n{text}\n---\n",
    "trailing spaces": lambda text: text.replace("\n", "  \n").rstrip("\n"),
}


def assert_same(place, clean, variant):
    done = offline(place, "policy", "diff", place.write("clean/p.yaml", clean),
                   place.write("variant/p.yaml", variant))
    assert done.stdout.endswith(": opens nothing, closes nothing\n"), done


@pytest.mark.parametrize("saving", SAVINGS)
def test_ways_to_save(place, saving):
    for path in FILES:
        assert_same(place, path.read_text(), SAVINGS[saving](path.read_text()))


@pytest.mark.parametrize("key, clean, variants", [
    ("filesystem: {read_only: %s}", "/srv/a", ["/srv/a/", "//srv//a", "/srv/./a/**", "[/srv/a,]"]),
    ("filesystem: {blocked: %s}", '"**/.env"', ['"**//.env/"', "'/**/.env'"]),
    ('{"filesystem": {"read_only": %s}}', '"/srv/\U0001f600"', [json.dumps("/srv/\U0001f600")]),
    ("network: {allow: %s}", "api.test:443", ["API.Test:443", "api.test.:443"]),
    ("network: {allow: %s}", "xn--bcher-kva.test",
     ["bücher.test", "BÜCHER.test", "bu\u0308cher。test"]),
    ("network: {allow: %s}", '"*.xn--fa-hia.test:80"', ['"*.faß.test:80"']),
    ("network: {listen: %s}", "3000", ['"3000"', "[3000-3000]"]),
    ("resources: {memory: %s}", "512m", ["512Mi", "0.5g", "512 MB", '"536870912"']),
    ("resources: {pids: %s, cpu: %s}", "2", ['"2"', "'2'"]),
    ("resources: {timeout: %s}", "90", ['"90"', "1.5m", "1m30s"]),
    ("x-a: &a [/srv/a]\nx-b: &b {read_only: *a}\nfilesystem: %s", "{read_only: /srv/a}",
     ["*b", "{<<: *b}", "{read_only: [*a]}"]),
])
def test_ways_to_type(place, key, clean, variants):
    for variant in variants:
        assert_same(place, key.replace("%s", clean), key.replace("%s", variant))


@pytest.mark.parametrize("line, cause, spelling", [
    ("\tread_only: a", "tab", "spaces"),
    ("  read_only: *", "*", '"*"'),
    ("  read_only: *.pem", "*", '"*.pem"'),
    ("  blocked: [*x.{a,b}, c]", "*", '"*x.{a,b}"'),
    ("  private: ~", "null", '"~"'),
    ("  read_only: a\nnetwork: {allow: 'https://api.test/v1'}", "URL", "api.test:443"),
])
def test_what_is_ambiguous(place, line, cause, spelling):
    text = f"filesystem:\n{line}"
    done = offline(place, "policy", "check", place.write("p.yaml", text).name)
    assert done.returncode == 1 and done.stderr.startswith(f"p.yaml:{len(text.splitlines())}:")
    assert cause in done.stderr and spelling in done.stderr


def test_a_no_break_space(place):
    for rest in ("base: true", "# A note\nbase: true"):
        place.write("p.yaml", f"name:\u00a0a\n{rest}")
        done = offline(place, "policy", "check", "p.yaml")
        assert done.stderr.startswith("p.yaml:1:6: invalid YAML: a no-break space")


def test_extends_shows_its_chain(place):
    place.write("top.yaml", "extends: team/a.yaml")
    place.write("team/a.yaml", "\nextends: b.yaml")
    done = offline(place, "policy", "check", "top.yaml")
    assert done.stderr.startswith("team/a.yaml:2:10: top.yaml -> team/a.yaml -> b.yaml: ")
    place.write("team/b.yaml", "extends: a.yaml")
    assert "cycle (top.yaml -> team/a.yaml -> team/b.yaml -> team/a.yaml)" in offline(
        place, "policy", "check", "top.yaml").stderr
    place.write("team/b.yaml", "\n\nfilesystem: {blocked: /srv}")
    assert offline(place, "policy", "explain", "-p", "top.yaml", "read", "/srv").stdout.startswith(
        "deny team/b.yaml:3 ")
