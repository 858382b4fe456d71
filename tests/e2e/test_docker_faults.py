"""What goes wrong with Docker gives one clear message, and never an unconfined command."""
import http.server
import signal
import socketserver
import threading

import pytest

from support import host
from support.containers import DockerPicket
from support.dockerd import STRANGER
from support.network import Server
from support.picket import Sandbox
from support.place import Place
from support.registry import Registry
from support.waiting import wait_for

pytestmark = [pytest.mark.containers, pytest.mark.slow, pytest.mark.host_only]


@pytest.fixture
def picket(place, engine, installation, dockerd):
    yield DockerPicket(place, engine, installation, dockerd)
    wait_for(lambda: not dockerd.containers() and not installation.sandboxes(), "the removal")


def start_fully(picket, dockerd):
    """The command may run before Docker has answered the request to start it."""
    sandbox = picket.start()
    (container,) = wait_for(lambda: dockerd.api("GET", "/containers/json"), "Docker's start")
    assert dockerd.inspect(container["Id"])["State"]["Running"]
    sandbox.expect({"list /workspace": "ok"})
    return sandbox


def assert_one_message(picket, *phrases, **how):
    run = picket.assert_never_starts(*phrases, **how)
    assert len(run.err.splitlines()) == 1, run.err


@pytest.mark.parametrize("address, phrase", [
    ("unix:///run/no-docker.sock", "start dockerd"),
    ("tcp://127.0.0.1:9", "start dockerd"),
    ("tcp://192.0.2.10:2375", "remote Docker"),
    ("ssh://someone@192.0.2.10", "remote Docker"),
    ("/run/docker.sock", "unix://"),
])
def test_a_docker_that_cannot_be_used(picket, place, address, phrase):
    remote = Server(place, "stream", "192.0.2.10:2375")
    assert_one_message(picket, address, phrase, env={"DOCKER_HOST": address})
    assert not remote.was_reached()


def test_a_rootless_docker(picket, place):
    path = place.root / "rootless.sock"
    assert place.bystander().call(f"listen unix:{path}") == "ok"
    assert_one_message(picket, "rootless", env={"DOCKER_HOST": f"unix://{path}"})


def test_a_user_who_may_not_use_docker(picket, engine, installation, dockerd):
    with Place(STRANGER) as place:
        assert_one_message(DockerPicket(place, engine, installation, dockerd), "may not use Docker")


def mock_docker(place, version):
    """Offers a version of the API, and refuses all else. Returns its address and what it hears."""
    paths = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200 if self.path == "/_ping" else 400)
            self.send_header("Api-Version", version)
            self.end_headers()
            self.wfile.write(b'{"message": "bind source path does not exist\\u001b[2J"}')

        do_POST = do_DELETE = do_GET

        def log_message(self, *_):
            pass

    path = place.root / "mock.sock"
    server = place.enter_context(socketserver.UnixStreamServer(str(path), Handler))
    path.chmod(0o666)
    threading.Thread(target=server.serve_forever).start()
    place.callback(server.shutdown)
    return f"unix://{path}", paths


@pytest.mark.parametrize("offered, used",
                         [("1.41", "/v1.41/"), ("1.52", "/v1.44/"), ("1.24", None)])
def test_the_version_is_negotiated(picket, place, offered, used):
    address, paths = mock_docker(place, offered)
    assert_one_message(picket, *(["on this host", "does not exist\\x1b"] if used else ["upgrade"]),
                       env={"DOCKER_HOST": address})
    assert paths[0] == "/_ping" and {path[:7] for path in paths[1:]} == ({used} if used else set())


def test_a_missing_image_is_pulled(picket, place):
    registry = place.enter_context(Registry())
    name = registry.reference.removesuffix(":latest")
    run = picket.probe("uid", options=["--image", name])
    assert "pulling it" in run.err and "Pull complete" in run.err and "\r" not in run.err
    assert not any("tags/list" in path for path in registry.requests)
    assert picket.probe("uid", options=["--image", name]).err == ""
    picket.assert_never_starts(f"there is no image {registry.address}/absent",
                               options=["--image", f"{registry.address}/absent"])


def test_a_pull_can_be_interrupted(picket, place):
    silent = Server(place, "stream", "127.0.0.1:5000")
    sandbox = Sandbox(picket, ["true"], None, ["--image", "127.0.0.1:5000/slow"])
    assert silent.was_reached(wait=True)
    sandbox.process.send_signal(signal.SIGINT)
    assert sandbox.wait().status == 130


@pytest.mark.engine("landlock")
def test_a_shortfall_leaves_no_container(picket, dockerd):
    picket.assert_never_starts("blocked-globs",
                               policy='filesystem: {read_write: ., blocked: "**/.env"}')
    assert not dockerd.containers()


def test_a_workspace_that_docker_does_not_see(picket, place):
    host.require("mount")
    with Place(host.user("root")) as roots:
        assert roots.run("mount", "-t", "tmpfs", "tmpfs", place.work).returncode == 0
        roots.callback(roots.run, "umount", "-l", place.work)
        assert_one_message(picket, "Docker sees another directory")


@pytest.mark.parametrize("turns", range(6))
def test_a_client_that_is_killed_at_any_point(picket, installation, dockerd, turns):
    """The fixture checks that nothing is left."""
    sandbox = Sandbox(picket, ["sleep", "1000"], None, [])
    wait_for(installation.sandboxes, "the run to begin")
    for _ in range(turns * turns * 8):
        dockerd.containers()
    sandbox.process.kill()
    assert sandbox.wait().status == -signal.SIGKILL


@pytest.mark.parametrize("verb, status, phrase", [("stop", 143, "told to stop"),
                                                  ("kill", 137, "docker kill")])
def test_docker_ends_the_container(picket, dockerd, verb, status, phrase):
    sandbox = start_fully(picket, dockerd)
    dockerd.api("POST", f"/containers/{picket.container()['Id']}/{verb}")
    run = sandbox.wait()
    assert run.status == status and phrase in run.err


def test_dockerd_restarts(picket, dockerd):
    sandbox = start_fully(picket, dockerd)
    dockerd.stop()
    run = sandbox.wait()
    dockerd.start()
    assert run.status == 143 and "dockerd is stopping or restarting" in run.err


def test_dockerd_crashes(picket, dockerd):
    sandbox = start_fully(picket, dockerd)
    dockerd.kill()
    sandbox.expect({"read /secret/key": "EACCES", "list /workspace": "ok"})
    run = sandbox.finish()
    dockerd.start()
    assert run.status == 0 and "dockerd has gone away" in run.err
    run.assert_denied("file", "read", "/secret/key", exe="/probe")
