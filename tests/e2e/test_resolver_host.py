"""The resolver on its host: its privilege, its life, and the host's own name services."""
import contextlib
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import host
from support.names import (API_V4, API_V6, OTHER, SECOND, Background, ask, denied_targets, outcome,
                           query, resolve)
from support.network import Server
from support.picket import Picket
from support.place import Place
from support.waiting import DEADLINE_S, wait_for

API = ["--allow-net", "api.test"]
NOBODY = "65534"
pytestmark = [pytest.mark.usefixtures("names"), pytest.mark.guest("6.12")]


def resolvers():
    """The status of each resolver in the suite's network namespace, by pid."""
    found = {}
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if ((process / "comm").read_text() == "picketd-resolve\n"
                    and (process / "ns/net").samefile("/proc/self/ns/net")):
                found[int(process.name)] = host.status_fields((process / "status").read_text())
    return found


@pytest.fixture
def own(place, engine, own_installation):
    own_installation.start()
    return Picket(place, engine, own_installation)


@pytest.mark.any_engine
@pytest.mark.users("root")
def test_it_has_no_privilege_and_ends_with_its_sandbox(picket):
    before = resolvers()
    probe = picket.start(options=API)
    assert resolvers().keys() <= before.keys()
    assert outcome(ask(probe, "api.test")) == {API_V4}
    ((pid, status),) = (each for each in resolvers().items() if each[0] not in before)
    assert set(status["Uid"].split()) == set(status["Gid"].split()) == {NOBODY}
    assert (status["Groups"], status["NoNewPrivs"]) == ("", "1")
    assert [int(status[key], 16) for key in ("CapEff", "CapPrm", "CapAmb")] == [0, 0, 0]
    probe.finish().assert_clean()
    wait_for(lambda: not host.is_running(pid), "the resolver to leave")


@pytest.mark.any_engine
def test_a_resolver_that_dies_is_replaced(picket):
    before = resolvers()
    probe = picket.start(options=API)
    ask(probe, "api.test")
    (pid,) = resolvers().keys() - before.keys()
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: not host.is_running(pid), "the resolver to die")
    assert [outcome(ask(probe, name)) for name in ("api.test", "other.test")
            ] == [{API_V4}, "NXDOMAIN"]


@pytest.mark.slow
@pytest.mark.guest("6.12", engine="lsm")
def test_lookups_fail_with_no_supervisor_and_work_with_the_next(own, place, own_installation,
                                                                names):
    for address in (API_V4, OTHER):
        Server(place, "stream", f"{address}:80")
    before = resolvers()
    probe = own.start(policy="network: {allow: [api.test, other.test]}")
    assert outcome(ask(probe, "api.test")) == {API_V4}

    own_installation.kill()
    wait_for(lambda: resolvers().keys() <= before.keys(), "the resolver to leave")
    packet = query("other.test").to_wire().hex()
    for call in ("ask_connected", "ask_stream"):
        assert probe.call(f"{call} {names.first.address}:53 {packet}") in ("ECONNREFUSED", "EPERM")
    probe.expect({f"connect {API_V4}:80": "ok", f"connect {OTHER}:80": "EPERM"})
    assert names.first.arrivals() == {"api.test"}

    own_installation.start()
    own.run("true").assert_clean()
    assert [outcome(ask(probe, name)) for name in ("other.test", "a.wild.test")
            ] == [{OTHER}, "NXDOMAIN"]
    probe.expect({f"connect {API_V4}:80": "ok", f"connect {OTHER}:80": "ok"})
    assert names.first.arrivals() == {"other.test"}
    assert probe.finish().status == 0


def directory_in_run(place, path):
    """`/run` is the suite's own."""
    top = Path("/run", Path(path).parts[0])
    top.mkdir()
    place.callback(shutil.rmtree, top)
    Path("/run", path).mkdir(parents=True, exist_ok=True)
    return Path("/run", path)


def test_a_resolv_conf_that_links_into_run(picket, place, names):
    target = directory_in_run(place, "systemd/resolve") / "stub-resolv.conf"
    target.write_text(f"nameserver {SECOND[0]}\nsearch test\n")
    layers = place.enter_context(Place(host.user("root"), "/run"))
    for name in ("passwd", "group", "hosts"):
        shutil.copy(f"/etc/{name}", layers.home)
    (layers.home / "resolv.conf").symlink_to(f"..{target}")
    subprocess.run(["mount", "-t", "overlay", "overlay", "/etc", "-o",
                    f"lowerdir={layers.home}:/etc"], check=True)
    place.callback(subprocess.run, ["umount", "--lazy", "/etc"], check=True)

    resolve(picket, {"api": {API_V4, API_V6}}, options=API).assert_clean()
    assert (names.first.arrivals(), names.second.arrivals()) == (set(), {"api.test"})


def stand_in(place, path):
    """A service that notes each request and hangs up. Returns the list of them."""
    server, requests = Server(place, "stream", f"unix:{path}").socket, []

    def handle():
        with server.accept()[0] as connection:
            connection.settimeout(DEADLINE_S)
            requests.append(connection.recv(4096))

    Background(place, server, handle)
    return requests


GRANTS = pytest.mark.parametrize("grant", [[], ["--allow-read", "/run"]],
                                 ids=["ungranted", "run-granted"])


@GRANTS
def test_nscd_is_out_of_reach_and_makes_no_noise(picket, place, grant):
    directory = directory_in_run(place, "nscd")
    requests = stand_in(place, directory / "socket")
    place.run(host.programs() / "resolve", "wild.test")
    assert b"wild.test" in b"".join(requests)

    run = resolve(picket, {"other.test": "unknown", "api.test": {API_V4, API_V6}},
                  options=API + grant)
    assert b"other.test" not in b"".join(requests)
    assert denied_targets(run) == {"other.test"}


@GRANTS
def test_systemd_resolved_is_out_of_reach_and_makes_no_noise(picket, place, grant):
    directory = directory_in_run(place, "systemd/resolve")
    address = f"unix:{directory}/io.systemd.Resolve"
    server = Server(place, "stream", address)
    picket.probe(f"connect {address}", options=grant).assert_clean()
    assert not server.was_reached()
    place.assert_works_unconfined(f"connect {address}")


def test_granting_its_directory_does_not_open_a_name_service(picket, place):
    directory = directory_in_run(place, "systemd/resolve")
    address = f"unix:{directory}/io.systemd.Resolve"
    Server(place, "stream", address)
    picket.expect({f"connect {address}": "EACCES"}, options=["--allow-write", directory])


def test_no_rule_grants_a_name_service(picket, place):
    address = f"unix:{directory_in_run(place, 'systemd/resolve')}/io.systemd.Resolve"
    server = Server(place, "stream", address)
    picket.run(host.probe(), "connect", address, options=["--allow-net", address])
    assert not server.was_reached()
    place.assert_works_unconfined(f"connect {address}")
