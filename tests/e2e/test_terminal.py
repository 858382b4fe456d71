"""On a real terminal: a pty of the command's own, job control, and full-screen programs."""
import pytest

from support import host
from support.events import Events
from support.terminal import Terminal
from support.waiting import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.guest("6.1")]
ANY_ENGINE = pytest.mark.any_engine
VIM = ["vim.tiny", "-u", "NONE", "-i", "NONE", "-n", "-N"]


@pytest.fixture
def terminal(place, picket):
    return Terminal(place)


def test_the_command_has_a_pty_of_its_own(picket, terminal):
    terminal.type("stat -Lc outer=%d /dev/stdin")
    outer = terminal.wait_for(r"^outer=(\d+)")[1]
    events = terminal.run(picket, "sh", "-c", "stat -Lc inner=%d /dev/stdin; echo a >/dev/tty; "
                                              "echo b >/dev/stdout; read -r x; echo got-$x")
    assert terminal.wait_for(r"^inner=(\d+)\na\nb$")[1] != outer
    terminal.type("typed")
    terminal.wait_for("^got-typed")
    assert ("inferred-events" in terminal.screen()) == (picket.engine == "landlock")
    assert terminal.status() == 0
    assert not Events.read(events).denials()


@ANY_ENGINE
def test_ctrl_c(picket, terminal):
    """The signal is the command's, and must not end picket in its place."""
    terminal.run(picket, "sh", "-c", "trap 'echo caught' INT; echo first; read -r _; "
                                     "trap - INT; echo second; exec cat")
    terminal.wait_for("^first")
    terminal.press("C-c")
    terminal.wait_for("caught\nsecond")
    terminal.press("C-c")
    assert terminal.status() == 130


@ANY_ENGINE
def test_ctrl_z_and_fg(picket, terminal):
    terminal.run(picket, "sh", "-c", "echo waiting; read -r x; echo got-$x; exit 5")
    terminal.wait_for("^waiting")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert terminal.status() == 148
    terminal.type("fg")
    terminal.wait_for(r"^sh \.\./go")
    terminal.type("again")
    terminal.wait_for("got-again")
    assert terminal.status() == 5


@ANY_ENGINE
def test_the_size_follows_the_window(picket, terminal):
    terminal.run(picket, "sh", "-c", "trap 'stty size' WINCH; stty size; "
                                     "until read -r _; do :; done")
    terminal.wait_for("^50 200$")
    terminal.tmux("resize-window", "-x", "150", "-y", "40")
    terminal.wait_for("^40 150$")
    terminal.press("Enter")
    assert terminal.status() == 0


@ANY_ENGINE
def test_the_terminal_is_left_as_it_was(picket, terminal):
    terminal.type("echo before=$(stty -g)")
    before = terminal.wait_for(r"^before=(\S+)")[1]
    terminal.run(picket, "sh", "-c", "stty raw -echo; echo changed")
    terminal.wait_for("^changed")
    assert terminal.status() == 0
    terminal.type("echo after=$(stty -g)")
    assert terminal.wait_for(r"^after=(\S+)")[1] == before


@ANY_ENGINE
def test_vim_edits_a_file_and_denials_wait_until_it_ends(picket, place, terminal):
    host.require("vim.tiny")
    secret, file = place.secret(), place.write("file", "first line\n")
    place.symlink("alias", secret)
    events = terminal.run(picket, *VIM, "file")
    terminal.wait_for("^first line")
    terminal.type(":silent! read alias")
    wait_for(lambda: Events.read(events).where(target=str(secret)), "the denial's event")
    terminal.press("osecond line", "Escape")
    terminal.wait_for("^second line")
    assert secret.name not in terminal.screen()
    terminal.type(":wq")
    terminal.wait_for(secret.name)
    assert terminal.status() == 0
    assert file.read_text() == "first line\nsecond line\n"
