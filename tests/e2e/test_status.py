"""`picket status`, the heartbeat and the metrics all show what a host runs."""
import hashlib
import json
import socket
import subprocess

import pytest

from support import host
from support.bundles import SECRET, Nginx, Poller, Team
from support.collectors import Otlp, Splunk, Webhook, make_certificate, native
from support.exporting import bed_fixture  # noqa: F401
from support.installation import Installation
from support.picket import Picket
from support.place import Place
from support.rsyslog import Rsyslog
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.host_only]

ODD_NAME = 'a "b" \\ é'
LISTED = 16


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def entry(policy, image="a/*"):
    return {"match": {"image": image}, "policy": policy}


def status(picket, *options, **how):
    return picket.place.run(picket.program, "status", *options, **how)


def facts(picket, exit_status=0, **how):
    done = status(picket, "--json", **how)
    assert (done.returncode, done.stderr) == (exit_status, ""), done.stdout
    return json.loads(done.stdout)


def beats(bed, **fields):
    return bed.logged().where(op="heartbeat", **fields)


def assert_promtool_accepts(text):
    host.require("promtool")
    checked = subprocess.run(["promtool", "check", "metrics"], input=text, text=True,
                             capture_output=True)
    assert (checked.returncode, checked.stdout + checked.stderr) == (0, "")


def test_with_no_picketd_it_says_so_and_starts_none(bed):
    done = status(bed.picket)
    assert (done.returncode, done.stdout) == (2, "")
    assert f"no picketd is running at {bed.installation.socket}; start" in done.stderr
    answer = facts(bed.picket, 2)
    assert answer == {"ok": False, "error": done.stderr.removeprefix("picket: ").rstrip()}
    assert not bed.installation.socket.exists()


def test_a_user_learns_nothing_of_the_sandboxes_of_others(bed, engine):
    bed.start(heartbeat="1h")
    user = Picket(bed.enter_context(Place(host.user("ordinary"))), engine, bed.installation)
    alone = status(user).stdout, facts(user)
    assert "none of yours" in alone[0]
    roots = bed.picket.start(options=["--name", "roots"])
    assert (status(user).stdout, facts(user)) == alone

    policy = user.policy('name: "two\\nlines\\e[2J"')
    users = user.start(policy=policy, options=["--name", "mine"])
    own = {"id": users.id(), "name": "mine", "owner": user.place.user.uid, "container": None,
           "pod": None, "namespace": None, "policy": r"two\x0alines\x1b[2J",
           "policy_sha256": wait_for(users.events, "its start")[0]["policy_sha256"],
           "host_sha256": [], "engine": engine, "mode": "enforce", "lag": None}
    assert facts(user) == {**alone[1], "sandbox_count": 1, "sandboxes": [own]}
    assert facts(bed.picket)["sandbox_count"] == 2
    assert {each["id"] for each in facts(bed.picket)["sandboxes"]} == {roots.id(), users.id()}
    assert f"{own['policy_sha256'][:12]} {own['policy']}: enforced by {engine}\n" \
        in status(user).stdout

    assert " heartbeat; start; Picket " in bed.picket.place.run(bed.picket.program, "events").stdout
    told = user.place.run(user.program, "events", "--json")
    assert {json.loads(line)["sandbox"] for line in told.stdout.splitlines()} == {users.id()}
    roots.finish()
    users.finish()


def test_status_heartbeat_and_metrics_agree_and_follow_a_change(bed):
    policy = bed.installation.write("p.yaml", json.dumps({"name": ODD_NAME}, ensure_ascii=False))
    bed.start(containers=[entry("p.yaml"), entry("p.yaml", "b/*")])
    before = facts(bed.picket)
    assert (before["ok"], before["host"]) == (True, socket.gethostname())
    assert before["container_policies"] == [
        {"name": ODD_NAME, "sha256": sha256(policy), "mode": "enforce", "from": "config",
         "entries": 2, "problem": None}]
    (first,) = beats(bed)
    assert (first["reason"], first["engine"]) == ("start", before["engine"])
    assert {**first["heartbeat"], "ok": True, "error": None, "sandboxes": []} \
        == {**before, "every_s": 300}
    bed.wait_for_metric("host_info", 1, config_sha256=before["config_sha256"],
                        engine=before["engine"], version=before["version"])
    assert bed.metric("policy_info", policy=r'a \"b\" \\ é', sha256=sha256(policy)) == 1
    assert_promtool_accepts(bed.scrape())

    bed.reload()
    policy.write_text("mode: audit\n")
    bed.reload()
    after = facts(bed.picket)
    assert after["config_sha256"] != before["config_sha256"]
    assert [(each["reason"], each["heartbeat"]["config_sha256"]) for each in beats(bed)] \
        == [("start", before["config_sha256"]), ("change", after["config_sha256"])]
    bed.wait_for_metric("policy_info", 1, sha256=sha256(policy), mode="audit")
    assert bed.metric("policy_info") == 1
    assert "p: staged in audit mode, from the config, in 2 entries" in status(bed.picket).stdout

    bed.configure()
    bed.reload()
    assert beats(bed)[-1]["heartbeat"]["container_policies"] == []


@pytest.mark.engine("landlock")
def test_a_bundle_shows_from_the_wait_for_it_to_an_outage(bed):
    server = bed.enter_context(Nginx())
    poller = Poller(bed.installation, Team(), server)
    bed.start(bundle={"url": f"{server.url}/prod.tar?sig={SECRET}", "every": "100ms",
                      "public_key": poller.team.key(), "ca_file": server.certificate})
    bed.wait_for_metric("source_up", 0, source="bundle")
    waiting = facts(bed.picket, 1)
    assert waiting["awaited"] and "HTTP 404" in waiting["bundle"]["problem"]
    assert "WAITING" in status(bed.picket).stdout and bed.metric("waiting") == 1

    archive = poller.team.build(7)
    poller.publish(archive)
    beat = wait_for(lambda: beats(bed, bundle_version=7), "a beat for the bundle")[0]["heartbeat"]
    (policy,) = beat["host_policies"]
    assert policy == {"name": "host", "sha256": hashlib.sha256(b"name: host\n").hexdigest(),
                      "mode": "enforce", "from": "bundle", "problem": None}
    bed.wait_for_metric("host_info", 1, bundle_version=7,
                        bundle_sha256=hashlib.sha256(archive).hexdigest())
    assert facts(bed.picket)["bundle"]["contact"]

    # Landlock cannot take a file away from a running sandbox.
    sandbox = bed.picket.start()
    assert facts(bed.picket)["sandboxes"][0]["host_sha256"] == [policy["sha256"]]
    kept = bed.picket.place.write("kept")
    poller.roll_out(8, {"host.yaml": f"filesystem: {{blocked: [{kept}]}}"})
    bed.wait_for_metric("sandboxes_lagging", 1)
    (lagging,) = facts(bed.picket, 1)["sandboxes"]
    assert lagging["lag"] == bed.logged().lifecycle("reload-refused")["detail"]
    assert f"LAGGING: {lagging['lag']}" in status(bed.picket).stdout
    wait_for(lambda: beats(bed)[-1]["heartbeat"]["lagging_count"] == 1, "a beat for the lag")
    sandbox.finish()

    server.stop()
    bed.wait_for_metric("source_up", 0, source="bundle")
    assert (bed.metric("bundle_version"), bed.metric("sandboxes_lagging")) == (8, 0)
    assert facts(bed.picket, 1)["bundle"]["failures"] > waiting["bundle"]["failures"]
    assert_promtool_accepts(bed.scrape())
    assert SECRET not in status(bed.picket, "--json").stdout + bed.scrape() + str(beats(bed))


def test_hosts_agree_if_they_enforce_the_same(bed):
    def hash_of(*entries):
        with Installation(json.dumps({"containers": entries})) as other:
            other.write("p.yaml", "name: p")
            other.write("elsewhere/q.yaml", "name: p")
            other.start()
            return facts(bed.picket, env={"PICKET_ROOT": str(other.root)})["config_sha256"]

    assert hash_of(entry("p.yaml")) == hash_of(entry("elsewhere/q.yaml")) \
        != hash_of(entry("p.yaml", "b/*"))


def test_a_host_with_no_policy_of_its_own_beats_only_if_asked(bed):
    bed.start()
    assert facts(bed.picket)["ok"] and not beats(bed)
    bed.configure(heartbeat="1s")
    bed.reload()
    assert wait_for(lambda: beats(bed, reason="interval"), "a beat")[0]["heartbeat"]["every_s"] == 1
    bed.configure(heartbeat="off", containers=[entry("preset:container")])
    bed.reload()
    assert facts(bed.picket)["container_policy_count"] == 1
    assert not any(each["heartbeat"]["container_policies"] for each in beats(bed))


def test_a_large_configuration_reaches_every_exporter_whole(bed):
    for number in range(1000):
        bed.installation.write(f"{number}.yaml", f"name: p{number}-{'n' * 200}")
    client, _ = make_certificate(bed.root, "client")
    rsyslog = bed.enter_context(Rsyslog(bed.root, make_certificate(bed.root, "server"), client))
    webhook, otlp, splunk = (bed.enter_context(kind()) for kind in (Webhook, Otlp, Splunk))
    bed.start(bed.entry(webhook, format="ocsf"), bed.entry(otlp), bed.entry(splunk),
              {"type": "syslog", "url": rsyslog.url("tcp"), "format": "ocsf"},
              containers=[entry(f"{number}.yaml") for number in range(1000)])
    (beat,) = beats(bed)
    assert beat["heartbeat"]["container_policy_count"] == 1000
    assert beat["heartbeat"]["container_policies"] == [
        {**each, "name": each["name"][:64]}
        for each in facts(bed.picket)["container_policies"][:LISTED]]
    assert len(facts(bed.picket)["container_policies"]) == 1000
    for records in (webhook.records, otlp.records, splunk.records, lambda: rsyslog.records("tcp")):
        assert wait_for(lambda: native(records()).where(op="heartbeat"), "the beat") == [beat]
    bed.wait_for_metric("container_policies", 1000)
    assert bed.metric("policy_info") == LISTED
    bed.installation.stop()
    assert bed.picket.place.run(bed.picket.program, "audit", "verify").returncode == 0
