"""Hosts that are not laid out in the plainest way: bind mounts, odd files, chroots, cgroups."""
import json
import os
import stat
import subprocess
import time
from pathlib import Path

import pytest

from support import host
from support.network import Server
from support.picket import Picket
from support.place import Place
from support.waiting import wait_for

CGROUPS = Path("/sys/fs/cgroup")
PURE_V2 = host.needs(lambda engine: (CGROUPS / "cgroup.procs").exists())


def test_a_bind_mount_is_no_way_around_a_block(picket, place):
    real = place.mkdir(place.outside / "project")
    secret = place.write(real / ".env")
    place.write(real / "plain")
    shown = place.mkdir(place.root / "shown")
    subprocess.run(["mount", "--bind", real, shown], check=True)
    place.callback(subprocess.run, ["umount", shown], check=True)

    place.assert_works_unconfined(f"read {secret}")
    run = picket.expect({f"read {secret}": "EACCES", "read .env": "EACCES", "read plain": "ok"},
                        policy="filesystem: {read_write: [$WORKSPACE], blocked: [.env]}", cwd=shown)
    run.assert_denied("file", "read", secret)


def test_a_device_in_a_read_only_part_cannot_be_written(picket, place):
    for directory in ("deploy", "open"):
        node = place.mkdir(directory) / "null"
        os.mknod(node, stat.S_IFCHR | 0o600, os.stat("/dev/null").st_rdev)
        place.own(node)
    policy = picket.policy("""
        filesystem:
          read_write: [$WORKSPACE]
          read_only: [deploy]  # rule
    """)
    place.assert_works_unconfined("write deploy/null")
    run = picket.expect({"write deploy/null": "EACCES", "write open/null": "ok"}, policy=policy)
    run.assert_denied("file", "write", place.work / "deploy/null", policy.rule("rule"),
                      "filesystem.read_only")


@pytest.mark.parametrize("owner, mode", [(0, 0o711), (None, 0o100)], ids=["root's", "own"])
def test_a_glob_covers_a_directory_that_cannot_be_listed(picket, place, owner, mode):
    place.write("closed/.env")
    place.write("plain")
    if owner is not None:
        os.chown(place.work / "closed", owner, owner)
    (place.work / "closed").chmod(mode)
    place.assert_works_unconfined("read closed/.env")
    run = picket.expect({"read closed/.env": "EACCES", "read plain": "ok"}, policy="""
        accept_weaker: [blocked-globs]
        filesystem: {read_write: [$WORKSPACE], blocked: ["**/.env"]}
    """)
    assert run.events.denials().where(target=str(place.work / "closed/.env"))


@pytest.mark.engine("lsm")
def test_a_writable_grant_cannot_become_a_link_for_the_next_run(picket, place):
    cache = place.mkdir(place.home / "cache")
    run = picket.expect({f"rmdir {cache}": "ok", f"symlink .ssh {cache}": "EACCES",
                         f"mkdir {cache}": "ok", f"symlink .ssh {cache}/link": "ok"},
                        options=["--allow-write", cache])
    run.assert_denied("file", "create", cache, "--allow-write", "symlink-over-rule")


def test_a_throw_away_home_keeps_the_users_git_identity(picket, place):
    place.write(place.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
    run = picket.run("git", "config", "user.name",
                     policy='filesystem: {read_write: [$WORKSPACE], private: ["~"]}')
    run.assert_clean()
    assert run.out == "Tester\n"


@pytest.mark.any_engine
@pytest.mark.users("root")
def test_root_follows_no_planted_directory_to_the_events_file(picket, place):
    victim = place.write(place.outside / "events.jsonl", "kept\n")
    place.symlink("logs", place.outside)
    done = place.run(picket.program, "run", "--events", "logs/events.jsonl", "--", "true")
    assert done.returncode == 125 and "symlink" in done.stderr
    assert victim.read_text() == "kept\n"


@pytest.mark.any_engine
@pytest.mark.users("root")
def test_a_caller_in_a_chroot_is_refused(picket, place):
    jail = place.mkdir(place.root / "jail")
    script = f'mount --rbind / {jail} && exec /usr/sbin/chroot {jail} "$@"'
    command = ["env", "-C", place.work, picket.program, "run", "--", "echo", "it ran"]
    assert place.run("unshare", "--mount", *command).stdout == "it ran\n"
    done = place.run("unshare", "--mount", "sh", "-c", script, "sh", *command)
    assert (done.returncode, done.stdout) == (125, "") and "chroot" in done.stderr


@pytest.mark.guest("6.1")
def test_a_failed_probe_takes_no_engine_away(place, engine, own_installation):
    own_installation.start()
    picket = Picket(place, engine, own_installation)
    refused = {f"read {place.secret()}": "EACCES"}
    sandbox = picket.start()
    limit = host.unified_cgroup_of(sandbox.id()).parent / "cgroup.max.descendants"
    sandbox.finish()

    limit.write_text("0")
    findings = json.loads(place.run(picket.program, "doctor", "--json").stdout)["findings"]
    limit.write_text("max")
    assert not any(finding["works"] for finding in findings if finding["name"] == engine)
    assert picket.expect(refused).events.lifecycle("start")["engine"] == engine


@pytest.fixture
def session(own_installation):
    """A cgroup like a login session's, removed once the picketd that was started in it has gone."""
    cgroup = CGROUPS / f"e2e-{own_installation.root.name}"
    cgroup.mkdir()
    yield cgroup
    own_installation.stop()
    wait_for(lambda: "populated 0" in (cgroup / "cgroup.events").read_text(), "the cgroup to empty")
    cgroup.rmdir()


def run_in(picket, session, *command, prefix=""):
    """The client starts picketd on demand, so both are in the session's cgroup."""
    argv, _ = picket.command_line(command, "resources: {memory: 32m}")
    return picket.place.run("sh", "-c", f'echo $$ >{session}/cgroup.procs && exec {prefix} "$@"',
                            "sh", *argv)


@PURE_V2
@pytest.mark.any_engine
@pytest.mark.users("root")
def test_limits_hold_when_picketd_shares_its_cgroup(place, engine, own_installation, session):
    done = run_in(Picket(place, engine, own_installation), session, host.probe(), "fill_mib", "96")
    assert done.returncode == 137 and "memory limit" in done.stderr


@PURE_V2
@pytest.mark.any_engine
@pytest.mark.users("root")
def test_a_limit_with_no_controller_is_a_shortfall(place, engine, own_installation, session):
    """As in a container, where the top of the tree has processes of its own."""
    remount = "umount /sys/fs/cgroup && mount -t cgroup2 none /sys/fs/cgroup"
    done = run_in(Picket(place, engine, own_installation), session, "echo", "it ran",
                  prefix=f"""unshare --cgroup --mount sh -c '{remount} && exec "$@"' sh""")
    assert (done.returncode, done.stdout) == (125, "") and "resource-limits" in done.stderr


@pytest.mark.guest("6.1")
def test_removing_the_pins_lifts_nothing(place, engine, own_installation):
    own_installation.start()
    server = Server(place, "datagram", "192.0.2.10:9009")
    sandbox = Picket(place, engine, own_installation).start()
    pins = list(own_installation.root.glob("bpf/*/*"))
    assert pins
    for pin in pins:
        pin.unlink()
    # The kernel lets go of an unpinned link only after a while.
    time.sleep(2)
    sandbox.expect({f"read {place.secret()}": "EACCES", "send 192.0.2.10:9009": "EPERM"})
    assert sandbox.finish().events.denials().where(op="send") and not server.was_reached()


@pytest.mark.any_engine
@pytest.mark.users("root", "ordinary")
def test_granting_the_disks_to_root_gets_a_warning(picket, user):
    has_disks = any(path.is_block_device() for path in Path("/dev").iterdir())
    run = picket.run("true", options=["--allow-read", "/"])
    assert (run.status, "disk devices" in run.err) == (0, has_disks and user.uid == 0)


def test_a_read_only_glob_under_tmp_is_no_shortfall(picket, place, user):
    data = place.enter_context(Place(user, "/tmp")).outside
    shown, other = place.write(data / "a.txt"), place.write(data / "a.key")
    place.assert_works_unconfined(f"read {other}")
    run = picket.expect({f"read {shown}": "ok", f"read {other}": "EACCES"},
                        policy=f'filesystem: {{read_only: ["{data}/*.txt"]}}')
    run.assert_denied("file", "read", other)
