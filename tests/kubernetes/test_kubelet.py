"""The chart's DaemonSet and real pods on a real node, under lsm. The tests run in order."""
import errno
import json

import pytest

from control_plane import POLICIES, REPORTS, SERVICE_ADDRESS, ControlPlane, pods_in
from guest import CONTAINERD, Guest, await_node
from support import images
from support.events import Events

pytestmark = pytest.mark.kubelet

IMAGE = "localhost/picket:test"
OPEN, CLOSED = f"{SERVICE_ADDRESS}:443", "10.0.0.2:9001"
POLICY = f"""\
extends: [preset:container]
accept_weaker: [raw-sockets]
filesystem: {{blocked: [/secret]}}
network: {{allow: ["{OPEN}", "db.ml.svc.cluster.local:9001"]}}
"""
CALLS = ["read", images.SECRET, "read", "/etc/passwd", "connect", CLOSED, "connect", OPEN]
CONFINED, UNCONFINED = ["EACCES", "ok", "EPERM", "ok"], ["ok"] * 4


class Bed:
    def __init__(self, cluster, guest):
        self.cluster, self.guest = cluster, guest

    def wait(self, condition):
        return await_node(condition, lambda: self.guest.logs() + json.dumps(
            [pod["status"] for pod in self.cluster.call("GET", "/api/v1/pods")["items"]], indent=1))

    def picket_pods(self):
        return self.cluster.call("GET", pods_in("picket"))["items"]

    def roll(self, verb="upgrade", **values):
        """Returns the status of the new pod's container."""
        before = {pod["metadata"]["uid"] for pod in self.picket_pods()}
        self.cluster.helm(verb, image=IMAGE, startupTaint=True, **values)

        def status():
            return next((each for pod in self.picket_pods() if pod["metadata"]["uid"] not in before
                         for each in pod["status"].get("containerStatuses", [])
                         if each["ready"] or each["lastState"]), None)

        return self.wait(status)

    def add_pod(self, name, labels, command):
        self.cluster.call("POST", pods_in("ml"), {
            "metadata": {"name": name, "labels": labels},
            "spec": {"restartPolicy": "Never", "terminationGracePeriodSeconds": 0, "containers": [
                {"name": "app", "image": "localhost/app:test", "command": command}]}})

    def await_state(self, name, state):
        def found():
            status = self.cluster.call("GET", f"{pods_in('ml')}/{name}")["status"]
            return status.get("containerStatuses", [{"state": {}}])[0]["state"].get(state)

        return self.wait(found)

    def output(self, name):
        text = self.guest.shell(f"cat /var/log/pods/ml_{name}_*/app/0.log")
        return [line.split(maxsplit=3)[3] for line in text.splitlines()]

    def probe(self, name, labels):
        self.add_pod(name, labels, ["/probe", *CALLS])
        ended = self.await_state(name, "terminated")
        return ended["message"] if ended["reason"] == "StartError" else self.output(name)

    def events(self):
        return Events(map(json.loads,
                          self.guest.shell("/opt/picket/bin/picket events --json").splitlines()))

    def await_more_tries(self):
        """All that the long-lived pod has printed, once it has tried again."""
        before = len(self.output("steady"))
        self.wait(lambda: len(self.output("steady")) >= before + 2 * len(CONFINED))
        lines = self.output("steady")
        return {tuple(lines[at:at + 4]) for at in range(0, len(lines) - 3, 4)}


@pytest.fixture(scope="module")
def bed():
    with ControlPlane(whole=True) as cluster, Guest(cluster) as guest:
        cluster.start()
        cluster.add_namespace("ml")
        cluster.call("POST", "/api/v1/namespaces/kube-system/services", {
            "metadata": {"name": "kube-dns"},
            "spec": {"clusterIP": "10.0.0.2", "ports": [{"port": 53, "protocol": "UDP"}]}})
        guest.start()
        guest.shell(f"systemd-run /bin/busybox httpd -f -p {CLOSED} -h /var/tmp/opt")
        bed = Bed(cluster, guest)
        status = bed.roll("install")
        assert status["ready"], status["lastState"]["terminated"]["message"] + guest.logs()
        cluster.add_policy("agents", POLICY, ["ml"], podSelector={"matchLabels": {"role": "agent"}})
        bed.wait(lambda: (cluster.report("guest") or {}).get("policies"))
        yield bed


def test_a_selected_pod_is_confined_from_its_first_instruction(bed):
    assert bed.probe("free", {"role": "db"}) == UNCONFINED
    assert bed.probe("held", {"role": "agent"}) == CONFINED
    events = bed.events()
    who = {"pod": "held", "namespace": "ml", "policy": "agents", "engine": "lsm", "exe": "/probe"}
    events.assert_denial({"target": images.SECRET}, 1, rule="picketpolicy/agents.yaml:3", **who)
    events.assert_denial({"target": CLOSED}, 1, **who)
    assert events.denials().total() == 2, events.denials().brief()
    report = bed.cluster.call("GET", f"{REPORTS}/guest")
    assert (report["status"]["engine"], report["status"]["problemCount"]) == ("lsm", 0)
    assert report["metadata"]["ownerReferences"][0]["name"] == "guest"


def test_a_static_pod_is_confined_with_its_lookups_and_what_is_executed_in_it(bed):
    bed.guest.shell("systemd-run /usr/sbin/dnsmasq --keep-in-foreground --conf-file= --no-resolv "
                    "--bind-interfaces --listen-address=10.0.0.2 --local=/cluster.local/ "
                    "--address=/cluster.local/10.0.0.2")
    script = f"/resolve other:9001 {CLOSED} db:9001; sleep 100000"
    check = {"exec": {"command": ["sh", "-c", f"/probe read {images.SECRET} | grep EACCES"]},
             "timeoutSeconds": 120}
    pod = {"apiVersion": "v1", "kind": "Pod",
           "metadata": {"name": "fixed", "namespace": "ml", "labels": {"role": "agent"}},
           "spec": {"terminationGracePeriodSeconds": 0, "dnsPolicy": "None",
                    # No server is there, so an answer shows that the cluster's was asked.
                    "dnsConfig": {"nameservers": ["127.0.0.9"],
                                  "searches": ["ml.svc.cluster.local"]},
                    "containers": [{"name": "app", "image": "localhost/app:test",
                                    "command": ["sh", "-c", script],
                                    "startupProbe": {**check, "failureThreshold": 100}}]}}
    bed.guest.shell(f"echo '{json.dumps(pod)}' >/etc/static-pods/fixed.json")
    bed.wait(lambda: any(
        each["started"] for pod in bed.cluster.call("GET", pods_in("ml"))["items"]
        if pod["metadata"]["name"] == "fixed-guest"
        for each in pod["status"].get("containerStatuses", [])))
    bed.wait(lambda: len(bed.output("fixed-guest")) == 3)
    assert bed.output("fixed-guest") == ["unknown", str(errno.EPERM), "ok"]
    denials = bed.events().denials().where(pod="fixed-guest")
    assert {each["kind"] for each in denials} == {"dns", "net", "file"}, denials.brief()
    assert not [each for each in denials if each["target"].startswith("db")], denials.brief()
    daemons, resolvers = (bed.guest.shell(f"ls /proc/$({pid})/fd/9/ 2>&1 || true")
                          for pid in ("cat /run/picket/picketd.pid", "pgrep -n picketd-resolve"))
    assert "token" in daemons and "token" not in resolvers
    bed.guest.shell("rm /etc/static-pods/fixed.json")


def test_picket_needs_none_of_the_nodes_libraries(bed):
    listing = bed.guest.shell("for pid in $(pgrep ^picketd); do cat /proc/$pid/maps; done")
    libraries = {line.split()[-1] for line in listing.splitlines() if ".so" in line}
    assert any("libcurl" in path for path in libraries)
    assert all(path.startswith("/opt/picket/lib-") for path in libraries), libraries


def test_an_upgrade_leaves_a_running_pod_confined(bed):
    bed.add_pod("steady", {"role": "agent"},
                ["sh", "-c", f"while :; do /probe {' '.join(CALLS)}; sleep 2; done"])
    bed.await_state("steady", "running")
    containerd = bed.guest.shell("systemctl show --property=MainPID containerd")
    assert bed.roll(config={"metrics": "127.0.0.1:9464"})["ready"]
    assert bed.await_more_tries() == {tuple(CONFINED)}
    assert bed.guest.shell("systemctl show --property=MainPID containerd") == containerd
    assert "picket_" in bed.guest.shell("curl -s http://127.0.0.1:9464/metrics")
    logged = bed.events().denials().where(pod="steady").total()
    bed.wait(lambda: bed.events().denials().where(pod="steady").total() > logged)
    assert bed.probe("later", {"role": "agent"}) == CONFINED
    assert bed.cluster.report("guest")["uncoveredCount"] == 0


def test_a_mistaken_value_stops_picketd_and_only_the_selected_pods(bed):
    status = bed.roll(config={"metricks": 1})
    assert "metricks" in status["lastState"]["terminated"]["message"]
    assert "picketpolicy/agents" in bed.probe("refused", {"role": "agent"})
    assert bed.await_more_tries() == {tuple(CONFINED)}
    # The next pod displaces the picketd that this starts.
    bed.guest.shell("/opt/picket/bin/picket doctor || true; mkdir /opt/picket/lib-old")
    assert "--on-demand" in bed.guest.shell("pgrep -ax picketd")
    assert bed.roll()["ready"]
    assert "--on-demand" not in bed.guest.shell("pgrep -ax picketd")
    assert "lib-old" not in bed.guest.shell("ls /opt/picket")


def test_an_edit_reaches_a_running_pod(bed):
    bed.cluster.call("PATCH", f"{POLICIES}/agents",
                     {"spec": {"policy": POLICY.replace("/secret", "/secret, /etc/passwd")}})
    bed.wait(lambda: bed.events().where(op="reload", pod="steady"))
    assert ("EACCES", "EACCES", "EPERM", "ok") in bed.await_more_tries()


def test_removal_takes_the_hook_off_the_node(bed):
    assert bed.roll(remove=True)["ready"]
    assert bed.guest.shell("cat /etc/containerd/config.toml; ls /etc/picket") == (
        CONTAINERD.replace('    base_runtime_spec = ""\n', ""))
    assert bed.probe("after", {"role": "agent"}) == UNCONFINED
