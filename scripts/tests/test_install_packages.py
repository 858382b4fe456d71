"""Only what is missing is installed, and only when that is allowed. apt and dpkg are mocks."""
import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "install-packages"
MOCKS = {
    "dpkg-query": "echo installed there; echo config-files removed",
    "apt-get": 'echo "apt-get $*"; exit "${APT_STATUS:-0}"',
    "sudo": 'exec "$@"',
}


@pytest.fixture
def install(tmp_path):
    for name, body in MOCKS.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    return lambda *packages, **variables: subprocess.run(
        [SCRIPT, *packages], capture_output=True, text=True,
        env={"PATH": f"{tmp_path}:{os.defpath}", **variables})


def test_silent_when_nothing_is_missing(install):
    result = install("there")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_installs_the_missing_and_says_so(install):
    result = install("there", "removed", "absent", "absent")
    notice, _, command = result.stdout.splitlines()
    assert result.returncode == 0
    assert notice.endswith(": removed absent")
    assert command.endswith("install -y --no-install-recommends removed absent")


def test_failure_is_passed_on(install):
    assert install("absent", APT_STATUS="100").returncode == 100


def test_can_be_turned_off(install):
    result = install("there", "absent", INSTALL_DEPS="no")
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr.endswith(": absent\n")
