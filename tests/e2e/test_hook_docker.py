"""A container that Docker starts is under its policy from its first instruction, or never runs."""
import json
import os

import pytest

from support.dockerd import Dockerd
from support.waiting import wait_for
from test_hook import Guard

pytestmark = pytest.mark.containers

AGENTS = "match: {image: agents/*}"


@pytest.fixture
def guard(own_installation, place, engine, dockerd):
    guard = Guard(own_installation, place, engine)
    guard.set_up_docker(dockerd)
    yield guard
    dockerd.reset()
    guard.settle()


def agent(dockerd):
    return dockerd.image("busybox", "agents/a:1")


def other(dockerd):
    """An image with none of the agent's names."""
    return dockerd.image("musl")


@pytest.mark.guest("6.1")
def test_every_first_act_is_denied_and_an_unmatched_container_is_untouched(guard, dockerd):
    guard.start(AGENTS)
    assert dockerd.run(other(dockerd), *guard.probe, name="free") == (0, guard.unconfined)
    image = agent(dockerd)
    names = [f"shot-{n}" for n in range(5 if "PICKET_IN_GUEST" in os.environ else 50)]
    for name in names:
        assert dockerd.run(image, *guard.probe, name=name) == (0, guard.confined)
    events = guard.events()
    guard.assert_denied(events, len(names))
    denied = [event["container"] for event in events.denials()]
    assert sorted((each["name"], each["image"]) for each in denied) == sorted(
        (name, image) for name in names)
    assert "free" not in {event["container"]["name"] for event in events}


@pytest.mark.guest("6.12")
def test_exec_and_restart_are_covered_and_the_runtime_is_denied_nothing(guard, dockerd):
    guard.start(AGENTS)
    container = dockerd.launch(agent(dockerd), "/probe", "pause")
    assert dockerd.exec(container, *guard.probe) == (0, guard.confined)
    dockerd.cli("restart", "--time=0", container)
    assert dockerd.exec(container, *guard.probe, User="33") == (0, guard.confined)
    dockerd.remove(container)
    events = guard.events(id=container)
    guard.assert_denied(events, 2)
    assert len({event["sandbox"] for event in events}) == 2


@pytest.mark.host_only
def test_a_restart_policy_is_covered_each_time(guard, dockerd):
    guard.start(AGENTS)
    container = dockerd.launch(
        agent(dockerd), "sh", "-c", " ".join(guard.probe) + "; exit 1",
        HostConfig={"RestartPolicy": {"Name": "on-failure", "MaximumRetryCount": 3}})
    wait_for(lambda: dockerd.inspect(container)["State"]["Status"] == "exited", "the last try")
    assert dockerd.output(container) == guard.confined * 4
    guard.assert_denied(guard.events(id=container), 4)


@pytest.mark.host_only
def test_containers_come_back_with_a_dockerd_that_serves_no_request_yet(guard):
    guard.start("match: {image: agents/*, labels: {team: ml}}")
    with Dockerd() as dockerd:
        guard.set_up_docker(dockerd)
        agent(dockerd)
        how = {"HostConfig": {"RestartPolicy": {"Name": "always"}}, "StopSignal": "KILL"}
        covered, free = (dockerd.launch(dockerd.image("busybox"), "/probe", "pause",
                                        Labels={"team": team}, **how) for team in ("ml", "web"))
        dockerd.stop()
        dockerd.start()
        assert dockerd.exec(covered, *guard.probe) == (0, guard.confined)
        assert dockerd.exec(free, *guard.probe) == (0, guard.unconfined)
        dockerd.reset()
    guard.assert_denied(guard.events(id=covered))


@pytest.mark.host_only
def test_the_first_entry_to_match_by_name_label_or_image_wins(guard, dockerd):
    guard.start("match: {name: ci-*}", "match: {labels: {team: m*}}", AGENTS)
    for name, label, image, policy in (("ci-1", "ml", agent(dockerd), "p0"),
                                       ("two", "ml", agent(dockerd), "p1"),
                                       ("three", "web", agent(dockerd), "p2"),
                                       ("four", "web", other(dockerd), None)):
        done = dockerd.cli("run", "--rm", "--name", name, "--label", f"team={label}", image,
                           *guard.probe)
        assert done.stdout == (guard.confined if policy else guard.unconfined)
        if policy:
            guard.assert_denied(guard.events(name=name), policy=policy)


@pytest.mark.host_only
def test_an_image_is_known_by_its_id_its_other_names_and_a_tag_that_has_moved(guard, dockerd):
    guard.start("match: {image: moving/*}")
    image_id = dockerd.api("GET", f"/images/{dockerd.image('busybox', 'moving/a')}/json")["Id"]
    for spelling in (image_id, image_id[7:19], dockerd.image("busybox")):
        assert dockerd.run(spelling, *guard.probe) == (0, guard.confined)
    container = dockerd.create("moving/a", *guard.probe)
    dockerd.image("musl", "moving/a")
    try:
        assert dockerd.cli("start", "--attach", container).stdout == guard.confined
    finally:
        dockerd.cli("rmi", "moving/a")
    guard.assert_denied(guard.events(id=container, image="moving/a"))


@pytest.mark.host_only
def test_an_image_with_no_name_might_match_and_picketds_refusal_is_final(guard, dockerd):
    guard.start(AGENTS + ", without_picketd: start")
    nameless = dockerd.cli("commit", dockerd.create(agent(dockerd))).stdout.strip()
    done = dockerd.cli("run", "--rm", nameless, *guard.probe, check=False)
    assert done.returncode != 0 and not done.stdout
    assert guard.origin(0) in done.stderr and "its image has no name" in done.stderr


@pytest.mark.host_only
def test_with_picketd_down_a_match_is_refused_unless_its_entry_says_otherwise(guard, dockerd):
    guard.configure("match: {name: lax}, without_picketd: start", AGENTS)
    done = dockerd.cli("run", "--rm", "--name=strict", agent(dockerd), *guard.probe, check=False)
    assert done.returncode != 0 and not done.stdout
    assert (f"picket: container strict may not start: it matches {guard.origin(1)}, but no picketd "
            "is running") in done.stderr
    assert dockerd.run(agent(dockerd), *guard.probe, name="lax") == (0, guard.unconfined)
    assert dockerd.run(other(dockerd), *guard.probe) == (0, guard.unconfined)
    assert not guard.installation.is_listening()


@pytest.mark.host_only
def test_the_wrappers_own_failure_reaches_the_user(guard, dockerd):
    settings = json.loads(guard.picket("hook", "setup", "docker").stdout)
    arguments = settings["runtimes"]["picket"]["runtimeArgs"]
    arguments[arguments.index("--runtime") + 1] = "/no/runc"
    dockerd.reload(settings)
    done = dockerd.cli("run", "--rm", other(dockerd), *guard.probe, check=False)
    assert done.returncode != 0 and "picket: cannot run /no/runc" in done.stderr


@pytest.mark.host_only
def test_attach_says_why_a_container_will_not_do(guard, dockerd):
    def attach(name, status):
        return guard.picket("attach", "-p", guard.installation.root / "p0.yaml", name,
                            status=status).stderr

    guard.start("match: {name: none}")
    # A PATH without Podman, which would look at this machine's storage.
    guard.environment["PATH"] = "/usr/sbin"
    dockerd.reload({"runtimes": {"safe": {"path": str(guard.installation.root / "runsc")}},
                    "default-runtime": "runc"})
    dockerd.create(other(dockerd), "/probe", name="idle")
    dockerd.create(other(dockerd), "/probe", name="apart", HostConfig={"Runtime": "safe"})
    for name, words in (("absent", "has no container absent"), ("idle", "is not running"),
                        ("apart", "does not share this host's kernel"), ("a/b", "is not the name")):
        assert words in attach(name, 1)
    dockerd.launch(other(dockerd), "/probe", "pause", name="held")
    dockerd.cli("pause", "held")
    attach("held", 0)
    dockerd.cli("unpause", "held")
    assert dockerd.exec("held", *guard.probe) == (0, guard.confined)
