"""An interactive bash under tmux, which a test types into and reads."""
import re
import shlex

from . import host
from .waiting import wait_for


class Terminal:
    def __init__(self, place):
        host.require("tmux")
        self.place = place
        self.socket = place.root / "tmux.sock"
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", "200", "-y", "50",
                  "env", "PS1=ready> ", "HISTFILE=", "bash", "--norc", "--noprofile")
        place.callback(self.tmux, "kill-server")
        self.wait_for_prompt()

    def tmux(self, *arguments):
        done = self.place.run("tmux", "-S", self.socket, *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, line):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")

    def run(self, picket, *command, **how):
        """Types a `picket run`, behind a short name so that the screen holds only its output."""
        argv, events = picket.command_line(command, **how)
        script = self.place.write(self.place.root / "go", f"exec {shlex.join(map(str, argv))}\n")
        self.type(f"sh ../{script.name}")
        return events

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def wait_for(self, pattern):
        return wait_for(lambda: re.search(pattern, self.screen(), re.MULTILINE),
                        lambda: f"{pattern!r} on this screen:\n{self.screen()}")

    def wait_for_prompt(self):
        self.wait_for(r"ready> *\n*\Z")

    def status(self):
        """The status of the command that is ending. The screen is cleared afterwards."""
        self.wait_for_prompt()
        self.type("echo status=$?")
        status = int(self.wait_for(r"^status=(\d+)")[1])
        self.type("clear")
        self.wait_for(r"\Aready> *\n*\Z")
        return status
