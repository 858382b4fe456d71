"""Each exporter follows the log without privilege, and misses nothing across outages and kills."""
import json
import os
import random
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import host
from support.collectors import STALL, Otlp, Reply, Splunk, Webhook, free_port
from support.events import Events
from support.exporting import HOSTILE, TOKEN, bed_fixture  # noqa: F401
from support.picket import Picket
from support.place import Place
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.guest("6.12")]
host_only = pytest.mark.host_only


def test_events_reach_a_webhook_from_a_process_with_no_privilege(bed):
    webhook = bed.enter_context(Webhook())
    bed.start(bed.entry(webhook))
    bed.deny("secret")
    bed.wait_for_all(webhook.records)
    bed.wait_for_metric("exporter_lag_events", 0)
    assert webhook.events().denials().where(target=str(bed.picket.place.outside / "secret"))

    processes = bed.processes()
    assert len(processes) == 2
    for pid in processes:
        status = host.status_fields(Path(f"/proc/{pid}/status").read_text())
        assert set(status["Uid"].split() + status["Gid"].split()) == {"65534"}
        assert int(status["CapPrm"], 16) == int(status["CapBnd"], 16) == 0
        assert (status["NoNewPrivs"], status["Groups"]) == ("1", "")
    assert "libcurl" not in Path(f"/proc/{bed.installation.pid()}/maps").read_text()
    bed.installation.kill()
    wait_for(lambda: not any(map(host.is_running, processes)), "the exporters to leave")
    bed.installation.start()


@host_only
def test_hostile_names_and_checkpoints_arrive_whole_in_each_format(bed):
    pairs = [(bed.enter_context(kind()), form)
             for kind in (Webhook, Otlp, Splunk) for form in ("picket", "ocsf")]
    bed.start(*(bed.entry(each, format=form, name=f"{each.type}-{form}") for each, form in pairs),
              {"type": "file", "path": "out.jsonl"},
              {"type": "file", "path": "ocsf.jsonl", "format": "ocsf"})
    bed.deny(*HOSTILE)
    bed.installation.stop()
    bed.installation.start()
    assert bed.logged().where(op="checkpoint") and len(bed.logged().denials()) >= len(HOSTILE)
    for collector, form in pairs:
        bed.wait_for_all(collector.records)
        assert all(("class_uid" in record) == (form == "ocsf") for record in collector.records())
    for name in ("out.jsonl", "ocsf.jsonl"):
        bed.wait_for_all(lambda: Events.read(bed.root / name))
        assert (bed.root / name).read_text().replace("\n", "").replace("\u2028", "").isprintable()


@host_only
def test_a_new_exporter_starts_at_the_end_and_an_old_one_where_it_was(bed):
    old, new, whole = (bed.enter_context(Webhook()) for _ in range(3))
    bed.start({"type": "webhook", "url": old.url})
    bed.deny("first")
    bed.wait_for_all(old.records)
    bed.configure()
    bed.reload()
    end = bed.deny("second")
    assert len(bed.processes()) == 1 and not old.events().where(seq=end["seq"])

    bed.configure({"type": "webhook", "url": new.url},
                  {"type": "webhook", "url": whole.url, "backfill": True},
                  {"type": "webhook", "url": f"{old.url}?key=changed"})
    bed.reload()
    bed.wait_for_all(old.records)
    bed.wait_for_all(whole.records)
    assert new.wait_for(op="config-reloaded") and new.events()[0]["seq"] > end["seq"]


@host_only
def test_an_outage_and_a_stalled_collector_hold_up_nothing_else(bed):
    port, stalled, healthy = free_port(), bed.enter_context(Otlp()), bed.enter_context(Splunk())
    stalled.script = [STALL]
    bed.start({"type": "webhook", "name": "late", "url": f"http://127.0.0.1:{port}"},
              bed.entry(stalled), bed.entry(healthy))
    bed.deny(*range(20))
    bed.wait_for_all(healthy.records)
    bed.wait_for_metric("exporter_lag_events", 0, exporter="splunk")
    bed.wait_until_said("exporter late failed, and will try again: cannot connect")
    bed.wait_for_metric("exporter_up", 0, exporter="late")
    assert bed.metric("exporter_lag_events", exporter="late") > 0
    assert bed.installation.log().count("exporter late failed") == 1

    bed.installation.stop()
    bed.installation.start()
    late = bed.enter_context(Webhook(port))
    bed.wait_for_all(late.records)
    bed.wait_for_all(stalled.records)
    bed.wait_for_all(healthy.records)
    assert len(healthy.events().where(seq=1)) == 1


@host_only
def test_no_event_is_missing_after_kills(bed):
    seeded, webhook = random.Random(5), bed.enter_context(Webhook())
    bed.start(bed.entry(webhook), {"type": "file", "path": "out.jsonl"})
    for turn in range(8):
        bed.deny(*(f"{turn}-{n}" for n in range(seeded.randrange(200))))
        if turn % 2:
            webhook.script = [STALL]
            bed.deny("in flight")
            wait_for(lambda: not webhook.script, "a request")
        if turn in (1, 4):
            for pid in bed.processes():
                os.kill(pid, signal.SIGKILL)
            bed.wait_for_all(webhook.records)
        else:
            bed.installation.kill()
            bed.installation.start()
    bed.wait_for_all(webhook.records)
    bed.wait_for_all(lambda: map(json.loads, re.findall(
        r'(?m)^.*"hash":"\w+"}$', (bed.root / "out.jsonl").read_text())))


@host_only
def test_what_rotation_removed_is_counted(bed):
    webhook = bed.enter_context(Webhook())
    webhook.rule = lambda *_: Reply(503)
    bed.start(bed.entry(webhook), audit={"max_size": "1m"})
    while not bed.lines() or bed.logged()[0]["seq"] < 1000:
        bed.deny(*(f"{'x' * 200}{n}" for n in range(500)))
    bed.installation.stop()
    webhook.rule = lambda *_: None
    bed.installation.start()
    (drop,) = webhook.wait_for(op="export-dropped")
    assert (drop["target"], drop["reason"]) == ("webhook", "removed")
    numbers = {event["seq"] for event in webhook.events()}
    assert len(numbers) + drop["count"] == max(numbers)
    bed.wait_for_metric("exporter_dropped_total", drop["count"], reason="removed")
    bed.wait_until_said(f"exporter webhook dropped {drop['count']} events")


@host_only
@pytest.mark.parametrize("harm", ["wiped log", "damaged cursor"])
def test_a_cursor_that_no_longer_fits_goes_back(bed, harm):
    webhook = bed.enter_context(Webhook())
    bed.start(bed.entry(webhook))
    bed.deny("first")
    bed.installation.stop()
    bed.start()
    if harm == "wiped log":
        bed.installation.stop()
        shutil.rmtree(bed.root / "audit")
        (bed.root / "checkpoint.json").unlink()
        bed.installation.start()
    else:
        (bed.root / "exporters/webhook").write_bytes(b"\xff")
    bed.deny(*range(20))
    bed.configure(bed.entry(webhook))
    bed.reload()
    bed.wait_for_all(webhook.records)


@host_only
def test_audit_test_reports_each_outcome(bed, engine):
    good, refusing = bed.enter_context(Otlp()), bed.enter_context(Webhook())
    refusing.rule = lambda headers, _: Reply(401, {"error": f"{TOKEN} is wrong"})
    bed.start(bed.entry(good), {"type": "file", "name": "file", "path": "out.jsonl"})
    done = bed.audit_test()
    assert (done.returncode, [line.split()[:2] for line in done.stdout.splitlines()]) == (
        0, [["otlp", "ok"], ["file", "ok"]])
    assert good.events().where(op="test") and Events.read(bed.root / "out.jsonl").where(op="test")

    secret_url = refusing.url.replace("//", f"//user:{TOKEN}@") + f"/{TOKEN}?key={TOKEN}"
    bed.configure(bed.entry(good), bed.entry(refusing, url=secret_url),
                  {"type": "syslog", "name": "udp", "url": f"udp://127.0.0.1:{free_port()}"})
    bed.reload()
    done = bed.audit_test("--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], TOKEN in done.stdout + bed.scrape()) == (1, False, False)
    assert [each["works"] for each in report["exporters"]] == [True, False, False]
    assert report["exporters"][1]["detail"] == (
        f"{refusing.url}: the collector answered HTTP 401; check the token")

    with Place(host.user("ordinary")) as place:
        done = place.run(Picket(place, engine, bed.installation).program, "audit", "test")
    assert (done.returncode, "only root" in done.stderr) == (1, True)
    bed.configure()
    bed.reload()
    done = bed.audit_test()
    assert (done.returncode, "no exporters" in done.stderr) == (1, True)


@host_only
@pytest.mark.parametrize("form", ["picket", "ocsf"])
def test_the_log_is_verified_against_an_exported_checkpoint(bed, form):
    path = bed.root / "out.jsonl"
    bed.start({"type": "file", "path": path, "format": form})
    bed.deny("a")
    bed.installation.stop()
    bed.installation.start()
    bed.wait_for_all(lambda: Events.read(path))
    done = bed.picket.place.run(bed.picket.program, "audit", "verify", "--checkpoint", path)
    assert done.returncode == 0, done.stdout + done.stderr
