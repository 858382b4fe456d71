"""`picket attach` and `detach` on a cgroup."""
import errno

import pytest

from support import cgroups, host
from support.containers import Attacher
from support.names import API_V4, ask, outcome
from support.network import HERE_V4, OTHER_V4, Server, client, is_connected
from support.place import Conversation
from support.waiting import wait_for

ANY_ENGINE = pytest.mark.any_engine
WEAKER = Attacher.WEAKER


@pytest.fixture
def root(place, engine, installation, cgroup):
    return Attacher(place, engine, installation)


def at(cgroup):
    return "--cgroup", str(cgroup.path)


def test_the_network_of_all_that_is_in_it(root, place, cgroup, names):
    for address in (f"{OTHER_V4}:80", f"{OTHER_V4}:81", f"{API_V4}:80"):
        Server(place, "stream", address)
    early, nested, outside = cgroup.probe(place), cgroup.child().probe(place), place.bystander()
    assert early.call(f"connect {OTHER_V4}:81") == "ok"
    sandbox = root.attach(f"{WEAKER}network: {{allow: [{OTHER_V4}:80, api.test]}}", *at(cgroup))
    for probe in (early, nested):
        probe.expect({f"connect {OTHER_V4}:80": "ok", f"connect {OTHER_V4}:81": "EPERM"})
    assert outside.call(f"connect {OTHER_V4}:81") == "ok"
    assert outcome(ask(nested, "other.test")) == "NXDOMAIN"
    assert outcome(ask(early, "api.test")) == {API_V4}
    assert early.call(f"connect {API_V4}:80") == "ok"

    root.detach(*at(cgroup))
    assert early.call(f"connect {OTHER_V4}:81") == "ok"
    run = root.finish(sandbox)
    run.assert_denied("net", "connect", f"{OTHER_V4}:81", count=2, uid=place.user.uid)
    run.assert_denied("dns", "resolve", "other.test", uid=place.user.uid)
    start, end = run.events.lifecycle("start"), run.events.lifecycle("end")
    assert (start["provider"], start["target"]) == ("attach", str(cgroup.path))
    assert start.get("weaker") == root.picket.by_engine(None, ["attach-files"])
    assert end["reason"] == "detached" and "status" not in end


@ANY_ENGINE
def test_listeners_from_before(root, place, cgroup):
    """The second attach meets sockets that the first has marked as its own."""
    inner = cgroup.child()
    probe = inner.probe(place)
    probe.expect({"listen 0.0.0.0:8001": "ok", "listen 0.0.0.0:8002": "ok"})
    for target in (inner, cgroup):
        sandbox = root.attach(f"{WEAKER}network: {{listen: 8001}}", *at(target))
        closed = client(place, "stream", f"{HERE_V4}:8002", remote=True)
        assert is_connected(client(place, "stream", f"{HERE_V4}:8001", remote=True), wait=True)
        assert not is_connected(closed)
        closed.close()
        assert probe.call("connect 127.0.0.1:8002") == "ok"
        root.detach(*at(target))
        assert root.finish(sandbox).events.where(op="listen", target=f"{HERE_V4}:8002")


@pytest.mark.engine("lsm")
def test_files_and_programs(root, place, cgroup):
    secret, note = place.secret(), place.write("note")
    probe = cgroup.child().probe(place)
    probe.expect({f"read {secret}": "ok", "create /tmp/attach-test": "ok",
                  "unlink /tmp/attach-test": "ok"})
    policy = root.place.policy(f"""
        filesystem:
          read_write: [{place.root}]
          blocked: ["**/.ssh"]  # blocked
          private: [{place.outside}]
        exec: {{deny: ["true"]}}  # denied
        environment: {{set: {{CI: "1"}}}}
    """, place.work / "policy.yaml")
    policy.path.chmod(0o666)
    done = root.try_attach(policy, *at(cgroup))
    assert "`private` cannot be attached" in done.stderr and "environment: " in done.stderr
    probe.expect({f"read {secret}": "EACCES", f"read {note}": "ok", "exec /usr/bin/true": "EACCES",
                  f"list {place.outside}": "EACCES", "create /tmp/attach-test": "EACCES",
                  f"write {policy.path}": "EACCES"})
    root.detach(*at(cgroup))
    assert probe.call(f"read {secret}") == "ok"
    run = root.finish(done.stdout.split("sandbox ")[1][:12])
    run.assert_denied("file", "read", secret, policy.rule("blocked"), "filesystem.blocked",
                      uid=place.user.uid)
    run.assert_denied("exec", "exec", "/usr/bin/true", policy.rule("denied"), "exec.deny",
                      uid=place.user.uid)


def assert_refused(done, *phrases):
    assert done.returncode == 1 and all(phrase in done.stderr for phrase in phrases), done.stderr


@pytest.mark.engine("landlock")
def test_landlock_attaches_only_the_network(root, place, cgroup):
    Server(place, "stream", f"{OTHER_V4}:80")
    probe = cgroup.probe(place)
    assert_refused(root.try_attach("", *at(cgroup)), "accept_weaker: [attach-files]")
    assert probe.call(f"connect {OTHER_V4}:80") == "ok"
    done = root.try_attach("", *at(cgroup), "--best-effort")
    assert done.returncode == 0 and "weaker: landlock cannot be put on" in done.stderr
    assert probe.call(f"connect {OTHER_V4}:80") == "EPERM"


@ANY_ENGINE
def test_shortfalls(root, place, cgroup):
    cgroup.probe(place)
    assert_refused(root.try_attach(f"{WEAKER}environment: {{deny: TOKEN}}", *at(cgroup)),
                   "attach-environment")
    cgroup.child().probe(root.place)
    assert_refused(root.try_attach(WEAKER, *at(cgroup)), "privileged-target", "the host's root")


@ANY_ENGINE
def test_what_cannot_be_a_target(root, place, cgroup, installation):
    inner, sibling = cgroup.child(), cgroup.child()
    for each in (inner, sibling):
        each.probe(place)
    root.attach(WEAKER, *at(inner))
    root.attach(WEAKER, *at(sibling))
    for target in (inner, cgroup, inner.child()):
        assert_refused(root.try_attach(WEAKER, *at(target)), "do not nest")
    assert_refused(root.try_attach(WEAKER, "--cgroup", "/no/such/cgroup"), "is no cgroup")
    assert_refused(root.try_attach(WEAKER, "--cgroup", place.work), "is no cgroup")
    assert_refused(root.command("detach", *at(cgroup)), "no policy is attached")
    assert_refused(root.command("detach", *at(inner.child())), "above it")
    assert_refused(place.run(root.picket.program, "detach", *at(inner)), "only root")
    assert root.command("attach", "-p", "preset:container").returncode == 2
    assert root.command("attach", *at(cgroup)).returncode == 2


@ANY_ENGINE
def test_neither_picketd_nor_the_caller_can_be_in_it(place, engine, own_installation, cgroup):
    root = Attacher(place, engine, own_installation)
    own_installation.start()
    inside = cgroup.start(root.place, [root.picket.program, "attach", "-p", "preset:container",
                                       *at(cgroup)])
    assert "holds this very command" in inside.communicate()[1]
    cgroup.add(own_installation.pid())
    assert_refused(root.try_attach(WEAKER, *at(cgroup)), "holds picketd")
    own_installation.stop()


@pytest.mark.engine("landlock")
def test_it_cannot_ask_picketd_for_a_way_out(root, picket, place, cgroup):
    cgroup.probe(place)
    argv = [picket.program, "run", "--allow-net", "*", "--", "true"]
    assert cgroup.start(place, argv).wait() == 0
    root.attach(WEAKER, *at(cgroup))
    assert "inside a sandbox" in cgroup.start(place, argv).communicate()[1]


@ANY_ENGINE
def test_it_ends_when_its_target_does(root, place, cgroup, installation):
    """An empty cgroup waits for its first process."""
    sandbox = root.attach(WEAKER, *at(cgroup), "--allow-read", host.programs())
    probe = cgroup.probe(place)
    assert probe.call(f"connect {OTHER_V4}:80") == "EPERM"
    cgroup.kill()
    assert root.finish(sandbox).events.lifecycle("end")["reason"] == "target-ended"
    assert cgroup.path.exists() and not list(installation.root.glob("bpf/*/on-*"))


@ANY_ENGINE
def test_limits_are_lowered_and_put_back(place, engine, installation):
    with cgroups.Cgroup(with_v1=True) as cgroup:
        root = Attacher(place, engine, installation)
        (limit,) = (file for each in cgroup.directories for file in each.glob("pids.max"))
        probe = cgroup.probe(place)
        limit.write_text("20")
        for wanted, kept in ((30, 20), (5, 5)):
            root.attach(f"{WEAKER}resources: {{pids: {wanted}, memory: 64m, cpu: 0.5}}",
                        *at(cgroup))
            assert int(limit.read_text()) == kept
            if wanted == kept:
                limit.write_text("max")
                wait_for(lambda: limit.read_text() == "5\n", "the limit to be lowered again")
                assert probe.call("spawn 10") == "4"
            root.detach(*at(cgroup))
            assert int(limit.read_text()) == 20
        assert probe.call("fill_mib 96") == "ok"
        sandbox = root.attach(f"{WEAKER}resources: {{timeout: 100ms}}", *at(cgroup))
        assert root.finish(sandbox).events.lifecycle("end")["reason"] == "timeout"
        assert not cgroup.processes()


@ANY_ENGINE
@pytest.mark.guest("6.12")
def test_it_outlives_picketd(place, engine, own_installation, cgroup, names):
    Server(place, "stream", f"{OTHER_V4}:80")
    root, probe = Attacher(place, engine, own_installation), cgroup.probe(place)
    own_installation.start()
    sandbox = root.attach(f"{WEAKER}network: {{allow: api.test}}", *at(cgroup))
    for port, leave in ((80, own_installation.kill), (82, own_installation.stop)):
        leave()
        assert probe.call(f"connect {OTHER_V4}:{port}") == "EPERM"
        own_installation.start()
        assert outcome(ask(probe, "api.test")) == {API_V4}
    own_installation.kill()
    assert probe.call(f"connect {OTHER_V4}:81") == "EPERM"
    cgroup.remove()
    own_installation.start()
    events = root.finish(sandbox).events
    assert events.denials().total() == 3 and events.lifecycle("end")["reason"] == "target-ended"


@ANY_ENGINE
@pytest.mark.host_only
def test_a_process_whose_first_thread_has_ended(place, engine, own_installation, cgroup):
    script = """if True:
        import ctypes, socket, sys, threading
        def serve():
            for line in sys.stdin:
                print(socket.socket().connect_ex(("192.0.2.10", 80)), flush=True)
        threading.Thread(target=serve).start()
        ctypes.CDLL(None).pthread_exit(None)
    """
    Server(place, "stream", f"{OTHER_V4}:80")
    root = Attacher(place, engine, own_installation)
    own_installation.start()
    target = Conversation(cgroup.start(place, ["/usr/bin/python3", "-c", script]))
    wait_for(lambda: not host.is_running(target.process.pid), "its first thread to end")
    assert target.call("") == "0"
    root.attach(WEAKER, *at(cgroup))
    own_installation.kill()
    own_installation.start()
    assert target.call("") == str(errno.EPERM) and "cannot" not in own_installation.log()
    root.detach(*at(cgroup))
