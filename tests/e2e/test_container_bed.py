"""The engines, images and cgroups that the container tests stand on. Picket plays no part."""
import json
import urllib.request

import pytest

from support import cgroups, host, images
from support.dockerd import DOCKER, STRANGER, ApiError, Dockerd
from support.names import API_V4
from support.network import OTHER_V4, Server
from support.place import Place
from support.registry import Registry
from support.waiting import wait_for

pytestmark = [pytest.mark.containers, pytest.mark.host_only]


def page_at(address):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://{address}/").read().decode()
    except OSError:
        return None


def test_container_reaches_files_and_the_other_host(dockerd, place, names):
    Server(place, "stream", f"{OTHER_V4}:80")
    Server(place, "stream", f"{API_V4}:80")
    place.write("late", "seen\n")
    dockerd.api("POST", "/networks/create", {"Name": "own"})
    for network, server in (("bridge", "192.0.2.53"), ("own", "127.0.0.11")):
        status, output = dockerd.run(
            dockerd.image("busybox"), "sh", "-c",
            f"cat /work/late; /resolve {OTHER_V4}:80 api.test:80; grep ^name /etc/resolv.conf",
            HostConfig={"Binds": [f"{place.work}:/work"], "NetworkMode": network, "PidsLimit": 64})
        assert (status, output) == (0, f"seen\nok\nok\nnameserver {server}\n")


@pytest.mark.host_only
@pytest.mark.parametrize("name", ["glibc", "musl"])
def test_dynamic_program_runs(dockerd, names, name):
    status, output = dockerd.run(dockerd.image(name, f"extra/{name}:1"), "/resolve", "api.test")
    assert status == 0 and API_V4 in output.split()


@pytest.mark.host_only
def test_nginx_serves(dockerd):
    container = dockerd.launch(dockerd.image("nginx"))
    assert wait_for(lambda: page_at(dockerd.address(container)), "nginx") == images.PAGE
    assert dockerd.exec(container, "cat", images.SECRET) == (0, images.SECRET_TEXT)
    pid = dockerd.inspect(container)["State"]["Pid"]
    assert cgroups.of_process(pid) == dockerd.cgroup.path / "docker" / container


@pytest.mark.host_only
def test_who_may_use_the_socket(dockerd):
    for user, status in ((host.user("ordinary"), 0), (STRANGER, 1)):
        with Place(user) as place:
            assert place.run(DOCKER, "--host", dockerd.host, "ps").returncode == status


@pytest.mark.host_only
def test_pull(dockerd):
    with Registry() as registry:
        assert dockerd.cli("run", "--rm", registry.reference, "/probe", "uid").stdout == "0\n"
        with pytest.raises(ApiError, match="404"):
            dockerd.api("POST", "/images/create", fromImage=f"{registry.address}/absent:1")


@pytest.mark.slow
@pytest.mark.host_only
def test_dockerd_restarts_and_leaves_nothing():
    mounts = host.mount_points()
    with Dockerd() as dockerd:
        dockerd.reload({"runtimes": {"more": {"path": "runc"}}, "default-runtime": "more"})
        assert dockerd.api("GET", "/info")["DefaultRuntime"] == "more"
        dockerd.reset()
        assert dockerd.api("GET", "/info")["DefaultRuntime"] == "runc"
        for end in (dockerd.kill, dockerd.stop):
            dockerd.launch(dockerd.image("busybox"), "sleep", "1000", StopSignal="KILL")
            end()
            dockerd.start()
        dockerd.launch(dockerd.image("busybox"), "sleep", "1000")
        assert len(dockerd.containers()) == 3
        processes = dockerd.cgroup.processes()
    assert not any(map(host.is_running, processes))
    assert not host.cgroups_of(dockerd.cgroup.path.name)
    assert host.mount_points() == mounts


def test_podman_runs_a_hook(podman, place):
    state = place.work / "state"
    (podman.hooks_dir / "hook.json").write_text(json.dumps({
        "version": "1.0.0", "when": {"always": True}, "stages": ["createRuntime"],
        "hook": {"path": "/bin/sh", "args": ["sh", "-c", f"cat >{state}"]}}))
    done = podman.cli("run", "--rm", podman.image("busybox"), "cat", images.SECRET)
    assert done.stdout == images.SECRET_TEXT
    assert json.loads(state.read_text())["pid"] > 1


def test_scratch_cgroup(place):
    with cgroups.Cgroup() as cgroup:
        nested = cgroup.child()
        pid = nested.probe(place).process.pid
        assert cgroups.of_process(pid) == nested.path
    assert not cgroup.path.exists() and not host.is_running(pid)
