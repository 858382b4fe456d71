"""Whichever step of a launch fails, the command runs confined or not at all, and nothing leaks.

The tests that interrupt system calls take a sample of them here. tests/soak/ takes each one.
"""
import contextlib
import itertools
import os
import resource
import subprocess
import time

import pytest

from support import census, host
from support.faults import Launches
from support.network import OTHER_V4, Server
from support.picket import Picket
from support.waiting import DEADLINE_S, wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.slow]

HOST_ONLY = pytest.mark.host_only
PAGE = 4096
LARGEST_REQUEST = 16 << 20
TICKS_S = 0.75  # long enough for picketd to look at each sandbox


@pytest.fixture
def own(place, engine, own_installation):
    return Picket(place, engine, own_installation)


@pytest.fixture
def launches(own, own_installation):
    own_installation.start()
    return Launches(own)


@contextlib.contextmanager
def limited(daemon, what, most):
    """Lowers one of a picketd's soft limits."""
    usual = resource.prlimit(daemon.pid, what)
    resource.prlimit(daemon.pid, what, (most, usual[1]))
    try:
        yield
    finally:
        if daemon.poll() is None:
            resource.prlimit(daemon.pid, what, usual)


@HOST_ONLY
@pytest.mark.parametrize("whose, stride", [("picketd", 23), ("init", 37), ("compiler", 53)])
def test_a_system_call_fails(launches, whose, stride):
    runs = launches.fail_each_call(whose, stride)
    assert any(run.status == 125 and "Cannot allocate memory" in run.err for run in runs)


@HOST_ONLY
def test_the_client_is_killed(launches):
    runs = launches.at_each_call("picketd", lambda sandbox, _: sandbox.process.kill(), stride=23)
    assert {bool(run.answers) for run in runs} == {False, True}


@HOST_ONLY
def test_one_descriptor_more_at_a_time(launches, own_installation):
    daemon = own_installation.daemon
    used = census.descriptors(daemon.pid)
    first_free = next(fd for fd in itertools.count() if fd not in used)
    for most in itertools.count(first_free):
        with limited(daemon, resource.RLIMIT_NOFILE, most):
            run = launches.judge(launches.start().finish())
            launches.await_order()
        if run.status == 0:
            break
        assert f"too few of its {most} file descriptors" in run.err or "Too many open" in run.err
    assert most > first_free and daemon.poll() is None

    # And the client's, from the fewest with which it can be loaded.
    for most in itertools.count(4):
        run = launches.start(
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))).finish()
        launches.await_order()
        if launches.judge(run).status == 0:
            break
        assert "Too many open files" in run.err
    assert most > 4


@HOST_ONLY
def test_no_memory(launches, own, own_installation):
    """Where picketd's own allocation fails it aborts, which takes nothing from a sandbox."""
    secret, bystander, daemon = own.place.secret(), own.start(), own_installation.daemon
    launches.settle()
    with limited(daemon, resource.RLIMIT_AS, PAGE):
        assert launches.judge(launches.start().finish()).status == 125
        with contextlib.suppress(ConnectionError), own_installation.connect() as client:
            client.send(LARGEST_REQUEST.to_bytes(4, "little"))
            client.recv(1)
        assert daemon.wait(DEADLINE_S) != 0 and "out of memory" in own_installation.log()
    assert bystander.call(f"read {secret}") == "EACCES"
    launches.await_order()
    assert launches.judge(launches.start().finish()).status == 0
    assert bystander.call(f"read {secret}") == "EACCES"
    assert bystander.finish().status == 0


@HOST_ONLY
@pytest.mark.parametrize("what", ["bytes", "inodes"])
def test_a_full_disk_with_a_little_more_room_each_time(own, own_installation, what):
    """The run and the data directories are both on it."""
    root = own_installation.root
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m,nr_inodes=64,mode=755", "tmpfs", root],
                   check=True)
    with contextlib.ExitStack() as stack:
        stack.callback(subprocess.run, ["umount", "--lazy", root])
        stack.callback(own_installation.stop)
        own_installation.start()
        launches = Launches(own)
        for room in itertools.count():
            for filler in root.glob("filler*"):
                filler.unlink()
            disk = os.statvfs(root)
            if what == "bytes":
                (root / "filler").write_bytes(bytes((disk.f_bavail - room) * PAGE))
            for number in range(disk.f_favail - room if what == "inodes" else 0):
                (root / f"filler{number}").touch()
            run = launches.judge(launches.start().finish())
            launches.await_order()
            if run.status == 0:
                break
            assert "No space left on device" in run.err
        assert room > 0 and own_installation.log().count("listening at") == 1


@pytest.fixture
def orphan(own, place, own_installation):
    """Has a sandbox outlive its picketd. Calling the result checks that its rules hold."""
    Server(place, "stream", f"{OTHER_V4}:80")
    answers = {f"read {place.secret()}": "EACCES", f"connect {OTHER_V4}:80": "EPERM"}
    place.assert_works_unconfined(*answers)
    own_installation.start()
    sandbox = own.start()
    own_installation.kill()

    def check():
        sandbox.expect(answers)
        assert census.map_entries(own_installation, "sandboxes") == 1

    yield check
    assert sandbox.finish().status == 0


@HOST_ONLY
def test_an_adopted_sandbox_is_not_taken_for_ended_when_descriptors_run_out(orphan,
                                                                            own_installation):
    own_installation.start()
    with limited(own_installation.daemon, resource.RLIMIT_NOFILE, 0):
        time.sleep(TICKS_S)
        orphan()
    assert len(own_installation.sandboxes()) == 1


@HOST_ONLY
def test_a_picketd_with_too_few_descriptors_to_adopt_leaves_the_sandbox_confined(orphan,
                                                                                 own_installation):
    own_installation.start()
    used = len(census.descriptors(own_installation.daemon.pid))
    own_installation.kill()
    done = subprocess.run(["prlimit", f"--nofile={used}", "setpriv",
                           "--bounding-set=-sys_resource", host.programs() / "picketd"],
                          env={"PATH": host.PATH, "PICKET_ROOT": own_installation.root},
                          capture_output=True, text=True, timeout=DEADLINE_S)
    assert done.returncode == 1 and "which stays confined" in done.stderr
    orphan()
    own_installation.start()
    wait_for(lambda: own_installation.log().count("adopted sandbox") == 2, "the adoption")
    orphan()
