"""The metrics agree with the log, and Prometheus's own tool finds no fault with them."""
import json
import os
import signal
import socket
import subprocess
import time

import pytest

from support import host
from support.collectors import Otlp, Reply, Webhook, free_port
from support.exporting import HOSTILE, bed_fixture  # noqa: F401
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.host_only]

IDLE_S = 30


def series(text):
    return [line.rpartition(" ")[0] for line in text.splitlines()]


def test_the_metrics_agree_with_the_log(bed):
    host.require("promtool")
    bed.start(bed.entry(bed.enter_context(Webhook())))
    bed.wait_for_metric("sandboxes", 0)
    before = bed.scrape()
    sandbox = bed.picket.start()
    bed.wait_for_metric("sandboxes", 1)
    sandbox.finish()
    bed.deny(*HOSTILE, "again", "again")
    bed.wait_for_metric("events_total", bed.logged().denials().where(kind="file").total(),
                        kind="file", verdict="denied")
    bed.reload()
    bed.wait_for_metric("sandboxes", 0)
    wait_for(lambda: bed.metric("exporter_sent_total") == len(bed.logged()), "all to be sent")
    assert bed.metric("events_total", verdict="denied") == bed.logged().denials().total()
    assert series(bed.scrape()) == series(before)
    checked = subprocess.run(["promtool", "check", "metrics"], input=bed.scrape(), text=True,
                             capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_a_taken_port_stops_nothing_and_the_address_can_change(bed):
    with socket.create_server(("127.0.0.1", bed.metrics_port)):
        bed.start()
        bed.wait_until_said("metrics failed, and will try again: cannot listen at 127.0.0.1:")
        bed.deny("a")
    bed.wait_for_metric("events_total", bed.logged().denials().total(), verdict="denied")

    old_port, bed.metrics_port = bed.metrics_port, free_port()
    bed.configure()
    bed.reload()
    bed.wait_for_metric("sandboxes", 0)
    with socket.create_connection(("127.0.0.1", bed.metrics_port)) as idle:
        idle.sendall(b"GET /metr")
        assert bed.scrape()
    bed.metrics_port = old_port
    assert not bed.scrape()


def test_an_exporter_is_down_while_its_events_are_rejected(bed):
    collector = bed.enter_context(Otlp())
    collector.rule = lambda *_: Reply(500)
    bed.start(bed.entry(collector))
    bed.wait_for_metric("exporter_up", 1)
    bed.deny("a")
    wait_for(lambda: bed.metric("exporter_dropped_total", reason="rejected"), "a drop")
    assert (bed.metric("exporter_up"), bed.metric("exporter_failures_total")) == (0, 0)
    collector.rule = lambda *_: None
    bed.deny("b")
    bed.wait_for_metric("exporter_up", 1)


@pytest.mark.slow
def test_a_picketd_started_on_demand_stays_for_the_metrics(bed):
    bed.configure()
    bed.deny("a")
    time.sleep(IDLE_S + 3)
    assert bed.metric("sandboxes") == 0
    bed.installation.config_path.unlink()
    os.kill(bed.installation.pid(), signal.SIGHUP)
    wait_for(lambda: not bed.installation.socket.exists(), "picketd to leave")


def log_finding(bed):
    done = bed.picket.place.run(bed.picket.program, "doctor", "--json")
    assert done.returncode == 0
    return next(each for each in json.loads(done.stdout)["findings"] if each["name"] == "log")


def test_a_full_disk_shows_while_it_lasts(bed):
    audit, place = bed.root / "audit", bed.picket.place
    audit.mkdir(0o700)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64k,mode=700", "tmpfs", audit], check=True)
    bed.callback(subprocess.run, ["umount", "--lazy", audit])
    (audit / "filler").write_bytes(bytes(64 * 1024))
    bed.start()
    bed.wait_for_metric("log_up", 1)
    run = bed.picket.expect({f"read {place.write(place.outside / str(n))}": "EACCES"
                             for n in range(20)})
    lost = run.events.where(seq=0).total()
    assert lost >= 20
    bed.wait_for_metric("log_unwritten_events", lost)
    assert (bed.metric("log_up"), bed.metric("events_lost_total")) == (0, 0)
    finding = log_finding(bed)
    assert not finding["works"] and "No space left" in finding["detail"] and finding["remedy"]

    (audit / "filler").unlink()
    bed.wait_for_metric("events_lost_total", lost, reason="log-write")
    assert (bed.metric("log_up"), bed.metric("log_unwritten_events")) == (1, 0)
    assert log_finding(bed)["works"]
