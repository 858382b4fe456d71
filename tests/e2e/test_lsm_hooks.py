"""The LSM hooks that nothing else shows: a rarer call, or one that seccomp would refuse first.

Each probe is root's, with every capability and no filter, and is moved into a running sandbox.
"""
import os
import socket
import subprocess

import pytest

from support import host
from support.picket import ANY

pytestmark = [pytest.mark.engine("lsm"), pytest.mark.users("root")]

POLICY = """
    filesystem:
      read_write: [$WORKSPACE]
      read_only: [$root/shelf]  # ro
"""


def move(probe, sandbox):
    (host.unified_cgroup_of(sandbox.id()) / "cgroup.procs").write_text(str(probe.process.pid))
    return probe


def mount(place, *arguments):
    subprocess.run(["mount", *arguments], check=True)
    place.callback(subprocess.run, ["umount", "--lazy", arguments[-1]], check=True)
    return arguments[-1]


def test_flags_acls_watches_and_open_files(picket, place):
    kept, own = place.write(place.root / "shelf/file"), place.write("file")
    policy = place.policy(POLICY)
    answers = {f"setflags {kept}": "EACCES", f"setflags {own}": "ok",
               f"removeacl {kept}": "EACCES", f"removeacl {own}": "ok",
               f"watch {place.outside}": "EACCES", f"watch {kept.parent}": "ok",
               "ftruncate": "EACCES", f"hold_write {own}": "ok"}
    probe = place.bystander()
    for call in (f"hold_write {kept}", *answers, f"hold_write {kept}"):
        assert probe.call(call) == "ok", call

    sandbox = picket.start(policy=policy)
    move(probe, sandbox).expect(answers)
    assert probe.call("ftruncate") == "ok"
    run = sandbox.finish()
    for op, count in (("setattr", 2), ("write", 1)):
        run.assert_denied("file", op, kept, policy.rule("ro"), "filesystem.read_only", count)
    run.assert_denied("file", "read", place.outside)


def test_an_attribute_is_judged_by_the_mount_that_was_used(picket, place):
    """The hook is given no mount, and the working directory's leads to a name that is writable."""
    own, shelf = place.write("source/file"), place.mkdir(place.root / "shelf")
    policy = place.policy(POLICY)
    sandbox = picket.start(policy=policy)
    kept = mount(place, "--bind", own.parent, shelf) / "file"
    place.assert_works_unconfined(f"setxattr {kept}", f"hold {kept}", "fsetxattr")
    move(place.bystander(), sandbox).expect({f"setxattr {kept}": "EACCES", f"setxattr {own}": "ok"})
    probe = move(place.bystander(), sandbox)
    for file, answer in ((kept, "EACCES"), (own, "ok")):
        probe.expect({f"hold {file}": "ok", "fsetxattr": answer})
    sandbox.finish().assert_denied("file", "setattr", kept, policy.rule("ro"),
                                   "filesystem.read_only", count=2)


def test_mounts_tracing_and_socket_families(picket, place):
    point = mount(place, "-t", "tmpfs", "tmpfs", place.mkdir("point"))
    packet = f"socket {socket.AF_PACKET:d} {socket.SOCK_RAW:d} 0"
    answers = {**{f"{call} {point}": "EPERM" for call in ("umount", "move_mount", "pivot_root")},
               packet: "EPERM", f"socket {socket.AF_UNIX:d} {socket.SOCK_STREAM:d} 0": "ok",
               f"list {point}": "ok", "traceme": "EPERM"}
    place.assert_works_unconfined(*answers)

    sandbox = picket.start()
    move(place.bystander(), sandbox).expect(answers)
    run = sandbox.finish()
    run.assert_denied("privilege", "mount", point, count=2)
    run.assert_denied("privilege", "chroot", point)
    run.assert_denied("privilege", "trace", f"pid:{os.getpid()}")
    run.assert_denied("net", "socket", ANY, reason="socket-type")
