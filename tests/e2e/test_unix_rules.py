"""`unix:` rules: one outside socket each, wherever it lies."""
import pytest

from support.network import Server
from support.picket import ANY, offline
from support.place import Place

KINDS = {"connect": "stream", "send": "datagram", "connect_datagram": "datagram"}


def assert_refusal(run, op, address, rule="default", reason="outside-socket"):
    """Landlock cannot tell that a socket which it has covered was tried."""
    if run.picket.engine == "lsm":
        run.assert_denied("net", op, address, rule, reason, inferred=ANY)


@pytest.mark.parametrize("where", ["outside", "workspace", "/run", "/tmp"])
def test_a_rule_opens_one_socket(picket, place, user, where):
    directory = ({"outside": place.outside, "workspace": place.work}.get(where)
                 or place.enter_context(Place(user, where)).outside)
    allowed, refused = ({call: f"unix:{directory}/{call}-{name}" for call in KINDS}
                        for name in ("allowed", "refused"))
    reached, spared = ([Server(place, KINDS[call], address) for call, address in each.items()]
                       for each in (allowed, refused))
    run = picket.expect({
        **{f"{call} {address}": "ok" for call, address in allowed.items()},
        **{f"{call} {address}": "ENOENT" if where == "/tmp" else "EACCES"
           for call, address in refused.items()}},
        policy=f"network: {{allow: {list(allowed.values())}}}")
    assert all(server.was_reached(wait=True) for server in reached)
    assert not any(server.was_reached() for server in spared)
    if where != "/tmp":
        assert_refusal(run, "connect", refused["connect"])
        assert_refusal(run, "send", refused["send"])
    place.assert_works_unconfined(*(f"{call} {address}" for call, address in refused.items()))


def test_a_rule_grants_nothing_of_the_directory(picket, place):
    address = f"unix:{place.outside}/app.sock"
    Server(place, "stream", address)
    picket.expect({f"connect {address}": "ok", f"list {place.outside}": "EACCES",
                   f"read {place.write(place.outside / 'file')}": "EACCES"},
                  options=["--allow-net", address])
    assert picket.probe(f"unlink {place.outside}/app.sock",
                        options=["--allow-net", address]).answers != ["ok"]


def test_symlinks_lead_to_the_real_socket(picket, place):
    for name in ("real", "other"):
        Server(place, "stream", f"unix:{place.outside}/{name}")
    link = place.symlink(place.outside / "link", "real")
    picket.expect({f"connect unix:{link}": "ok", f"connect unix:{place.outside}/real": "ok",
                   f"symlink {place.outside}/real one": "ok", "connect unix:one": "ok",
                   f"symlink {place.outside}/other two": "ok", "connect unix:two": "EACCES"},
                  options=["--allow-net", f"unix:{link}"])


def test_a_rule_does_not_follow_a_symlink_that_a_run_could_have_planted(picket, place):
    server = Server(place, "stream", f"unix:{place.outside}/private")
    address = f"unix:{place.symlink('app.sock', place.outside / 'private')}"
    picket.expect({f"connect {address}": "EACCES"}, options=["--allow-net", address])
    assert not server.was_reached()


def test_deny_wins(picket, place):
    address = f"unix:{place.outside}/app.sock"
    Server(place, "stream", address)
    link = place.symlink(place.outside / "link", "app.sock")
    policy = place.policy(f"network:\n  allow: {address}\n  deny: unix:{link}  # deny")
    run = picket.expect({f"connect {address}": "EACCES"}, policy=policy)
    assert_refusal(run, "connect", address, policy.rule("deny"), "network.deny")


def test_a_star_covers_no_socket(picket, place):
    address = f"unix:{place.outside}/app.sock"
    Server(place, "stream", address)
    run = picket.expect({f"connect {address}": "EACCES"}, options=["--allow-net", "*"])
    assert_refusal(run, "connect", address)


@pytest.mark.engine("lsm")
def test_a_socket_may_come_later_and_come_again(picket, place):
    path = place.outside / "app.sock"
    probe = picket.start(options=["--allow-net", f"unix:{path}"])
    for _ in range(2):
        Server(place, "stream", f"unix:{path}")
        assert probe.call(f"connect unix:{path}") == "ok"
        path.unlink()


def test_a_socket_in_a_private_directory_must_exist_at_the_start(picket, place, user):
    address = f"unix:{place.enter_context(Place(user, '/tmp')).outside}/app.sock"
    policy = place.policy(f"network: {{allow: '{address}'}}  # socket")
    assert f"{policy.rule('socket')}:" in offline(place, "policy", "check", policy.path).stdout
    probe = picket.start(policy=policy)
    Server(place, "stream", address)
    assert probe.call(f"connect {address}") == "ENOENT"


def test_a_socket_that_amounts_to_root_gets_a_warning(picket, place):
    warnings = {}
    for name in ("docker.sock", "app.sock"):
        address = f"unix:{place.outside}/{name}"
        Server(place, "stream", address)
        policy = place.policy(f"network: {{allow: '{address}'}}  # socket")
        checked = offline(place, "policy", "check", policy.path)
        assert checked.returncode == 0, checked.stderr
        run = picket.expect({f"connect {address}": "ok"}, policy=policy)
        warnings[name] = [any(policy.rule("socket") in line and "root" in line
                              for line in text.splitlines())
                          for text in (run.err, checked.stdout + checked.stderr)]
    assert warnings == {"docker.sock": [True, True], "app.sock": [False, False]}


@pytest.mark.users("root", "ordinary")
@pytest.mark.parametrize("linked", [False, True], ids=["itself", "by-symlink"])
def test_no_rule_grants_pickets_own_socket(picket, place, installation, linked):
    path = place.symlink(place.outside / "link", installation.socket) if linked else None
    address = f"unix:{path or installation.socket}"
    place.assert_works_unconfined(f"connect {address}")
    run = picket.probe(f"connect {address}", options=["--allow-net", address])
    assert run.answers in (["EACCES"], ["ENOENT"])
