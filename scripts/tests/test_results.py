"""No failure, crash or missing result is lost on the way to the totals."""
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[1]
JUNIT = """<testsuite><testcase/><testcase><skipped/></testcase>
<testcase><failure/></testcase><testcase><error/></testcase></testsuite>"""


def totals(folder):
    result = subprocess.run([SCRIPTS / "sum-results", folder], capture_output=True, text=True)
    return result.returncode, result.stdout.splitlines()[-1]


@pytest.mark.parametrize("files, expected", [
    ({"a.status": "0", "a.tap": "ok 1\nok 2 # SKIP"}, (0, "1 passed, 0 failed, 1 skipped")),
    ({"a.status": "1", "a.xml": JUNIT, "b-6.1.status": "0", "b-6.1.tap": "ok 1"},
     (1, "2 passed, 2 failed, 1 skipped")),
    ({"a.status": "124", "a.tap": "ok 1"}, (1, "1 passed, 1 failed, 0 skipped")),
    ({"a.status": "0", "a.xml": "<testsuite"}, (1, "0 passed, 1 failed, 0 skipped")),
    ({"a.status": "0"}, (1, "0 passed, 1 failed, 0 skipped")),
    ({}, (1, "0 passed, 0 failed, 0 skipped")),
])
def test_totals(tmp_path, files, expected):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert totals(tmp_path) == expected


@pytest.mark.parametrize("body, expected", [
    ("echo ok 1; echo 'not ok 2 # SKIP b'", (0, "1 passed, 0 failed, 1 skipped")),
    ("echo ok 1; echo not ok 2; exit 1", (1, "1 passed, 1 failed, 0 skipped")),
    ("echo ok 1; echo leak; exit 23", (1, "1 passed, 1 failed, 0 skipped")),
    ("true", (1, "0 passed, 1 failed, 0 skipped")),
])
def test_unit_program(tmp_path, body, expected):
    program = tmp_path / "program"
    program.write_text(f"#!/bin/sh\n{body}\n")
    program.chmod(0o755)
    status = subprocess.run([SCRIPTS / "run-unit", tmp_path, program]).returncode
    (tmp_path / "unit.status").write_text(str(status))
    assert status == expected[0]
    assert totals(tmp_path) == expected
