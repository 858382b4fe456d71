"""How picketd starts and stops, and what holds while it is gone."""
import contextlib
import os
import socket

import pytest

from support import host
from support.network import OTHER_V4, Server
from support.picket import Picket
from support.waiting import DEADLINE_S, wait_for

pytestmark = pytest.mark.guest("6.12")

ANY_ENGINE = pytest.mark.any_engine
MIB = 1 << 20


@pytest.fixture
def own(place, engine, own_installation):
    return Picket(place, engine, own_installation)


@pytest.mark.slow
@pytest.mark.guest("6.12", engine="lsm")
def test_rules_outlive_the_supervisor_and_the_next_one_adopts_them(own, place, own_installation):
    """The next supervisor must keep the rules that outlived the last one."""
    for port in (80, 81):
        Server(place, "stream", f"{OTHER_V4}:{port}")
    answers = {f"read {place.secret()}": "EACCES", f"write {place.write('file')}": "ok",
               f"connect {OTHER_V4}:81": "EPERM", f"connect {OTHER_V4}:80": "ok"}
    place.assert_works_unconfined(*answers)
    own_installation.start()
    sandbox = own.start(options=["--allow-net", f"{OTHER_V4}:80"])
    sandbox_id = sandbox.id()
    pids = host.processes_of(sandbox_id)

    own_installation.kill()
    sandbox.expect(answers)
    own_installation.start()
    own.expect({f"connect {OTHER_V4}:80": "EPERM"})
    sandbox.expect(answers)

    assert sandbox.finish().status == 0
    wait_for(lambda: not own_installation.leftovers(sandbox_id, pids), "the sandbox to go")


@pytest.mark.slow
@ANY_ENGINE
def test_a_sandbox_that_ends_with_no_supervisor_is_cleared_by_the_next(own, own_installation):
    own_installation.start()
    shell = own.start("sh")
    sandbox_id = shell.call("echo $PICKET_SANDBOX")
    own_installation.kill()
    shell.process.stdin.write("exit 7\n")
    assert shell.finish().status == 7
    own_installation.start()
    wait_for(lambda: not own_installation.leftovers(sandbox_id), "the sandbox to go")


@pytest.mark.slow
@ANY_ENGINE
@pytest.mark.users("root")
def test_root_starts_one_on_demand(own, place, own_installation):
    racers = [own.start("echo", "it ran") for _ in range(2)]
    assert [racer.finish().out for racer in racers] == ["it ran\n"] * 2
    pid = own_installation.pid()
    own.expect({f"read {place.secret()}": "EACCES"})
    assert own_installation.pid() == pid and host.is_running(pid)

    own_installation.socket.unlink()
    wait_for(lambda: not host.is_running(pid), "picketd to leave")
    assert f"{own_installation.root}/bpf" not in host.mount_points()


@ANY_ENGINE
def test_an_ordinary_user_is_told_to_start_one(own):
    own.assert_never_starts("picketd", "sudo")


def test_picketd_needs_root(place, own_installation):
    done = place.run(host.programs() / "picketd", env={"PICKET_ROOT": str(own_installation.root)})
    assert done.returncode != 0
    assert "root" in done.stderr.replace(str(own_installation.root), "")


@ANY_ENGINE
@pytest.mark.users("root")
def test_a_second_supervisor_leaves_the_first_alone(picket, place, installation):
    done = place.run(host.programs() / "picketd")
    assert done.returncode != 0 and "already" in done.stderr
    assert installation.pid() == installation.daemon.pid
    picket.run("true").assert_clean()


@ANY_ENGINE
def test_bad_clients_do_not_disturb_it(picket, place, installation):
    silent = place.enter_context(installation.connect())
    for nonsense in (b"\xff" * 64, b"\x04\x00\x00\x00junk", b"\x01"):
        with installation.connect() as connection:
            connection.send(nonsense)
            connection.shutdown(socket.SHUT_WR)
            connection.settimeout(DEADLINE_S)
            with contextlib.suppress(ConnectionResetError):
                while connection.recv(4096):
                    pass
    picket.run("true").assert_clean()
    silent.close()


def kernel_memory(pid):
    """The bytes of the BPF maps and programs that a process holds."""
    total = 0
    for fd in os.listdir(f"/proc/{pid}/fdinfo"):
        with contextlib.suppress(FileNotFoundError), open(f"/proc/{pid}/fdinfo/{fd}") as info:
            total += int(host.status_fields(info.read()).get("memlock", 0))
    return total


def test_a_sandbox_takes_little_kernel_memory(picket, installation):
    """Sandboxes share the programs and the maps."""
    picket.start()
    before = kernel_memory(installation.daemon.pid)
    others = [picket.start(policy=f"network: {{listen: [{3000 + n}]}}") for n in range(3)]
    assert before > 0
    assert kernel_memory(installation.daemon.pid) - before < len(others) * MIB
