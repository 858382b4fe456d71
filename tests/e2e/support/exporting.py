"""An installation with exporters, and the collectors that they send to."""
import contextlib
import hashlib
import json
import signal
import urllib.request
from pathlib import Path

import pytest

from . import host
from .collectors import free_port, native
from .events import Events
from .picket import Picket
from .waiting import DEADLINE_S, wait_for

TOKEN = "made-up-s3cret"
HOSTILE = ['new\nline', '"]\\', "\x1b[2J\x7f\x9b", "\udcff\udcfe", "é\u2028\U0001f600", "12 <14>1"]


class Bed(contextlib.ExitStack):
    def __init__(self, picket):
        super().__init__()
        self.picket, self.installation = picket, picket.installation
        self.root = self.installation.root
        self.metrics_port = free_port()
        self.installation.write("token", TOKEN + "\n").chmod(0o600)

    def entry(self, collector, **keys):
        token = {"token_file": "token"} if collector.type == "splunk" else {}
        return {"type": collector.type, "name": collector.type, "url": collector.url, **token,
                **keys}

    def configure(self, *exporters, **keys):
        self.installation.config_path.write_text(json.dumps(
            {"exporters": exporters, "metrics": f"127.0.0.1:{self.metrics_port}", **keys},
            default=str))

    def start(self, *exporters, **keys):
        self.configure(*exporters, **keys)
        self.installation.start()

    def reload(self):
        before = self.installation.log().count("reloaded")
        self.installation.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: self.installation.log().count("reloaded") > before, "the reload")

    def wait_until_said(self, words):
        wait_for(lambda: words in self.installation.log(),
                 lambda: f"{words!r} in:\n{self.installation.log()}")

    def deny(self, *names):
        """Has a sandbox be refused a file of each name. Returns the `end` event."""
        place = self.picket.place
        paths = [place.write(place.outside / str(name)) for name in names]
        run = self.picket.run("cat", *paths, options=["--quiet"])
        return run.events.lifecycle("end")

    def lines(self):
        return [line for path in sorted(self.root.glob("audit/*.v1.jsonl"))
                for line in path.read_bytes().split(b"\n")[:-1]]

    def logged(self):
        """The log's events, as an exporter is to send them."""
        return Events({**json.loads(line), "id": hashlib.sha256(line).hexdigest()[:32]}
                      for line in self.lines())

    def wait_for_all(self, records, since=1):
        """Waits until records() has every event that the log has now, unchanged."""
        wanted = {event["id"]: event for event in self.logged() if event["seq"] >= since}
        wait_for(lambda: wanted.keys() <= {event["id"] for event in native(records())},
                 lambda: f"{len(wanted)} events; picketd said:\n{self.installation.log()}")
        assert all(event == wanted.get(event["id"], event) for event in native(records()))

    def processes(self):
        """The exporters' processes, and that of the metrics."""
        pid = self.installation.pid()
        found = []
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            with contextlib.suppress(OSError):
                if Path(f"/proc/{child}/comm").read_text() == "picketd-export\n":
                    found.append(int(child))
        return found

    def scrape(self):
        """The metrics' text, or "" if nothing serves them."""
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                    f"http://127.0.0.1:{self.metrics_port}/metrics", timeout=DEADLINE_S) as reply:
                return reply.read().decode()
        except OSError:
            return ""

    def metric(self, name, **labels):
        """The sum of the series that have these labels, or None."""
        values = [int(line.split()[-1]) for line in self.scrape().splitlines()
                  if line.replace("{", " ").startswith(f"picket_{name} ")
                  and all(f'{key}="{value}"' in line for key, value in labels.items())]
        return sum(values) if values else None

    def wait_for_metric(self, name, value, **labels):
        wait_for(lambda: self.metric(name, **labels) == value,
                 lambda: f"{name} to be {value} in:\n{self.scrape()}")

    def audit_test(self, *options):
        return self.picket.place.run(host.programs() / "picket", "audit", "test", *options)


@pytest.fixture(name="bed")
def bed_fixture(place, engine, own_installation):
    with Bed(Picket(place, engine, own_installation)) as bed:
        yield bed
        own_installation.stop()
        said = own_installation.log() if own_installation.log_path.exists() else ""
        assert TOKEN not in said and TOKEN.encode() not in b"".join(bed.lines())
