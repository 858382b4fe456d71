"""A container that Podman starts is under its policy from its first instruction, or never runs."""
import subprocess

import pytest

from support.place import TEXT
from support.waiting import DEADLINE_S, wait_for
from test_hook import Guard

pytestmark = [pytest.mark.containers, pytest.mark.guest("6.12")]

AGENTS = "match: {image: agents/*}"


@pytest.fixture
def guard(own_installation, place, engine, podman):
    guard = Guard(own_installation, place, engine)
    guard.set_up_podman(podman)
    yield guard
    podman.reset()
    guard.settle()


def run(guard, podman, image, *options, **how):
    return podman.cli("run", "--rm", "--network=host", *options, image, *guard.probe, **how)


def test_a_run_that_matches_by_label_is_denied_and_another_is_untouched(guard, podman):
    guard.start("match: {image: agents/*, labels: {team: ml}}")
    image = podman.image("busybox", "agents/a:1")
    assert run(guard, podman, image, "--label=team=web").stdout == guard.unconfined
    assert run(guard, podman, image, "--label=team=ml", "--name=one").stdout == guard.confined
    events = guard.events()
    guard.assert_denied(events)
    assert events == guard.events(name="one", image="localhost/agents/a:1")


@pytest.mark.host_only
def test_the_first_entry_to_match_wins_whatever_the_annotations_say(guard, podman):
    guard.start("match: {name: ci-*}", AGENTS)
    image = podman.image("busybox", "agents/a:1")
    image_id = podman.cli("image", "inspect", "--format={{.Id}}", image).stdout.strip()
    posing = ["--annotation=io.container.manager=other",
              "--annotation=io.kubernetes.cri.container-type=container",
              "--annotation=io.kubernetes.cri.container-name=free",
              "--annotation=io.kubernetes.cri.image-name=free"]
    for name, spelling, policy in (("ci-1", image, "p0"), ("by-id", image_id[:12], "p1"),
                                   ("by-alias", podman.image("busybox"), "p1")):
        assert run(guard, podman, spelling, f"--name={name}", *posing).stdout == guard.confined
        guard.assert_denied(guard.events(name=name), policy=policy)
    assert run(guard, podman, podman.image("musl")).stdout == guard.unconfined


@pytest.mark.host_only
def test_with_hooks_dir_as_the_set_up_has_it_a_restart_policy_is_covered(guard, podman):
    guard.start("match: {labels: {team: ml}}")
    settings = guard.installation.write("containers.conf", "$usual\nhooks_dir = ['$hooks']\n",
                                        usual=(podman.root / "containers.conf").read_text(),
                                        hooks=podman.hooks_dir)
    argv = podman.command_line(
        "run", "--detach", "--name=again", "--network=host", "--restart=on-failure:2",
        "--label=team=ml", podman.image("busybox"), "sh", "-c", " ".join(guard.probe) + "; exit 1")
    subprocess.run([word for word in argv if not str(word).startswith("--hooks-dir")], check=True,
                   env={**podman.environment, "CONTAINERS_CONF": str(settings)},
                   capture_output=True, timeout=DEADLINE_S, **TEXT)
    wait_for(lambda: podman.cli("logs", "again").stdout.count("\n") == 6, "the last try")
    assert podman.cli("logs", "again").stdout == guard.confined * 3
    guard.assert_denied(guard.events(name="again"), 3)


@pytest.mark.host_only
def test_with_picketd_down_only_a_match_is_refused(guard, podman):
    guard.configure("match: {labels: {team: ml}}")
    image = podman.image("busybox")
    done = run(guard, podman, image, "--label=team=ml", check=False)
    assert done.returncode != 0 and not done.stdout
    # crun keeps a hook's words to itself.
    assert podman.runtime == "crun" or f"it matches {guard.origin(0)}" in done.stderr
    assert run(guard, podman, image).stdout == guard.unconfined
