"""Two ordinary users share one picketd, and neither gains anything of the other's or of root's."""
import contextlib
import json
import os

import dns.message
import dns.rcode
import pytest

from support import host
from support.names import MANY_NAMES, exchange, query
from support.picket import Picket
from support.place import Place

pytestmark = [pytest.mark.any_engine, pytest.mark.host_only]

SECOND = host.User("second", 4244, 4244)
MAX_CLIENTS = 128


@pytest.fixture
def second(engine, installation):
    with Place(SECOND) as place:
        yield Picket(place, engine, installation)


def command(picket, *arguments):
    return picket.place.run(picket.program, *arguments)


def test_neither_sees_nor_controls_the_others_sandbox(picket, second, place):
    secret = place.secret()
    mine = picket.start(options=["--name", "work"])
    assert mine.call(f"read {secret}") == "EACCES"
    theirs = second.start(options=["--name", "work"])
    ids = {picket: mine.id(), second: theirs.id()}

    for viewer, other in ((picket, second), (second, picket)):
        for arguments in (["events", "--json"], ["status", "--json"], ["status"]):
            shown = command(viewer, *arguments).stdout
            assert ids[viewer] in shown and ids[other] not in shown
        assert command(viewer, "events", "--sandbox", ids[other]).stdout == ""
        done = command(viewer, "reload", "-p", "preset:git", ids[other])
        assert done.returncode == 1 and "no running sandbox of yours" in done.stderr
        done = command(viewer, "detach", "--cgroup", host.unified_cgroup_of(ids[other]))
        assert done.returncode == 1 and "root" in done.stderr
    assert command(second, "audit", "report", "-o", "page.html").returncode == 0
    assert ids[picket] not in (second.place.work / "page.html").read_text()

    root = picket.installation.root
    files = [*root.glob("audit/*.jsonl"), *root.glob(f"sandboxes/{ids[picket]}/*"),
             root / "audit.key", host.unified_cgroup_of(ids[picket]) / "cgroup.kill"]
    calls = [f"{op} {path}" for path in files for op in ("read", "write")]
    assert set(second.place.unconfined(*calls)) == {"EACCES"}
    assert mine.call("uid") == str(place.user.uid)
    mine.finish().assert_denied("file", "read", secret)


def test_neither_becomes_the_other(picket, second, place):
    secret = place.secret()
    second.assert_never_starts("root", options=["--user", place.user.name])
    second.expect({"uid": str(SECOND.uid), f"read {secret}": "EACCES"},
                  options=["--allow-read", place.home],
                  env={"SUDO_UID": str(place.user.uid), "HOME": str(place.home)})


def test_root_reads_and_writes_nothing_for_them(picket, second, place):
    secret, victim = place.write("secret.yaml", "made-up-secret: 1", 0o600), place.write("victim")
    link = second.place.symlink("events.jsonl", victim)
    config = second.place.symlink(second.place.home / ".gitconfig",
                                  place.write("git", "[user]\nname = made-up-secret\n", 0o600))
    runs = [second.assert_never_starts(policy=f"extends: {secret}"),
            second.run("cat", config),
            second.shell('cat "$GIT_CONFIG_GLOBAL"')]
    assert not any("made-up-secret" in run.out + run.err for run in runs)
    for arguments in (["run", "--events", link, "--", "true"], ["audit", "report", "-o", link],
                      ["run", "--allow-write", place.work, "--", "tee", victim]):
        command(second, *arguments)
        assert victim.read_text() == "made-up\n"
    assert os.stat(victim).st_uid == place.user.uid


def test_connections_are_counted_for_each(picket, second):
    holder = ("import socket, sys\n"
              "held = [socket.socket(socket.AF_UNIX) for _ in range(int(sys.argv[2]))]\n"
              "for each in held: each.connect(sys.argv[1])\n"
              "print('held', flush=True); sys.stdin.read()")
    process = second.place.start(["/usr/bin/python3", "-c", holder, picket.installation.socket,
                                  str(4 * MAX_CLIENTS)])
    assert process.stdout.readline() == "held\n"
    second.assert_never_starts(f"{MAX_CLIENTS} sandboxes or connections")
    picket.run("true").assert_clean()


@pytest.mark.slow
def test_addresses_are_counted_for_each(picket, second, names):
    def code_for(probe, number):
        packet = exchange(probe, query(f"{number}.many.test", "AAAA", payload=1232).to_wire())
        return dns.rcode.to_text(dns.message.from_wire(packet, question_only=True).rcode())

    policy = 'network: {allow: "*.many.test"}'
    with contextlib.ExitStack() as stack:
        probes = [second.start(policy=policy) for _ in range(5)]
        for probe in probes:
            stack.callback(probe.finish)
        for probe in probes[:4]:
            assert {code_for(probe, number) for number in range(MANY_NAMES)} == {"NOERROR"}
        assert code_for(probes[4], 0) == "SERVFAIL"
        assert code_for(picket.start(policy=policy), 0) == "NOERROR"


@pytest.mark.slow
def test_kernel_memory_is_counted_for_each(picket, second):
    paths = [f"/none/{os.urandom(40).hex()}" for _ in range(5000)]
    policy = f"filesystem: {{blocked: {json.dumps(paths)}}}"
    with contextlib.ExitStack() as stack:
        for _ in range(8):
            stack.callback(second.start(policy=policy).finish)
            run = second.run("true", policy=policy)
            if run.status != 0:
                break
        assert run.status == 125 and "MiB of kernel memory" in run.err
        picket.run("true", policy=policy).assert_clean()
