"""Standard streams, signals and exit statuses behave as they do without Picket."""
import os
import signal

import pytest

from support import host
from support.waiting import DEADLINE_S

ANY_ENGINE = pytest.mark.any_engine


@ANY_ENGINE
@pytest.mark.parametrize("script, status, reason", [
    ("exit 0", 0, "exited"), ("exit 42", 42, "exited"), ("exit 255", 255, "exited"),
    ("kill -TERM $$", 143, "signaled"), ("kill -KILL $$", 137, "signaled")])
def test_exit_status(picket, script, status, reason):
    """A death by signal must never read as success."""
    run = picket.shell(script)
    end = run.events.lifecycle("end")
    assert (run.status, end["status"], end["reason"]) == (status, status, reason)


@ANY_ENGINE
def test_a_missing_command_is_127(picket):
    run = picket.run("no-such-program")
    assert (run.status, run.events.lifecycle("end")["reason"]) == (127, "not-found")
    assert "no-such-program" in run.err


@ANY_ENGINE
def test_a_file_that_is_no_program_is_126(picket, place):
    run = picket.run(place.write("text"))
    assert (run.status, run.events.lifecycle("end")["reason"]) == (126, "not-executable")
    assert not run.events.denials()


def test_a_denied_command_is_126(picket, place):
    policy = place.policy("exec: {deny: [/usr/bin/true]}  # rule")
    run = picket.run("/usr/bin/true", policy=policy)
    assert run.status == 126
    run.events.assert_denial({"target": "/usr/bin/true"}, 1, kind="exec", rule=policy.rule("rule"))


@ANY_ENGINE
@pytest.mark.parametrize("script, status", [
    ("cat ~/.ssh/id_ed25519; true", 123), ("cat ~/.ssh/id_ed25519; exit 7", 7), ("true", 0)])
def test_fail_on_denial(picket, place, script, status):
    place.secret()
    assert picket.shell(script, options=["--fail-on-denial"]).status == status


@ANY_ENGINE
def test_the_streams_are_the_commands_own(picket):
    data = os.fsdecode(bytes(byte for byte in range(256) if byte != ord("\r"))) * 1024
    run = picket.shell("cat; echo complaint >&2", input=data)
    assert (run.status, run.err, run.out == data) == (0, "complaint\n", True)


@ANY_ENGINE
def test_picket_reads_none_of_stdin(picket, place):
    argv, _ = picket.command_line(["true"])
    assert place.run("sh", "-c", '"$@"; cat', "sh", *argv, input="left\n").stdout == "left\n"


@ANY_ENGINE
def test_a_closed_pipe_ends_the_command(picket):
    sandbox = picket.start("yes")
    assert sandbox.line() == "y"
    sandbox.process.stdout.close()
    assert sandbox.process.wait(DEADLINE_S) == 128 + signal.SIGPIPE


@ANY_ENGINE
def test_arguments_directory_and_umask_arrive_unchanged(picket, place):
    arguments = ["", "two words", "--quiet", "$HOME", os.fsdecode(b"\xff")]
    run = picket.run("sh", "-c", 'pwd; umask; printf "%s\\n" "$@"', "sh", *arguments,
                     cwd=place.mkdir("sub"), umask=0o027, options=["--workspace", place.work])
    assert run.answers == [f"{place.work}/sub", "0027", *arguments]


@pytest.mark.users("root")
def test_a_piped_stdout_can_be_reopened(picket):
    run = picket.shell("cat /dev/stdin >/dev/stdout; echo err >/dev/stderr", input="out\n")
    run.assert_clean()
    assert (run.out, run.err) == ("out\n", "err\n")


def test_streams_that_are_ungranted_files_can_be_reopened(picket, place):
    source, sink = place.write(place.outside / "in", "text\n"), place.write(place.outside / "out")
    with source.open() as stdin, sink.open("w") as stdout:
        picket.shell("cat /dev/stdin >/dev/stdout", stdin=stdin, stdout=stdout).assert_clean()
    assert sink.read_text() == "text\n"


def test_stdin_cannot_be_reopened_for_writing(picket, place):
    with place.secret().open() as stdin:
        assert place.unconfined("write /dev/stdin", stdin=stdin) == ["ok"]
        calls = ["write /dev/stdin"]
        if picket.engine == "lsm" or host.landlock_abi() >= 3:
            calls.append("truncate /dev/stdin")
        picket.expect(dict.fromkeys(calls, "EACCES"), stdin=stdin)


@ANY_ENGINE
def test_signals_reach_the_command(picket):
    """The signal is the command's, and must not end picket in its place."""
    names = ["INT", "TERM", "HUP", "QUIT", "USR1", "USR2"]
    traps = "".join(f"trap 'echo {name}' {name}; " for name in names)
    sandbox = picket.start("sh", "-c", traps + "echo ready; until read -r _; do :; done; exit 9")
    assert sandbox.line() == "ready"
    for name in names:
        sandbox.process.send_signal(signal.Signals[f"SIG{name}"])
        assert sandbox.line() == name
    sandbox.process.stdin.write("done\n")
    assert sandbox.finish().status == 9


@ANY_ENGINE
def test_ignored_and_blocked_signals_are_inherited(picket, place):
    def change_signals():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    def masks(status):
        """Without signals 32 and 33, which glibc keeps for itself and lets no program set."""
        return [int(word, 16) & ~(3 << 31) for word in status.split()[1::2]]

    command = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    blocked, ignored = masks(place.run(*command, preexec_fn=change_signals).stdout)
    assert masks(picket.run(*command, preexec_fn=change_signals).out) == [blocked, ignored]
