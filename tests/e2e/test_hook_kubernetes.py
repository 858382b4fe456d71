"""The hook on a Kubernetes node with no API server. tests/kubernetes has one."""
import json
import subprocess
from pathlib import Path

import pytest

from support import host
from support.waiting import wait_for
from test_hook import Guard, from_containerd, hook

pytestmark = pytest.mark.host_only

EDITOR = Path(__file__).resolve().parents[2] / "packaging/image/containerd.awk"
RUNTIMES = '[plugins."io.containerd.grpc.v1.cri".containerd.runtimes'
MARK = " # added by Picket\n"
SPEC = f'base_runtime_spec = "/s.json"{MARK}'


@pytest.fixture
def guard(own_installation):
    own_installation.configure(
        "kubernetes: {server: 'https://127.0.0.1:1', token_file: token, ca_file: ca, node: n}")
    return Guard(own_installation)


def in_namespace(name):
    return from_containerd("app") | {"io.kubernetes.cri.sandbox-namespace": name}


def node_command(guard, verb):
    return subprocess.run([host.programs() / "picketd", "--hook", verb], env=guard.environment,
                          capture_output=True, text=True)


def test_before_the_first_list_only_exempt_pods_and_other_containers_start(guard):
    assert "has not yet had" in hook(guard, in_namespace("ml"), "--timeout", "1s", status=1)
    hook(guard, in_namespace("kube-system"), status=0)
    hook(guard, {}, status=0)


def test_damaged_policies_do_not_keep_an_exempt_pod_out(guard):
    guard.installation.write("cluster.state", "damaged")
    assert "cluster.state" in hook(guard, in_namespace("ml"), status=1)
    hook(guard, in_namespace("kube-system"), status=0)


@pytest.mark.parametrize("config", ["host_policy: gone.yaml",
                                    "containers: [{match: {labels: {a: b}}, policy: p.yaml}]"])
def test_no_configuration_keeps_pickets_own_pod_out(guard, config):
    guard.installation.write("p.yaml", "name: p")
    guard.installation.configure(config)
    words = json.loads(guard.picket("hook", "setup", "podman", "--exempt", "picket").stdout)
    options = words["hook"]["args"][3:]
    assert "gone.yaml" in (said := hook(guard, in_namespace("ml"), *options, status=1)) or (
        "might match" in said)
    hook(guard, in_namespace("picket"), *options, status=0)


def test_a_token_that_others_can_change_is_not_used_and_the_node_is_not_ready(guard):
    guard.installation.write("token", "made-up").chmod(0o666)
    guard.installation.start()
    wait_for(lambda: "only root can change" in guard.installation.log(), guard.installation.log)
    done = node_command(guard, "ready")
    assert done.returncode == 1 and "has not yet had" in done.stderr


def test_the_installer_can_check_a_configuration(guard):
    assert node_command(guard, "check").returncode == 0
    guard.installation.configure("metricks: 1")
    assert "config.yaml:1:1" in node_command(guard, "check").stderr


def edit(text, spec):
    return subprocess.run(
        ["/bin/busybox", "awk", "-v", f"spec={spec}", "-v", "ours=/s.json",
         "-v", "plugin=io.containerd.grpc.v1.cri", "-f", EDITOR],
        input=text, capture_output=True, text=True)


@pytest.mark.parametrize("before, after", [
    ("version = 2\n", f'version = 2\n{RUNTIMES}.runc]{MARK}runtime_type = "io.containerd.runc.v2"'
                      f"{MARK}{SPEC}"),
    (f"{RUNTIMES}.runc]\na = 1\n{RUNTIMES}.runc.options]\n  {RUNTIMES}.gpu] # b\n",
     f"{RUNTIMES}.runc]\n{SPEC}a = 1\n{RUNTIMES}.runc.options]\n  {RUNTIMES}.gpu] # b\n{SPEC}"),
], ids=["no runtime", "two runtimes"])
def test_the_installer_names_its_spec_for_each_of_containerds_runtimes(before, after):
    assert edit(before, "/s.json").stdout == after
    assert edit(after, "/s.json").stdout == after
    assert edit(after, "").stdout == before


def test_the_installer_knows_its_spec_after_comments_were_dropped():
    table = f"{RUNTIMES}.runc]\n"
    rewritten = f"{table}  base_runtime_spec = '/s.json'\n"
    assert edit(rewritten, "/s.json").stdout == table + SPEC
    assert edit(rewritten, "").stdout == table


def test_the_installer_does_not_displace_another_spec():
    done = edit(f'{RUNTIMES}.runc]\n  base_runtime_spec = "/theirs.json"\n', "/s.json")
    assert done.returncode == 1 and "of its own" in done.stderr
