"""A guest is what the suites take it for, and none of its failures passes for success."""
import subprocess
from pathlib import Path

import pytest

RUN = Path(__file__).parent / "run"

LOOK_AROUND = """
    cat here /sys/kernel/security/lsm; echo
    uname -r
    ls /sys/class/net
    touch here 2>/dev/null || echo read-only
    unshare --user true && echo not-chrooted
    touch /etc/new /var/tmp/new && modprobe unix_diag && echo result >"$GUEST_OUT/result"
    echo "$1" >/dev/stderr
    sleep 1000 &
    exit 7
"""


def guest(*arguments, cwd=None):
    return subprocess.run([RUN, *arguments], cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_command_runs(tmp_path, kernel):
    (tmp_path / "here").write_text("seen\n")
    result = guest("--kernel", kernel, "--out", "out", "--", "sh", "-c", LOOK_AROUND, "sh",
                   "one 'odd' $word", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (7, "one 'odd' $word\n")
    seen, modules, release, *rest = result.stdout.splitlines()
    assert seen == "seen"
    assert {"bpf", "landlock"} <= set(modules.split(","))
    assert release.startswith(f"{kernel}.")
    assert rest == ["lo", "read-only", "not-chrooted"]
    assert (tmp_path / "out/result").read_text() == "result\n"


def test_panic_fails_with_the_console():
    result = guest("--", "sh", "-c", "echo c >/proc/sysrq-trigger")
    assert result.returncode == 125
    assert "Kernel panic" in result.stderr


def test_hang_fails():
    result = guest("--timeout", "1", "--", "sleep", "1000")
    assert result.returncode == 124
    assert "still running" in result.stderr
