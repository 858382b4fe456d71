"""`picket doctor` says whether each engine calls the hook, and what runs uncovered."""
import json
import shlex
import signal
import socket

import pytest

from support import host
from support.installation import Installation
from support.waiting import wait_for
from test_hook import Guard

pytestmark = [pytest.mark.containers, pytest.mark.host_only]

AGENTS = "match: {image: agents/*}"


@pytest.fixture
def guard(own_installation, place, engine):
    """Its PATH has runc, but not Podman, which would look at this machine's storage."""
    guard = Guard(own_installation, place, engine)
    guard.bin = place.mkdir("bin")
    guard.environment["PATH"] = f"{guard.bin}:/usr/sbin"
    return guard


def report(guard):
    return json.loads(guard.picket("doctor", "--json").stdout)


def provider(guard):
    (finding,) = (each for each in report(guard)["findings"] if each["name"] == "docker")
    return finding


def engine_and_uncovered(guard):
    containers = report(guard)["containers"]
    (engine,) = containers["engines"]
    return engine, containers["uncovered"]


def test_with_no_docker_it_says_so_in_one_line(guard):
    guard.installation.start()
    assert report(guard)["containers"] is None and not provider(guard)["works"]
    (line,) = (each for each in guard.picket("doctor").stdout.splitlines() if "ocker" in each)
    assert "no Docker answers" in line


@pytest.mark.slow
def test_a_stuck_docker_does_not_hang_it(guard):
    guard.installation.start()
    with socket.socket(socket.AF_UNIX) as stuck:
        stuck.bind(guard.environment["DOCKER_HOST"].removeprefix("unix://"))
        stuck.listen()
        assert "does not answer within" in provider(guard)["detail"]


def test_another_user_is_told_that_it_needs_root(guard, place):
    guard.start(AGENTS)
    done = place.run(host.programs() / "picket", "doctor", env=guard.environment)
    assert done.returncode == 0 and "only root can check them" in done.stdout


def complaints(guard):
    return [each["detail"] for each in report(guard)["containers"]["engines"]
            if each["name"] == "config"]


def test_a_configuration_that_picketd_has_not_read(guard):
    guard.installation.start()
    guard.configure(AGENTS)
    assert "changed since picketd read them" in complaints(guard)[0]
    guard.installation.daemon.send_signal(signal.SIGHUP)
    wait_for(lambda: not complaints(guard), "the reload")
    guard.installation.configure("containers: 7")
    assert "config.yaml:1" in complaints(guard)[0]


@pytest.mark.engine("landlock")
def test_an_entry_that_this_host_always_refuses(guard):
    guard.installation.configure("containers: [{match: {}, policy: preset:container}]")
    guard.installation.start()
    assert "has no lsm engine" in complaints(guard)[0]


def test_docker_before_and_after_the_set_up(guard, dockerd):
    guard.start(AGENTS)
    guard.environment["DOCKER_HOST"] = dockerd.host
    assert provider(guard)["works"] and "cgroup driver cgroupfs" in provider(guard)["detail"]
    image = dockerd.image("busybox", "agents/a:1")
    early = dockerd.launch(image, "/probe", "pause", name="early")
    dockerd.launch(dockerd.image("musl"), "/probe", "pause")
    finding, _ = engine_and_uncovered(guard)
    assert not finding["works"] and "picket hook setup docker" in finding["remedy"]

    with Installation() as another:
        Guard(another).set_up_docker(dockerd)
        assert "another installation" in engine_and_uncovered(guard)[0]["detail"]
    guard.set_up_docker(dockerd)
    dockerd.launch(image, "/probe", "pause")
    finding, (missed,) = engine_and_uncovered(guard)
    assert finding["works"]
    assert (missed["id"], missed["name"], missed["rule"]) == (early, "early", guard.origin(0))
    assert missed["command"] in guard.picket("doctor").stdout

    assert dockerd.exec(early, *guard.probe) == (0, guard.unconfined)
    guard.picket(*shlex.split(missed["command"])[1:])
    assert dockerd.exec(early, *guard.probe) == (0, guard.confined)
    assert not engine_and_uncovered(guard)[1]
    dockerd.reset()
    guard.assert_denied(guard.events(id=early))


def test_podman_before_and_after_the_set_up(guard, podman, place):
    guard.start(AGENTS)
    ours = ["/usr/bin/env", *map("=".join, podman.environment.items()), *podman.command_line()]
    place.write(guard.bin / "podman", f'#!/bin/sh\nexec {shlex.join(map(str, ours))} "$@"\n', 0o755)
    guard.environment["CONTAINERS_CONF"] = str(
        place.write("containers.conf", f"[engine]\nhooks_dir = [\n  '{podman.hooks_dir}',\n]\n"))
    launch = ("run", "--detach", "--network=host", podman.image("busybox", "agents/a:1"), "/probe",
              "pause")
    early = podman.cli(*launch).stdout.strip()
    assert not engine_and_uncovered(guard)[0]["works"]

    guard.set_up_podman(podman)
    podman.cli(*launch)
    finding, (missed,) = engine_and_uncovered(guard)
    assert finding["works"] and (missed["engine"], missed["id"]) == ("podman", early)

    assert podman.cli("exec", early, *guard.probe).stdout == guard.unconfined
    guard.picket(*shlex.split(missed["command"])[1:])
    assert podman.cli("exec", early, *guard.probe).stdout == guard.confined
    assert not engine_and_uncovered(guard)[1]
    podman.reset()
    guard.assert_denied(guard.events(id=early))
