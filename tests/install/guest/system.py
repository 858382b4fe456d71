"""The guest's own Picket, in its usual places, and a sandbox that stays while it is changed."""
import json
import os
import socket
import subprocess
from pathlib import Path

from support import host
from support.events import Events
from support.network import OTHER_V4
from support.picket import Picket
from support.waiting import wait_for
from units import show

STAGE = Path(os.environ.get("PICKET_STAGE", ""))
UNIT = "picketd.service"
LOG = Path("/run/picketd-stderr")
CONFIG = Path("/etc/picket/config.yaml")
OPEN, CLOSED = f"{OTHER_V4}:80", f"{OTHER_V4}:81"
SLOW_S = 600


def run(*argv, status=0):
    done = subprocess.run(argv, capture_output=True, text=True, timeout=SLOW_S)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def dpkg(*arguments):
    return run("dpkg", *arguments)


def is_active():
    return show(UNIT, "ActiveState") == "active"


def main_pid():
    return int(show(UNIT, "MainPID"))


def lock_holder():
    return int(Path("/run/picket/picketd.pid").read_text())


def is_listening():
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex("/run/picket/picketd.sock") == 0


class Installed(Picket):
    """`picket` from PATH, with no PICKET_ROOT."""

    def __init__(self, place, engine="lsm"):
        self.place, self.engine, self.program = place, engine, "picket"
        place.environment["PATH"] = f"/usr/local/bin:{host.PATH}"

    def command(self, *arguments):
        done = self.place.run("picket", *arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def logged(self, *filters):
        return Events(map(json.loads, self.command("events", "--json", *filters).splitlines()))


class Job:
    """A policy that allows one file and one port, and refuses another of each."""

    def __init__(self, place, engine="lsm"):
        self.picket, self.place = Installed(place, engine), place
        self.secret, note = place.secret(), place.write("note")
        self.policy = place.policy(f"""
            filesystem:
              read_only: [{place.work}, {place.home}]
              blocked: [{self.secret.parent}]  # blocked
            network: {{allow: [{OPEN}]}}
        """)
        self.answers = {f"read {self.secret}": "EACCES", f"read {note}": "ok",
                        f"connect {CLOSED}": "EPERM", f"connect {OPEN}": "ok"}
        place.assert_works_unconfined(*self.answers)
        self.tries = 0

    def assert_denials(self, events, count):
        uid = self.place.user.uid
        events.assert_denial({"op": "read", "target": str(self.secret)}, count, uid=uid,
                             rule=self.policy.rule("blocked"), engine=self.picket.engine)
        events.assert_denial({"op": "connect", "target": CLOSED}, count, uid=uid, rule="default")
        assert events.denials().total() == 2 * count, events.denials().brief()

    def run(self):
        self.assert_denials(self.picket.expect(self.answers, policy=self.policy).events, 1)

    def start(self):
        self.sandbox = self.picket.start(policy=self.policy)
        self.id = self.sandbox.id()
        self.assert_confined()
        return self

    def assert_confined(self):
        self.sandbox.expect(self.answers)
        self.tries += 1

    def finish(self):
        """Every try so far is in the log, whichever picketd was running then."""
        def ended():
            events = self.picket.logged("--sandbox", self.id)
            return events.where(op="end") and events

        assert self.sandbox.finish().status == 0
        self.assert_denials(wait_for(ended, "the sandbox's end"), self.tries)
