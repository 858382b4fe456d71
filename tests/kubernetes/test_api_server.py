"""picketd, the chart and the hook, against a real API server and containerd."""
import hashlib
import http.server
import json
import os
import signal
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from control_plane import CHART, POLICIES, REPORTS, TOOLS, ControlPlane, pods_in
from node import Node, policy
from support import host
from support.installation import Installation
from support.place import Place
from support.waiting import wait_for
from test_hook import CLOSED
from test_hook_containerd import Containerd

AGENTS = {"matchLabels": {"role": "agent"}}
BROKEN = "extends: [preset:container]\nnetwrok: {}\n"
QUICK = ("--timeout", "1s")


@pytest.fixture(scope="module")
def shared_cluster():
    with ControlPlane() as cluster:
        cluster.start()
        cluster.helm("install", image="localhost/picket:test")
        for name in ("ml", "ml-staging", "web"):
            cluster.add_namespace(name)
        yield cluster


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    shared_cluster.call("DELETE", POLICIES)


@pytest.fixture(scope="module")
def containerd():
    with Containerd() as containerd:
        containerd.start()
        yield containerd


@pytest.fixture
def node(cluster, containerd):
    with Installation() as installation:
        with Place(host.user("ordinary")) as place:
            node = Node(cluster, containerd, installation, place)
            yield node
        if installation.is_listening():
            node.settle()


@pytest.fixture
def guarded(cluster, node):
    """A node where agents in `ml` are under a policy."""
    cluster.add_policy("agents", policy(), ["ml"], podSelector=AGENTS)
    node.start()
    return node


def agent(node, **more):
    return node.add_pod("ml", {"role": "agent"}, **more)


def test_a_selected_pod_is_confined_and_its_neighbours_are_not(cluster, node):
    node.start()
    pod = agent(node)
    assert node.run(pod) == node.unconfined
    cluster.add_policy("agents", policy(), ["ml"], podSelector=AGENTS)
    digest = hashlib.sha256(policy().encode()).hexdigest()
    assert node.await_policy("agents")["policy_sha256"] == digest

    assert node.run(pod) == node.confined
    assert node.run(node.add_pod("ml", {"role": "db"})) == node.unconfined
    assert node.run(node.add_pod("web", {"role": "agent"})) == node.unconfined
    events = node.events(name="app")
    node.assert_denied(events, policy="agents")
    assert {(each["pod"], each["namespace"], each["policy_sha256"]) for each in events} == {
        (pod["metadata"]["name"], "ml", digest)}

    report = node.await_report(lambda report: report["policies"])
    assert report["policies"] == [{"name": "agents", "generation": 1, "observedGeneration": 1,
                                   "sha256": digest, "mode": "enforce"}]
    assert (report["engine"], report["problems"], report["uncovered"]) == ("landlock", [], [])
    (owner,) = cluster.call("GET", f"{REPORTS}/{node.name}")["metadata"]["ownerReferences"]
    assert (owner["kind"], owner["uid"]) == ("Node", node.uid)

    cluster.call("DELETE", f"{POLICIES}/agents")
    node.await_policy("agents", op="cluster-removed")
    assert node.run(pod) == node.unconfined


@pytest.mark.parametrize("expression, query", [
    ({"operator": "In", "values": ["a", "b"]}, "tier+in+(a,b)"),
    ({"operator": "NotIn", "values": ["a"]}, "tier+notin+(a)"),
    ({"operator": "Exists"}, "tier"),
    ({"operator": "DoesNotExist"}, "!tier"),
])
def test_a_selector_means_what_it_does_to_the_api_server(cluster, node, expression, query):
    cluster.add_policy("tiers", policy(), ["ml*"],
                       podSelector={"matchExpressions": [{"key": "tier", **expression}]})
    pods = [node.add_pod("ml-staging", labels) for labels in ({}, {"tier": "a"}, {"tier": ""})]
    node.start()
    listed = cluster.call("GET", f"{pods_in('ml-staging')}?labelSelector={query}"
                                 f"&fieldSelector=spec.nodeName={node.name}")["items"]
    selected = {pod["metadata"]["name"] for pod in listed}
    assert 0 < len(selected) < len(pods)
    assert selected == {pod["metadata"]["name"] for pod in pods if node.run(pod) == node.confined}


def test_priority_and_then_the_name_decide_and_exempt_namespaces_are_left_alone(cluster, node):
    cluster.add_policy("a-all", policy(), ["*", "kube-system"], priority=-1)
    cluster.add_policy("c-ml", policy(), ["ml"])
    cluster.add_policy("b-ml", policy(), ["ml"])
    cluster.add_policy("z-agents", policy(), ["ml"], podSelector=AGENTS, priority=5)
    node.start()
    for pod in (agent(node), node.add_pod("ml"), node.add_pod("web")):
        assert node.run(pod) == node.confined
    assert [each["policy"] for each in node.events().denials()] == ["z-agents", "b-ml", "a-all"]
    assert node.run(node.add_pod("kube-system")) == node.unconfined
    report = node.await_report(lambda report: report["policies"])
    assert [each["name"] for each in report["policies"]] == ["z-agents", "b-ml", "c-ml", "a-all"]
    assert report["problems"] == [
        "picketpolicy/a-all names the namespace kube-system, which is exempt on this node"]


def test_a_policy_that_has_never_compiled_keeps_its_pods_from_starting(cluster, node):
    cluster.add_policy("agents", BROKEN, ["ml"], podSelector=AGENTS)
    node.start()
    assert "agents.yaml:2:1" in node.await_policy("agents", op="cluster-refused")["detail"]
    assert "must be mended" in (refusal := node.run(agent(node))) and "netwrok" in refusal
    assert node.run(node.add_pod("ml")) == node.unconfined
    (entry,) = node.await_report(lambda report: report["problemCount"] == 1)["policies"]
    assert (entry["generation"], entry["observedGeneration"]) == (0, 1)
    cluster.call("PATCH", f"{POLICIES}/agents", {"spec": {"policy": policy()}})
    node.await_policy("agents")
    assert node.run(agent(node)) == node.confined


def test_a_bad_edit_leaves_the_last_good_policy_even_after_a_restart(cluster, guarded):
    cluster.call("PATCH", f"{POLICIES}/agents", {"spec": {"policy": BROKEN}})
    assert "the policy of 1 stays" in guarded.await_policy("agents", op="cluster-refused")["detail"]
    guarded.installation.kill()
    guarded.start()
    assert guarded.run(agent(guarded)) == guarded.confined
    (entry,) = guarded.await_report(lambda report: report["problemCount"] == 1)["policies"]
    assert (entry["generation"], entry["observedGeneration"]) == (1, 2)
    assert "netwrok" in entry["problem"]


def test_a_running_container_follows_an_edit_and_a_new_label(cluster, guarded):
    pod = agent(guarded)
    container = guarded.keep(pod)
    assert container.ask() == "EPERM"
    cluster.call("PATCH", f"{POLICIES}/agents", {"spec": {"policy": policy(CLOSED)}})
    assert guarded.await_event(op="reload")["pod"] == pod["metadata"]["name"]
    assert container.ask() == "ok"
    cluster.add_policy("held", policy(), ["ml"], podSelector={"matchLabels": {"held": "yes"}},
                       priority=1)
    cluster.call("PATCH", guarded.path_of(pod), {"metadata": {"labels": {"held": "yes"}}})
    assert guarded.await_event(2, op="reload")["policy"] == "held"
    assert container.ask() == "EPERM"


def test_a_running_container_stays_confined_under_no_policy_or_a_broken_one(cluster, guarded):
    pod = agent(guarded)
    container = guarded.keep(pod)
    assert container.ask() == "EPERM"
    cluster.call("DELETE", f"{POLICIES}/agents")
    guarded.await_policy("agents", op="cluster-removed")
    assert container.ask() == "EPERM"
    cluster.add_policy("broken", BROKEN, ["ml"])
    (entry,) = guarded.await_report(lambda report: report["uncovered"])["uncovered"]
    assert entry["pod"] == pod["metadata"]["name"] and "netwrok" in entry["reason"]
    assert container.ask() == "EPERM"


def test_a_container_that_was_running_before_its_policy_is_reported(cluster, node):
    node.start()
    early, late = agent(node), agent(node)
    free = node.keep(early)
    assert free.ask() == "ok"
    cluster.add_policy("agents", policy(), ["ml"], podSelector=AGENTS)
    node.await_policy("agents")
    held = node.keep(late)
    assert held.ask() == "EPERM"
    node.mark_running(late, held.container)
    node.mark_running(early, free.container)
    (entry,) = node.await_report(lambda report: report["uncovered"])["uncovered"]
    assert (entry["namespace"], entry["pod"]) == ("ml", early["metadata"]["name"])
    (event,) = node.log().where(op="uncovered")
    assert (event["container"]["id"], event["target"]) == (free.container, "picketpolicy/agents")
    node.delete_pod(early)
    node.await_report(lambda report: report["uncoveredCount"] == 0)


def test_a_cut_watch_goes_on_from_where_it_was(cluster, guarded):
    with guarded.wire.down():
        cluster.add_policy("web", policy(), ["web"])
        wait_for(lambda: "cannot follow" in guarded.installation.log(), guarded.installation.log)
    guarded.await_policy("web")
    assert guarded.run(guarded.add_pod("web")) == guarded.confined
    requests = guarded.requests().where(resource="picketpolicies")
    assert [each["verb"] for each in requests] == ["list", "watch", "watch"]


def test_a_410_leads_to_a_new_list(cluster, guarded):
    stale = cluster.call("GET", POLICIES)["metadata"]["resourceVersion"]
    with guarded.wire.down():
        cluster.call("DELETE", f"{POLICIES}/agents")
        cluster.add_policy("web", policy(), ["web"])
        # A new server's history starts now.
        cluster.stop_server()
        cluster.start_server()

        def answer():
            status, text = cluster.request(
                "GET", f"{POLICIES}?watch=true&timeoutSeconds=5&resourceVersion={stale}")
            return status == 200 and json.loads(text.splitlines()[0])

        event = wait_for(answer, "the new server to serve a watch")
        assert (event["type"], event["object"]["code"]) == ("ERROR", 410)
    guarded.await_policy("agents", op="cluster-removed")
    guarded.await_policy("web")
    requests = guarded.requests().where(resource="picketpolicies", code=200)
    assert [each["verb"] for each in requests][:4] == ["list", "watch", "watch", "list"]
    assert guarded.run(guarded.add_pod("web")) == guarded.confined
    assert guarded.run(agent(guarded)) == guarded.unconfined


def test_a_long_list_comes_in_pages(cluster, node):
    for number in range(60):
        cluster.add_policy(f"team-{number:02}", policy(), [f"team-{number}"])
    cluster.add_policy("web", policy(), ["web"])
    node.start()
    assert len(node.requests().where(resource="picketpolicies", verb="list")) == 2
    assert node.run(node.add_pod("web")) == node.confined
    assert len(node.log().where(op="cluster-applied")) == 61


def test_a_pod_that_the_watch_has_not_brought_is_looked_up(guarded):
    guarded.wire.stall()
    pod = agent(guarded)
    assert guarded.run(pod) == guarded.confined
    assert len(guarded.requests().where(resource="pods", verb="get")) == 1

    guarded.delete_pod(pod)
    assert "not found" in guarded.run(pod)
    guarded.add_pod("ml", name=pod["metadata"]["name"])
    assert "pod of that name is another one" in guarded.run(pod)
    assert "check kubernetes.node" in guarded.run(agent(guarded, nodeName="elsewhere"))


def test_one_tenants_outsized_labels_keep_out_only_their_own_pods(cluster, node):
    cluster.add_policy("agents", policy(), ["ml"], podSelector=AGENTS)
    labels = {f"{'k' * 55}{number}": "v" * 63 for number in range(10000)}
    outsized = [node.add_pod("ml", labels) for _ in range(14)]
    node.start()
    assert node.run(agent(node)) == node.confined
    assert "over 16 KiB" in node.run(outsized[0])
    assert "has ended" not in node.installation.log()
    for pod in outsized:
        node.delete_pod(pod)


def test_a_pods_own_hosts_file_opens_no_address(cluster, node):
    address, port = CLOSED.split(":")
    cluster.add_policy("agents", policy(f"api.test:{port}"), ["ml"])
    node.start()
    for namespace, expected in (("web", "ok\n"), ("ml", "EPERM\n")):
        assert node.outcome(node.launch(node.add_pod(namespace), ["/probe", "connect", CLOSED],
                                        hosts=f"{address} api.test\n")) == expected
    warnings = " ".join(node.await_event(op="start")["warnings"])
    assert "/etc/hosts has api.test" in warnings and "set kubernetes.name_servers" in warnings


def test_a_node_lifts_its_taint_once_it_has_the_policies_and_can_change_no_more(cluster, node):
    def path_of(name):
        return f"/api/v1/nodes/{name}"

    def taints():
        return cluster.call("GET", path_of(node.name))["spec"]["taints"]

    ours = {"key": "picket.policy/starting", "effect": "NoSchedule"}
    others = taints()
    cluster.call("PATCH", path_of(node.name), {"spec": {"taints": [*others, ours]}})
    cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "another"}})
    cluster.helm("upgrade", image="localhost/picket:test", startupTaint=True)
    node.place.callback(cluster.helm, "upgrade", image="localhost/picket:test")
    node.place.callback(cluster.call, "DELETE", path_of("another"))
    for name, body in [("another", {"spec": {"taints": [*others, ours]}}),
                       (node.name, {"spec": {"taints": [ours]}}),
                       (node.name, {"spec": {"unschedulable": True}}),
                       (node.name, {"metadata": {"labels": {"a": "b"}}})]:
        wait_for(lambda: "only its own picket.policy/starting" in cluster.request(
            "PATCH", f"{path_of(name)}?dryRun=All", body, node.token)[1], body)
    node.configure_with("startup_taint: true")
    node.start()
    wait_for(lambda: taints() == others, node.installation.log)
    asked = [each["verb"] for each in node.requests() if "dryRun" not in each["uri"]]
    assert asked.index("list") < asked.index("patch")


def test_a_static_pod_has_its_mirrors_labels(guarded):
    mirror = agent(guarded, annotations={"kubernetes.io/config.mirror": "0123abcd"})
    mirror["metadata"]["uid"] = "0123abcd"
    assert guarded.run(mirror) == guarded.confined


def test_without_the_api_server_only_a_pod_whose_labels_are_needed_is_refused(cluster, guarded):
    cluster.add_policy("web", policy(), ["web"])
    guarded.await_policy("web")
    known = agent(guarded)
    assert guarded.run(known) == guarded.confined
    with guarded.wire.down():
        guarded.installation.stop()
        guarded.installation.start()
        assert guarded.run(guarded.add_pod("web")) == guarded.confined
        assert guarded.run(guarded.add_pod("ml-staging")) == guarded.unconfined
        refusal = guarded.run(known)
        assert "picketpolicy/agents might select" in refusal and "cannot be reached" in refusal
    assert guarded.run(known) == guarded.confined


def test_a_node_that_has_never_had_the_list_starts_only_exempt_pods(cluster, node):
    cluster.add_policy("agents", policy(), ["ml"])
    with node.wire.down():
        assert "has not yet had" in node.run(node.add_pod("web"), *QUICK)
        assert node.run(node.add_pod("kube-system")) == node.unconfined
        node.installation.start()
        assert node.run(node.add_pod("kube-system")) == node.unconfined
        refusal = node.run(node.add_pod("web"))
        assert "has not yet had" in refusal and "cannot be reached" in refusal
    node.await_policy("agents")
    assert node.run(node.add_pod("web")) == node.unconfined


def test_without_picketd_the_saved_policies_decide(guarded):
    running = guarded.keep(agent(guarded))
    assert running.ask() == "EPERM"
    guarded.installation.kill()
    assert running.ask() == "EPERM"
    assert "might match picketpolicy/agents" in guarded.run(agent(guarded), *QUICK)
    assert guarded.run(guarded.add_pod("web")) == guarded.unconfined

    waiting = guarded.launch(agent(guarded), guarded.probe)
    wait_for(lambda: any(b"--hook\0run" in command and bytes(guarded.installation.root) in command
                         for command in command_lines()), "the hook to be called")
    guarded.start()
    assert guarded.outcome(waiting) == guarded.confined
    assert running.ask() == "EPERM"


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield path.read_bytes()
        except OSError:
            pass


def test_a_rotated_token_is_taken_up(cluster, guarded):
    old = guarded.token
    guarded.delete_pod(guarded.own_pod)
    wait_for(lambda: cluster.request("GET", POLICIES, token=old)[0] == 401, "the token to lapse")
    guarded.wire.stall()
    assert "HTTP 401" in guarded.run(agent(guarded))
    guarded.give_token()
    wait_for(lambda: guarded.run(agent(guarded)) == guarded.confined, "the new token to be used")


def test_a_server_that_the_authority_has_not_signed_is_not_believed(cluster, node):
    stranger = ControlPlane().ca
    config = node.installation.config_path
    config.write_text(config.read_text().replace(str(cluster.ca), str(stranger)))
    node.installation.start()
    wait_for(lambda: "certificate" in node.installation.log(), node.installation.log)
    assert not node.requests()


@pytest.mark.parametrize("status, body, words", [
    (200, "{}", "no list"),
    (200, "<html>", "no JSON object"),
    (404, "404 page not found", "install the chart's CustomResourceDefinitions"),
])
def test_a_reply_that_is_no_list_frees_no_pod(cluster, node, status, body, words):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body.encode())

    cluster.add_policy("agents", policy(), ["ml"])
    node.start()
    node.installation.stop()
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.ca, cluster.key)
    server = node.place.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    node.place.callback(server.shutdown)
    node.wire.port = server.server_port
    node.installation.start()
    wait_for(lambda: words in node.installation.log(), node.installation.log)
    assert node.run(agent(node)) == node.confined


def test_the_process_that_talks_to_the_server_is_nobodys_and_is_started_again(cluster, guarded):
    pid = guarded.installation.pid()
    (child,) = [each for each in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
                if Path(f"/proc/{each}/comm").read_text() == "picketd-cluster\n"]
    status = Path(f"/proc/{child}/status").read_text()
    assert "Uid:\t65534\t65534\t65534" in status and "CapPrm:\t0000000000000000" in status
    os.kill(int(child), signal.SIGKILL)
    cluster.add_policy("web", policy(), ["web"])
    guarded.await_policy("web")


def test_a_node_may_do_no_more_than_it_needs(cluster, node):
    def apply(name):
        report = {"apiVersion": "picket.policy/v1alpha1", "kind": "PicketNode",
                  "metadata": {"name": name}}
        return cluster.request("PATCH", f"{REPORTS}/{name}?fieldManager=test", report, node.token,
                               "application/apply-patch+yaml")

    cluster.add_policy("agents", policy(), ["ml"])
    for method, path, body in [
            ("POST", POLICIES, cluster.policy_object("loose", policy("*"), ["*"])),
            ("PATCH", f"{POLICIES}/agents", {"spec": {"priority": 1}}),
            ("DELETE", f"{POLICIES}/agents", None),
            ("PATCH", node.path_of(node.own_pod), {"metadata": {"labels": {"a": "b"}}}),
            ("GET", REPORTS, None), ("GET", "/api/v1/secrets", None),
            ("GET", "/api/v1/nodes", None)]:
        assert cluster.request(method, path, body, node.token)[0] == 403, (method, path)
    assert apply(node.name)[0] == 201
    status, text = apply("another")
    assert status == 403 and "only its own PicketNode" in text


@pytest.mark.parametrize("spec", [
    {"namespaces": []},
    {"namespaces": ["a,b"]},
    {"policy": ""},
    {"podSelector": {"matchLabels": {"role": "agent-*"}}},
    {"podSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}},
    {"podSelector": {"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}},
], ids=json.dumps)
def test_the_api_server_refuses_a_selection_that_makes_no_sense(cluster, spec):
    body = cluster.policy_object("odd", policy(), ["ml"])
    body["spec"].update(spec)
    assert cluster.request("POST", POLICIES, body)[0] == 422


@pytest.mark.parametrize("setting, words", [
    ("runtime=containerd", "set image"),
    ("image=a,runtime=docker", "runtime"),
    ("image=a,exemptNamespace=a", "exemptNamespace"),
    ("image=a,config.kubernetes.node=a", "writes config.kubernetes itself"),
])
def test_the_chart_refuses_a_mistaken_value(setting, words):
    done = subprocess.run([TOOLS / "helm", "template", CHART, "--set", setting],
                          capture_output=True, text=True)
    assert done.returncode != 0 and words in done.stderr
