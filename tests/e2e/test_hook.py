"""`picket hook` with no engine: the wrapper, the set-up, and what the hook decides by itself.

The other test_hook files take Guard from here.
"""
import json
import os
import socket
import subprocess
import threading

import pytest

from support import host, images
from support.enclosure import PATH
from support.events import Events
from support.network import OTHER_V4, Server
from support.place import TEXT, words
from support.waiting import DEADLINE_S, wait_for

OPEN, CLOSED = f"{OTHER_V4}:9000", f"{OTHER_V4}:9001"
POLICY = """
    name: $name
    extends: [preset:container]
    accept_weaker: $weaker
    filesystem: {blocked: [/secret]}
    network: {allow: ["$open"]}
"""


class Guard:
    """An installation with `containers`, and an act that its policies forbid.

    The act is a read under lsm, and a connect under landlock, which can attach no file rule.
    """

    def __init__(self, installation, place=None, engine=None):
        self.installation, self.engine = installation, engine
        self.environment = {"PATH": PATH, "PICKET_ROOT": str(installation.root),
                            "DOCKER_HOST": f"unix://{installation.root}/no-docker",
                            "CONTAINERD_ADDRESS": f"{installation.root}/no-containerd"}
        if engine == "lsm":
            self.forbidden, self.allowed = f"read {images.SECRET}", "read /etc/passwd"
            self.kind, self.refusal = "file", "EACCES"
        else:
            self.forbidden, self.allowed = f"connect {CLOSED}", f"connect {OPEN}"
            self.kind, self.refusal = "net", "EPERM"
        if engine == "landlock":
            for address in (OPEN, CLOSED):
                Server(place, "stream", address)
        self.probe = ["/probe", *words([self.forbidden, self.allowed])]
        self.confined, self.unconfined = f"{self.refusal}\nok\n", "ok\nok\n"

    def configure(self, *entries):
        """Each is the inside of an entry, but for its policy, which is named p0, p1 and so on."""
        weaker = "[raw-sockets]" if self.engine == "lsm" else "[attach-files, raw-sockets]"
        for number in range(len(entries)):
            self.installation.write(f"p{number}.yaml", POLICY, name=f"p{number}", open=OPEN,
                                    weaker=weaker)
        self.installation.configure("containers:\n" + "".join(
            f"  - {{{entry}, policy: p{number}.yaml}}\n" for number, entry in enumerate(entries)))

    def start(self, *entries):
        self.configure(*entries)
        self.installation.start()

    def origin(self, number):
        return f"{self.installation.config_path}:{number + 2}"

    def picket(self, *arguments, status=0, **options):
        done = subprocess.run([host.programs() / "picket", *arguments], env=self.environment,
                              capture_output=True, timeout=DEADLINE_S, **TEXT, **options)
        assert done.returncode == status, done
        return done

    def set_up_docker(self, dockerd):
        self.environment["DOCKER_HOST"] = dockerd.host
        dockerd.reload(json.loads(self.picket("hook", "setup", "docker").stdout))

    def set_up_podman(self, podman):
        (podman.hooks_dir / "picket.json").write_text(self.picket("hook", "setup", "podman").stdout)

    def settle(self):
        wait_for(lambda: not self.installation.sandboxes(), "picketd to let the containers go")

    def events(self, **container):
        """Of the containers that have these fields, once all have ended."""
        self.settle()
        logged = map(json.loads, self.picket("events", "--json").stdout.splitlines())
        return Events(event for event in logged if "container" in event
                      and container.items() <= event["container"].items())

    def assert_denied(self, events, count=1, policy="p0"):
        """These events hold that many denials of the act, and no other."""
        op, target = self.forbidden.split()
        events.assert_denial({"kind": self.kind, "op": op, "target": target}, count,
                             policy=policy, engine=self.engine, exe="/probe")
        assert events.denials().total() == count, events.denials().brief()


@pytest.fixture
def guard(own_installation):
    return Guard(own_installation)


def bundle(guard, text):
    return guard.installation.write("bundle/config.json", text).parent


def hook(guard, notes, *options, status):
    """Runs the hook for a made-up container. No picketd may be running."""
    config = {"root": {"path": "rootfs"}, "process": {"args": ["sh"]}, "annotations": notes}
    state = {"id": "made-up", "pid": os.getpid(), "bundle": str(bundle(guard, json.dumps(config)))}
    done = guard.picket("hook", "run", *options, input=json.dumps(state), status=status)
    assert len(done.stderr.splitlines()) == status and not done.stdout
    return done.stderr


def from_containerd(image, name="app"):
    return {"io.kubernetes.cri.container-type": "container",
            "io.kubernetes.cri.container-name": name, "io.kubernetes.cri.image-name": image}


def from_crio(image, **labels):
    return {"io.kubernetes.cri-o.ContainerType": "container", "io.kubernetes.container.name": "app",
            "io.kubernetes.cri-o.ImageName": image,
            "io.kubernetes.cri-o.Labels": json.dumps(labels)}


@pytest.mark.host_only
@pytest.mark.parametrize("notes, words", [
    (from_containerd("docker.io/agents/a:1"), "matches {0}"),
    (from_containerd("docker.io/lax/a:1"), None),
    (from_containerd("docker.io/library/nginx:1"), None),
    (from_containerd("docker.io/teams/a:1"), "might match {2} (containerd tells a hook no labels)"),
    (from_crio("docker.io/teams/a:1", team="ml"), "matches {2}"),
    (from_crio("docker.io/teams/a:1", team="web"), None),
    ({"io.kubernetes.cri.container-type": "sandbox"}, "might match {0}"),
    ({}, "might match {0} (its engine tells a hook no name"),
])
def test_with_no_picketd_only_what_cannot_match_starts(guard, notes, words):
    guard.configure("match: {image: agents/*}", "match: {image: lax/*}, without_picketd: start",
                    "match: {image: teams/*, labels: {team: ml}}")
    said = hook(guard, notes, status=1 if words else 0)
    if words:
        assert words.format(*map(guard.origin, range(3))) in said
        assert "no picketd is running" in said
    assert not guard.installation.socket.exists()


@pytest.mark.host_only
def test_no_configuration_starts_all_and_a_broken_one_nothing(guard):
    hook(guard, {}, status=0)
    guard.installation.configure("containers: [")
    assert "configuration cannot be read" in hook(guard, from_containerd("nginx"), status=1)


@pytest.mark.host_only
def test_a_picketd_that_is_silent_or_hangs_up_counts_as_none(guard):
    guard.configure("match: {image: agents/*}")
    with socket.socket(socket.AF_UNIX) as silent:
        silent.bind(str(guard.installation.socket))
        silent.listen()
        closer = threading.Thread(target=lambda: silent.accept()[0].close())
        closer.start()
        assert "hung up" in hook(guard, from_containerd("agents/a"), status=1)
        closer.join()
        assert "within 1 s" in hook(guard, from_containerd("agents/a"), "--timeout", "1", status=1)
        hook(guard, from_containerd("nginx"), "--timeout", "1", status=0)


@pytest.mark.host_only
def test_a_name_stays_text(guard):
    guard.configure("match: {}")
    assert "a\\x1b[2J b may" in hook(guard, from_containerd("x", "a\x1b[2J\nb"), status=1)


@pytest.mark.host_only
@pytest.mark.parametrize("state", ["", "[]", '{"id": "a", "pid": 1, "bundle": "/"}'])
def test_a_state_that_is_none_or_from_another_stage_refuses(guard, state):
    assert "createRuntime" in guard.picket("hook", "run", input=state, status=1).stderr


def wrap(guard, *arguments, **how):
    return guard.picket("hook", "runtime", "--runtime", "/bin/echo", "--", *arguments, **how)


@pytest.mark.host_only
@pytest.mark.parametrize("call", ["create --bundle {} id", "--root kill --new x run -b={} id",
                                  "--log=/dev/null restore --bundle={} id", "create id"])
def test_the_wrapper_adds_the_hook_once_and_changes_nothing_else(guard, call):
    before = '{"process": {"rlimits": [{"hard": 18446744073709551615}]} }'
    directory = bundle(guard, before)
    call = call.format(directory)
    for _ in range(2):
        done = wrap(guard, *call.split(), cwd="/" if "/" in call else directory)
        assert done.stdout == call + "\n"
    after = (directory / "config.json").read_text()
    assert after.startswith(before[:-1])
    (added,) = json.loads(after)["hooks"]["createRuntime"]
    assert added["path"] == str(host.programs() / "picket")


@pytest.mark.host_only
def test_the_wrapper_passes_other_calls_on_and_stops_what_it_cannot_hook(guard):
    directory = bundle(guard, "{")
    assert wrap(guard, "exec", "id", "create", cwd=directory).stdout == "exec id create\n"
    done = wrap(guard, "--log", directory / "log", "create", "id", cwd=directory, status=1)
    assert not done.stdout and "cannot add the hook" in done.stderr
    assert json.loads((directory / "log").read_text()) == {"level": "error",
                                                           "msg": done.stderr.strip()}


@pytest.mark.host_only
def test_the_set_up_names_this_installation_and_changes_nothing(guard):
    overview = guard.picket("hook", "setup").stdout
    for word in ("daemon.json", "hooks.d", "base_runtime_spec", "It misses",
                 host.programs() / "picket", *guard.environment["DOCKER_HOST"].split()):
        assert str(word) in overview
    assert overview.count(f'"--root", "{guard.installation.root}"') == 3
    assert not list(guard.installation.root.iterdir())
    assert "use docker, podman" in guard.picket("hook", "setup", "lxc", status=1).stderr
    guard.environment["PICKET_ROOT"] += "/a b"
    done = guard.picket("hook", "setup", "docker", status=1)
    assert not done.stdout and "no spaces" in done.stderr
