"""A workload has no privilege, gains none, and reaches no process outside."""
import collections
import os
import shutil

import pytest

from support import host
from support.picket import ANY

BOTH = pytest.mark.users("root", "ordinary")
AS_ROOT = pytest.mark.users("root")

# The probe's names. What comes before a dash is the call, which is the event's target.
REFUSED_CALLS = [
    *(f"{call}-{namespace}" for call in ("unshare", "clone")
      for namespace in ("user", "mount", "cgroup", "uts", "ipc", "pid", "net")),
    "unshare-time", "setns", "mount", "umount2", "pivot_root", "chroot", "open_tree", "move_mount",
    "fsopen", "fsconfig", "fsmount", "fspick", "mount_setattr", "bpf", "perf_event_open", "keyctl",
    "add_key", "request_key", "syslog", "userfaultfd", "open_by_handle_at", "ioctl-tiocsti",
    "ioctl-tiocsti-high-bits", "ioctl-tioclinux",
    *(f"ioctl-{request}{version}" for request in ("snap-create", "subvol-create", "snap-destroy")
      for version in ("", "-v2")),
]


@BOTH
def test_no_capabilities(picket, user):
    status = host.status_fields(picket.run("cat", "/proc/self/status").out)
    for field in ("CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb"):
        assert int(status[field], 16) == 0, field
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert status["Uid"].split() == [str(user.uid)] * 4
    assert status["Gid"].split() == [str(user.gid)] * 4


@AS_ROOT
def test_root_does_not_override_permissions(picket, place):
    file = place.write("file", mode=0o600)
    os.chown(file, host.user("ordinary").uid, -1)
    calls = {"read file": "EACCES", "chroot": "EPERM", "setuid 1": "EPERM"}
    place.assert_works_unconfined(*calls)
    picket.expect(calls)


def test_a_set_uid_program_gains_nothing(picket, place, user):
    program = shutil.copy("/usr/bin/id", place.work)
    os.chmod(program, 0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("/var/tmp is mounted nosuid")
    place.callback(os.unlink, program)
    assert place.run(program, "-u").stdout == "0\n"
    assert picket.run(program, "-u").answers == [str(user.uid)]


@AS_ROOT
def test_dangerous_calls_are_refused(picket, place):
    calls = [f"syscall {name}" for name in REFUSED_CALLS]
    # Most fail on their harmless arguments, which shows that the kernel looked at them.
    assert "EPERM" not in place.unconfined(*calls)
    run = picket.expect({**dict.fromkeys(calls, "EPERM"), "syscall unshare-files": "ok",
                         "syscall ioctl-tcgets": "EBADF"})
    # The kernel too gives EPERM for some, for want of a capability. Only the event tells who did.
    counts = dict(collections.Counter(name.partition("-")[0] for name in REFUSED_CALLS))
    assert {call: run.events.denials().where(target=call).total() for call in counts} == counts
    for target, count in counts.items():
        run.assert_denied("privilege", "syscall", target, reason=ANY, count=count)
    assert run.events.denials().total() == len(calls)


@AS_ROOT
def test_calls_that_libraries_try_first_are_quietly_absent(picket, place):
    assert place.unconfined("syscall clone3") == ["EINVAL"]
    calls = ["clone3", "io_uring_setup", "io_uring_enter", "io_uring_register"]
    picket.expect({f"syscall {call}": "ENOSYS" for call in calls}).assert_clean()


@host.needs(lambda engine: host.runs_i386())
def test_a_foreign_abi_is_refused(picket):
    assert picket.probe("i386").answers[0] in ("EPERM", "ENOSYS", "signal:31")


@AS_ROOT
def test_the_kernels_settings_and_cgroups_are_out_of_reach(picket, place):
    """The files are opened and never written."""
    sandbox = picket.start(policy="filesystem: {read_write: [/proc, /sys]}")
    procs = host.unified_cgroup_of(sandbox.id()).parent / "cgroup.procs"
    answers = {"write /proc/sys/net/ipv4/ip_default_ttl": "EROFS", f"write {procs}": "ENOENT"}
    place.assert_works_unconfined(*answers)
    sandbox.expect(answers)
    assert sandbox.call("read /proc/sys/net/ipv4/ip_default_ttl") == "ok"


@pytest.mark.any_engine
def test_own_namespaces(picket):
    links = [f"/proc/self/ns/{name}" for name in ("mnt", "pid", "ipc", "net")]
    inside = picket.run("readlink", *links).answers
    assert [a == os.readlink(b) for a, b in zip(inside, links)] == [False, False, False, True]


@BOTH
def test_outside_processes_cannot_be_signalled_traced_or_seen(picket, place):
    pid = place.bystander().process.pid
    place.assert_works_unconfined(f"signal {pid}", f"read /proc/{pid}/cmdline")
    sandbox = picket.start()
    sandbox.expect({f"signal {pid}": "ESRCH", f"trace {pid}": "ESRCH",
                    f"read /proc/{pid}/cmdline": "ENOENT", f"signal {sandbox.inner_pid()}": "ok"})


@pytest.mark.any_engine
def test_a_signal_to_the_process_group_stays_inside(picket, place):
    argv, _ = picket.command_line(["sh", "-c", "kill -TERM 0"])
    done = place.run("sh", "-c", '"$@"; echo "survived $?"', "sh", *argv, start_new_session=True)
    assert done.stdout == "survived 143\n"


@pytest.mark.any_engine
def test_only_the_standard_descriptors_come_in(picket, place):
    with place.secret().open() as secret:
        stray = {"pass_fds": [secret.fileno()]}
        assert place.unconfined(f"has_fd {secret.fileno()}", **stray) == ["ok"]
        run = picket.run("ls", "/proc/self/fd", **stray)
    assert run.answers == ["0", "1", "2", "3"]  # the last is the listing's own


@pytest.mark.any_engine
def test_a_directory_does_not_come_in(picket, place):
    directory = os.open(place.home, os.O_RDONLY)
    place.callback(os.close, directory)
    picket.assert_never_starts("directory", stdin=directory)


@AS_ROOT
@pytest.mark.engine("lsm")
def test_a_root_process_in_a_nested_cgroup_is_confined(picket, place):
    """A sandbox covers the cgroups beneath its own.

    The process has every capability and no seccomp filter, so only the LSM hooks can refuse it.
    """
    secret, outsider, moved = place.secret(), place.bystander().process.pid, place.bystander()
    answers = {f"read {secret}": "EACCES", f"mount {place.mkdir('point')}": "EPERM",
               "chroot": "EPERM", f"signal {outsider}": "EPERM", f"trace {outsider}": "EPERM",
               f"read {place.write('file')}": "ok", f"signal {moved.process.pid}": "ok"}
    assert {moved.call(call) for call in answers} == {"ok"}

    sandbox = picket.start()
    sandbox_id = sandbox.id()
    nested = host.unified_cgroup_of(sandbox_id) / "nested/deeper"
    nested.mkdir(parents=True)
    (nested / "cgroup.procs").write_text(str(moved.process.pid))
    moved.expect(answers)

    run = sandbox.finish()
    run.assert_denied("file", "read", secret, pid=moved.process.pid)
    assert {event["op"] for event in run.events.denials().where(kind="privilege")} == {
        "mount", "chroot", "signal", "trace"}
    assert picket.installation.leftovers(sandbox_id, [moved.process.pid]) == []
