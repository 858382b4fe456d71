"""The docker provider: the same policy, stdio, statuses and events, in a container."""
import json
import os
import signal
import subprocess

import pytest

from support import images
from support.containers import DockerPicket
from support.events import Events
from support.names import API_V4, OTHER
from support.network import OTHER_V4, Server
from support.terminal import Terminal
from support.waiting import wait_for

pytestmark = [pytest.mark.containers, pytest.mark.slow]
HOST_ONLY = pytest.mark.host_only
PROBE = {"exe": "/probe"}


@pytest.fixture
def picket(place, engine, installation, dockerd):
    yield DockerPicket(place, engine, installation, dockerd)
    assert not dockerd.containers(), "a container was left"


def check_files_and_programs(picket, place, dockerd):
    secret, note = f"read {images.SECRET}", place.write("private/note")
    assert dockerd.run(dockerd.image("busybox"), "/probe", *secret.split()) == (0, "ok\n")
    place.write("public")
    policy = place.policy("""
        filesystem:
          read_write: [$WORKSPACE]
          blocked: [private]  # blocked
        exec:
          allow: [/probe]
    """, "policy.yaml")
    run = picket.probe(secret, "read /workspace/private/note", "read public", "create made",
                       "create /tmp/scratch", "exec /bin/true", "write policy.yaml", policy=policy)
    assert run.answers == ["EACCES", "EACCES", "ok", "ok", "ok", "EACCES",
                           picket.by_engine("EACCES", "EROFS")]
    run.assert_denied("file", "read", images.SECRET, **PROBE)
    run.assert_denied("file", "read", "/workspace/private/note", policy.rule("blocked"),
                      "filesystem.blocked", **PROBE)
    run.assert_denied("exec", "exec", "/bin/busybox", reason="exec.allow", **PROBE)
    run.assert_denied("file", "write", "/workspace/policy.yaml", reason="policy-file", **PROBE)
    assert run.events.denials().total() == 4, run.events.denials().brief()
    assert note.exists() and (place.work / "made").stat().st_uid == place.user.uid
    assert 'filesystem: {read_only: ["/secret/key"]}' in run.err

    start = run.events.lifecycle("start")
    assert (start["provider"], start["workspace"]) == ("docker", str(place.work))
    assert start["container"]["name"] == f"picket-{start['sandbox']}"
    assert (start["container"]["image"], len(start["container"]["id"])) == (
        images.reference("busybox"), 64)
    assert all(event["container"] == start["container"] for event in run.events)


@pytest.mark.engine("lsm")
def test_files_and_programs_under_lsm(picket, place, dockerd):
    check_files_and_programs(picket, place, dockerd)


@pytest.mark.engine("landlock")
def test_files_and_programs_under_landlock(picket, place, dockerd):
    check_files_and_programs(picket, place, dockerd)


def test_a_scratch_image_is_confined_from_its_first_act(picket):
    picket.image = "scratch"
    run = picket.expect({"list /": "EACCES", "list /workspace": "ok", "create /tmp/a": "ok"})
    run.assert_denied("file", "read", "/", **PROBE)


@pytest.mark.parametrize("image", ["glibc", "musl"])
@pytest.mark.guest("6.1")
def test_names_and_loaders(picket, place, names, image):
    """Under exec.allow, so that the image's own loader and libraries have to be found."""
    picket.image = image
    allowed, other = (Server(place, "stream", f"{each}:80") for each in (API_V4, OTHER))
    assert picket.dockerd.run(picket.dockerd.image(image), "/resolve", "other.test:80") == (
        0, "ok\n")
    other.socket.accept()[0].close()
    names.first.arrivals()

    run = picket.run("/resolve", "api.test:80", "other.test:80", f"{OTHER}:80",
                     policy="exec: {allow: []}\nnetwork: {allow: [api.test:80]}")
    assert run.answers == ["ok", "unknown", "1"], run.err
    assert allowed.was_reached() and not other.was_reached()
    assert names.first.arrivals() == {"api.test"}
    run.assert_denied("net", "connect", f"{OTHER}:80", exe="/resolve")
    assert {event["target"] for event in run.events.denials()} == {"other.test", f"{OTHER}:80"}


def test_defaults_and_docker_exec(picket, place, dockerd):
    server = Server(place, "stream", f"{OTHER_V4}:80")
    sandbox = picket.start()
    container = picket.container()
    config = container["HostConfig"]
    assert (config["ReadonlyRootfs"], config["NetworkMode"], config["PidsLimit"]) == (
        True, "none", 256 + 1)
    assert sandbox.call("uid") == str(place.user.uid)
    status, out = dockerd.exec(
        container["Id"], "sh", "-c",
        "grep -E 'CapBnd|NoNewPrivs' /proc/1/status; "
        f"/probe connect {OTHER_V4}:80 read /secret/key")
    assert (status, out.split()) == (0, ["CapBnd:", "0" * 16, "NoNewPrivs:", "1", "EPERM",
                                         picket.by_engine("EACCES", "ok")])
    run = sandbox.finish()
    run.assert_denied("net", "connect", f"{OTHER_V4}:80", **PROBE)
    assert run.events.denials().total() == picket.by_engine(2, 1), run.events.denials().brief()
    assert not server.was_reached()


@HOST_ONLY
def test_stdio_and_statuses(picket):
    run = picket.shell("cat; echo to-err >&2; exit 7", input="through\n")
    assert (run.status, run.out, run.err) == (7, "through\n", "to-err\n")
    assert picket.shell("kill -TERM $$").status == 143
    assert picket.run("no-such-program").status == 127
    assert picket.run("cat", policy="exec: {deny: [cat]}").status == 126
    assert picket.run("sleep", "100", options=["--timeout", "1s"]).status == 124
    assert picket.shell("cat /secret/key; true", options=["--fail-on-denial"]).status == 123


@HOST_ONLY
def test_a_signal_reaches_the_command(picket):
    sandbox = picket.start()
    sandbox.process.send_signal(signal.SIGUSR1)
    assert sandbox.wait().status == 128 + signal.SIGUSR1


@HOST_ONLY
def test_a_terminal(picket, place):
    terminal = Terminal(place)
    terminal.run(picket, "sh", "-c", "stty size; read -r x; echo got-$x; exec cat")
    terminal.wait_for("^50 200")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert terminal.status() == 148
    terminal.type("fg")
    terminal.wait_for(r"^sh \.\./go")
    terminal.type("typed")
    terminal.wait_for("^got-typed")
    terminal.press("C-c")
    assert terminal.status() == 130


@HOST_ONLY
def test_the_environment_and_the_directory(picket, place):
    picket.image = "glibc"
    place.write(place.home / ".gitconfig", "[user]\n\tname = Made Up\n[core]\n\tpager = x\n")
    run = picket.shell(
        'env; cat "$GIT_CONFIG_GLOBAL" "$PICKET_DENIALS"', cwd=place.mkdir("sub"),
        env={"PASSED": "1", "KEPT_OUT": "1", "PATH": "/host/bin"},
        options=["--workspace", place.work],
        policy='environment: {pass: PASSED, set: {TOOLS: "$WORKSPACE/bin:${env:PATH}:$HOME"}}')
    run.assert_clean()
    assert {"PASSED=1", "FROM_IMAGE=glibc", "HOME=/root", images.PATH, "PWD=/workspace/sub",
            f"TOOLS=/workspace/bin:{images.PATH[5:]}:/root", "\tname = Made Up"} <= set(run.answers)
    assert "KEPT_OUT" not in run.out and "pager" not in run.out
    assert "FROM_IMAGE" not in picket.run("env", policy="environment: {deny: FROM_*}").out


@HOST_ONLY
def test_the_policy_chooses_the_provider_and_a_flag_cannot_lower_it(picket, place, dockerd):
    picket.image = None
    place.write(place.home / "team.yaml", "filesystem: {read_only: /secret}")
    policy = place.policy("extends: ~/team.yaml\nisolation: {provider: docker, image: $image}",
                          image=dockerd.image("busybox"))
    assert picket.run("cat", images.SECRET, policy=policy).out == images.SECRET_TEXT
    picket.assert_never_starts("cannot lower", policy=policy, options=["--provider", "local"])


@HOST_ONLY
@pytest.mark.users("root")
def test_whom_root_runs_as(picket, place):
    def uid(**how):
        run = picket.probe("uid", f"create made-{len(os.listdir(place.work))}", **how)
        assert run.answers[1] == "ok" and run.events.lifecycle("start")["owner"] == (
            4242 if how else 0)
        return int(run.answers[0])

    assert uid() == 0
    place.work.chmod(0o777)
    assert uid() == 65534
    place.work.chmod(0o755)
    os.chown(place.work, 4242, 4242)
    assert uid() == 4242
    assert uid(options=["--user", "tester"]) == 4242


@HOST_ONLY
def test_limits(picket):
    run = picket.probe("spawn 24", policy="resources: {pids: 12}")
    assert run.answers == ["11"] and "pids limit of 12" in run.err
    run = picket.run("/probe", "fill_mib", "96", policy="resources: {memory: 48m, cpu: 4096}")
    assert run.status == 137 and "memory limit" in run.err
    assert picket.probe("spawn 300").answers == ["255"]


@HOST_ONLY
@pytest.mark.users("root")
def test_the_root_is_writable_only_where_it_is_granted(picket):
    policy = "filesystem: {read_write: [/secret], private: [/root]}"
    picket.expect({"create /secret/new": "ok", "create /root/new": "ok",
                   "create /etc/new": "EROFS"},
                  policy=policy)


@HOST_ONLY
def test_a_rule_for_the_hosts_files_is_pointed_out(picket, place):
    run = picket.run("true", options=["--allow-read", place.outside, "--allow-net", "localhost:80"])
    assert "is not in the container" in run.err and "own loopback" in run.err


@HOST_ONLY
@pytest.mark.parametrize("rule", ["$root/home/project/secrets", "~/project/secrets", "~/*/secrets",
                                  "~/**/secrets", "~/alias/secrets", "~/{project,other}/secrets"])
def test_a_rule_that_names_the_workspace_by_the_hosts_path(picket, place, rule):
    project = place.mkdir(place.home / "project")
    place.symlink(place.home / "alias", project)
    for name in ("secrets/key", "secrets/spared", "deploy/script"):
        place.write(project / name)
    policy = place.policy(f"""
        accept_weaker: blocked-globs
        filesystem:
          read_write: ~/project
          read_only: ~/project/deploy
          blocked: {{path: "{rule}", except: ~/project/secrets/spared}}  # blocked
    """)
    run = picket.expect({"read secrets/key": "EACCES", "read secrets/spared": "ok",
                         "write deploy/script": "EROFS", "create new": "ok"},
                        policy=policy, cwd=project)
    run.assert_denied("file", "read", "/workspace/secrets/key", policy.rule("blocked"),
                      "filesystem.blocked", **PROBE)
    assert "is not in the container" not in run.err


@HOST_ONLY
def test_a_user_whom_the_image_does_not_know_has_a_home_and_a_host_name(picket):
    for policy in ("", 'filesystem: {private: ["~"]}', 'filesystem: {read_only: ["~/"]}'):
        run = picket.shell(f"ls ~ && hostname -i && ! cat {images.SECRET}", policy=policy)
        assert (run.status, run.out) == (0, "127.0.1.1\n"), run.err
        assert [event["target"] for event in run.events.denials()] == [images.SECRET]
    picket.shell("touch ~/a", policy="extends: preset:container\nisolation: {runtime: runc}\n"
                                     "resources: {pids: 4194304}").assert_clean()


@HOST_ONLY
def test_the_preset_is_refused_outside_a_container(picket):
    picket.image = None
    picket.assert_never_starts("preset:container would grant", policy="extends: preset:container")
    picket.assert_never_starts("cannot lower", policy="isolation: {image: any}",
                               options=["--provider", "local"])


@HOST_ONLY
def test_explain_and_check_answer_for_the_container(picket, place):
    policy = place.policy("""
        isolation: {image: any}
        filesystem: {read_write: $WORKSPACE, read_only: /app, blocked: /workspace/secrets}
    """)
    for op, target, status in (("write", "/workspace/a", 0), ("write", "a", 0),
                               ("write", "/tmp/a", 0),
                               ("read", place.work / "secrets/key", 1), ("read", "/app/x", 0)):
        done = place.run(picket.program, "policy", "explain", "-p", policy.path, op, target)
        assert done.returncode == status and "not consulted" in done.stderr, (target, done)
    done = place.run(picket.program, "policy", "check", policy.path)
    assert done.returncode == 0 and "not consulted" in done.stdout and "/app" not in done.stdout


@HOST_ONLY
def test_an_image_cannot_run_its_own_code_first(picket, place, dockerd):
    script = ["/bin/sh", "-c", "echo >/workspace/ran"]
    source = dockerd.create(dockerd.image("busybox"))
    dockerd.api("POST", "/commit", {"Entrypoint": script, "Volumes": {"/data": {}},
                                    "Healthcheck": {"Test": ["CMD", *script], "Interval": 10**6}},
                container=source, repo="eager")
    dockerd.remove(source)
    run = picket.shell("sleep 0.3; echo mine", options=["--image", "eager"])
    assert (run.status, run.out, os.listdir(place.work)) == (0, "mine\n", [])
    assert not dockerd.api("GET", "/volumes")["Volumes"]


@HOST_ONLY
def test_a_run_outlives_picketd(place, engine, own_installation, dockerd):
    picket = DockerPicket(place, engine, own_installation, dockerd)
    Server(place, "stream", f"{OTHER_V4}:80")
    own_installation.start()
    sandbox = picket.start(options=["--allow-net", f"{OTHER_V4}:80"])
    answers = {f"connect {OTHER_V4}:80": "ok", f"connect {OTHER_V4}:81": "EPERM",
               f"read {images.SECRET}": "EACCES"}
    own_installation.kill()
    sandbox.expect(answers)
    own_installation.start()
    sandbox.expect(answers)
    assert sandbox.finish().status == 0
    wait_for(lambda: not dockerd.containers() and not own_installation.sandboxes(), "the removal")
    lines = subprocess.check_output([picket.program, "events", "--json"],
                                    env={"PICKET_ROOT": own_installation.root}).splitlines()
    events = Events(map(json.loads, lines))
    assert events.denials().total() == 4 and events.lifecycle("end")["container"]
