"""`picket policy diff` as a command. tests/unit/policy/diff_test.c checks the comparison."""
import json

import pytest

from support.picket import offline

pytestmark = pytest.mark.host_only


def diff(place, old, new, *flags):
    return offline(place, "policy", "diff", *flags, place.write("old.yaml", old).name,
                   place.write("new.yaml", new).name)


def test_an_opening_names_both_rules_and_is_real(picket, place):
    old = 'filesystem:\n  read_write: .\n  blocked: "**/.env*"\naccept_weaker: all\n'
    new = old.replace('"**/.env*"', '{path: "**/.env*", except: "**/.env.example"}')
    example = place.write(".env.example")
    done = diff(place, old, new)
    assert (done.returncode, done.stdout) == (1, f"""\
Opens:
  read, write, exec {example}
    old: old.yaml:3 (filesystem.blocked: **/.env*)
    new: new.yaml:2 (filesystem.read_write: .)
new.yaml: opens 1, closes nothing
""")
    picket.expect({f"read {example}": "EACCES"}, policy=old)
    picket.expect({f"read {example}": "ok"}, policy=new)


def test_closing_is_no_failure(place):
    done = diff(place, "network: {allow: [a.test:443, b.test:443]}", "network: {allow: a.test:443}",
                "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["opens"], report["may_open"]) == (0, [], [])
    assert report["closes"] == [{
        "area": "network", "what": "connect", "example": "b.test:443", "remark": None,
        "old": {"rule": "old.yaml:1", "key": "network.allow", "written": "b.test:443"},
        "new": {"rule": "default", "key": None, "written": None}}]


def test_what_cannot_be_ruled_out_counts_as_an_opening(place):
    done = diff(place, "isolation: {image: a}", "isolation: {image: b}")
    assert done.returncode == 1 and done.stdout.startswith("May open:\n  isolation.image")


def test_nothing_is_said_of_paths_beneath_a_program(place):
    rules = 'exec: {allow: [sh, cat%s]}\nfilesystem: {read_write: ., blocked: [%s]}'
    done = diff(place, rules % ("", '"**/*.pem"'), rules % (", env", ""), "--json")
    report = json.loads(done.stdout)
    assert [(each["what"], each["example"]) for each in report["opens"]] == [
        ("exec", "/usr/bin/env"), ("read, write", f"{place.work}/example.pem")]


def test_a_private_directory_that_becomes_the_hosts(place):
    done = diff(place, "", "filesystem: {read_write: [., /tmp]}")
    assert done.returncode == 1 and "the host's own, and not a private stand-in" in done.stdout


def test_a_socket(place):
    done = diff(place, "", "network: {allow: unix:app.sock}")
    assert done.returncode == 1 and f"  connect unix:{place.work}/app.sock\n" in done.stdout


def test_names_stay_text(place):
    done = diff(place, "", r'filesystem: {read_write: [., "/srv/a\\\ec"]}')
    assert done.returncode == 1 and "\x1b" not in done.stdout + done.stderr


def test_a_bad_file_is_no_verdict(place):
    done = diff(place, "", "filesystem: {reed_only: a}")
    assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("new.yaml:1:14: ")
