"""`picket attach` and `detach` on a running container."""
import urllib.request

import pytest

from support import images
from support.containers import Attacher
from support.names import API_V4, OTHER
from support.network import OTHER_V4, Server
from support.waiting import DEADLINE_S, wait_for

pytestmark = [pytest.mark.containers, pytest.mark.slow, pytest.mark.guest("6.12")]
HOST_ONLY = pytest.mark.host_only
POLICY = f"extends: preset:container\n{Attacher.WEAKER}"


@pytest.fixture
def root(place, engine, installation, dockerd):
    root = Attacher(place, engine, installation)
    root.place.environment["DOCKER_HOST"] = dockerd.host
    return root


def fetch(address):
    try:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"http://{address}/", timeout=DEADLINE_S).read().decode()
    except OSError:
        return None


def test_nginx_keeps_serving_while_a_shell_is_refused(root, place, dockerd):
    server = Server(place, "stream", f"{OTHER_V4}:80")
    container = dockerd.launch(dockerd.image("nginx"), name="web")
    address = dockerd.address(container)
    script = ["sh", "-c", f"cat {images.SECRET}; /probe connect {OTHER_V4}:80"]
    assert wait_for(lambda: fetch(address), "nginx") == images.PAGE
    assert dockerd.exec(container, *script) == (0, f"{images.SECRET_TEXT}ok\n")
    server.socket.accept()[0].close()

    policy = root.place.policy(POLICY + """filesystem: {blocked: /secret}  # blocked
network: {listen: 80}
exec: {allow: [nginx, /probe]}
""")
    sandbox = root.attach(policy, "web")
    assert fetch(address) == images.PAGE
    if root.engine == "lsm":
        assert dockerd.exec(container, *script)[0] != 0
    assert dockerd.exec(container, "/probe", "read", images.SECRET, "connect", f"{OTHER_V4}:80",
                        "socket", "17", "3", "0", "read", "/etc/passwd")[1].split() == (
        root.picket.by_engine(["EACCES", "EPERM", "EPERM", "ok"], ["ok", "EPERM", "ok", "ok"]))
    # New workers, from a master that reads its files again.
    dockerd.api("POST", f"/containers/{container}/kill", signal="HUP")
    assert fetch(address) == images.PAGE and not server.was_reached()

    dockerd.api("POST", f"/containers/{container}/kill", signal="TERM")
    run = root.finish(sandbox)
    named = {"container": {"id": container, "name": "web", "image": images.reference("nginx")}}
    run.assert_denied("net", "connect", f"{OTHER_V4}:80", exe="/probe", **named)
    assert {event["target"] for event in run.events.denials()} == {
        f"{OTHER_V4}:80",
        *root.picket.by_engine([images.SECRET, "/usr/bin/busybox", "family 17"], [])}
    if root.engine == "lsm":
        run.assert_denied("file", "read", images.SECRET, policy.rule("blocked"),
                          "filesystem.blocked", exe="/probe", **named)
    assert run.events.lifecycle("end")["reason"] == "target-ended"


@HOST_ONLY
def test_names_go_by_dockers_resolver_as_it_was_at_the_attach(root, place, dockerd, names):
    for address in (API_V4, OTHER):
        Server(place, "stream", f"{address}:80")
    dockerd.api("POST", "/networks/create", {"Name": "own"})
    on_network = {"HostConfig": {"NetworkMode": "own"}}
    peer = dockerd.launch(dockerd.image("nginx"), name="peer", **on_network)
    container = dockerd.launch(dockerd.image("busybox"), "sleep", "1000", **on_network)
    wait_for(lambda: fetch(dockerd.address(peer)), "nginx")
    words = ["/resolve", "peer:80", "api.test:80", "other.test:80"]
    assert dockerd.exec(container, *words)[1].split() == ["ok", "ok", "ok"]

    root.attach(POLICY + "network: {allow: [peer:80, api.test:80]}", container[:12])
    dockerd.exec(container, "sh", "-c", "echo nameserver 192.0.2.54 >/etc/resolv.conf")
    assert dockerd.exec(container, *words)[1].split() == ["ok", "ok", "unknown"]
    assert not names.second.arrivals()
    root.detach(container)
    assert dockerd.exec(container, "/resolve", "other.test:80")[1] == "ok\n"


@HOST_ONLY
@pytest.mark.parametrize("config, phrase", [
    ({"CapAdd": ["SYS_ADMIN"]}, "CAP_SYS_ADMIN"),
    ({"CapAdd": ["SYS_PTRACE"]}, "CAP_SYS_PTRACE"),
    ({"PidMode": "host"}, "the host's root"),
    ({"Binds": ["/:/host:ro"]}, "the host's root at /host"),
    ({"Binds": ["{socket}:/elsewhere"]}, "a container runtime at /elsewhere"),
], ids=["capability", "tracing", "pids", "root", "socket"])
def test_a_privileged_container(root, dockerd, config, phrase):
    if "Binds" in config:
        config = {"Binds": [config["Binds"][0].format(socket=dockerd.socket)]}
    container = dockerd.launch(dockerd.image("busybox"), "sleep", "1000", HostConfig=config)
    done = root.try_attach(POLICY, container)
    assert done.returncode == 1 and phrase in done.stderr and "privileged-target" in done.stderr


@HOST_ONLY
@pytest.mark.engine("landlock")
def test_another_containers_processes_are_a_shortfall(root, dockerd):
    policy = "extends: preset:container\naccept_weaker: [attach-files, raw-sockets]"
    owner = dockerd.launch(dockerd.image("busybox"), "sleep", "1000")
    guest = dockerd.launch(dockerd.image("busybox"), "sleep", "1000",
                           HostConfig={"PidMode": f"container:{owner}"})
    assert "shares a PID namespace" in root.try_attach(policy, guest).stderr


@HOST_ONLY
@pytest.mark.engine("landlock")
def test_raw_sockets_are_a_shortfall(root, dockerd):
    policy = "extends: preset:container\naccept_weaker: attach-files"
    usual, dropped = (dockerd.launch(dockerd.image("busybox"), "sleep", "1000", HostConfig=config)
                      for config in ({}, {"CapDrop": ["NET_RAW"]}))
    assert "accept_weaker: [raw-sockets]" in root.try_attach(policy, usual).stderr
    root.attach(policy, dropped)


@HOST_ONLY
def test_a_home_that_is_the_root_is_not_granted(root, dockerd):
    container = dockerd.launch(dockerd.image("busybox"), "sleep", "1000", User="4242")
    done = root.try_attach(POLICY + 'filesystem: {read_write: "~"}', container)
    assert done.returncode == 1 and "has no home" in done.stderr
    sandbox = root.attach(POLICY + "environment: {set: {CI: x}}", container)
    assert "cannot be attached" in root.events(sandbox).lifecycle("start")["warnings"][0]


@HOST_ONLY
def test_no_such_container_and_a_stopped_one(root, dockerd):
    stopped = dockerd.create(dockerd.image("busybox"), "true")
    for name, phrase in (("absent", "no container"), (stopped, "not running")):
        done = root.try_attach(POLICY, name)
        assert done.returncode == 1 and phrase in done.stderr.lower(), done.stderr


@HOST_ONLY
def test_detach_needs_no_dockerd(root, dockerd):
    container = dockerd.launch(dockerd.image("busybox"), "sleep", "1000", name="idle")
    sandbox = root.attach(POLICY, container)
    dockerd.kill()
    root.detach("idle")
    assert root.finish(sandbox).events.lifecycle("end")["reason"] == "detached"
    root.place.environment["DOCKER_HOST"] = "unix:///run/no-docker.sock"
