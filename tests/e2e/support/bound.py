"""An installation whose host policies a test can change."""
import json
import signal

from . import host
from .events import Events
from .installation import Installation
from .place import Policy
from .waiting import wait_for


class BoundInstallation(Installation):
    def bind(self, *texts, **values):
        """Puts host policies named host, second and third in force, and returns the first."""
        values.update(programs=host.programs(), probe=host.probe())
        paths = [self.write(f"{name}.yaml", text, **values)
                 for name, text in zip(("host", "second", "third"), texts)]
        self.reconfigure(f"host_policy: {json.dumps([str(path) for path in paths])}")
        return Policy(paths[0], paths[0].read_text()) if paths else None

    def reconfigure(self, text):
        self.configure(text)
        if not self.is_listening():
            self.start()
            return
        before = self.log().count(" reloaded ")
        refused = self.log().count("keeping the last good")
        self.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: self.log().count(" reloaded ") > before
                 or self.log().count("keeping the last good") > refused, "picketd's answer")
        assert self.log().count(" reloaded ") > before, self.log()

    def events(self):
        return Events(event for path in sorted(self.root.glob("audit/*.jsonl"))
                      for event in Events.read(path))

    def await_event(self, sandbox, op, count=1):
        """The sandbox's `count`th lifecycle event of that kind."""
        return wait_for(lambda: self.events().where(sandbox=sandbox, op=op)[count - 1:],
                        f"the event {op}")[0]
