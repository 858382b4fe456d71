"""Rules by name: what resolves, what an answer opens, and what never leaves the host."""
import time

import pytest

from support import host
from support.names import (API_V4, API_V6, EPERM, FIRST, OTHER, SECOND, SHORT_LIVED, WILD, ask,
                           denied_targets, outcome, resolve)
from support.network import LINK_LOCAL, Server

ANY_ENGINE = pytest.mark.any_engine
LIBRARIES = pytest.mark.parametrize("program", ["resolve", "resolve-musl"])
pytestmark = pytest.mark.usefixtures("names")


def serve(place, *addresses):
    return [Server(place, "stream", address) for address in addresses]


@LIBRARIES
@pytest.mark.users("root", "ordinary")
def test_an_allowed_name_works_and_another_does_not(picket, place, names, program):
    serve(place, f"{API_V4}:80", f"[{API_V6}]:80", f"{OTHER}:80")
    path = host.programs() / program
    assert place.run(path, "other.test:80").stdout == "ok\n"
    assert names.first.arrivals() == {"other.test"}

    run = resolve(picket, {"api.test": {API_V4, API_V6}, "api.test:80": "ok",
                           "other.test:80": "unknown"}, program,
                  options=["--allow-net", "api.test:80"])
    assert names.first.arrivals() == {"api.test"}
    assert denied_targets(run) == {"other.test"}
    run.assert_denied("dns", "resolve", "other.test", count=2, exe=str(path))


def test_an_answer_opens_only_the_ports_of_its_rules(picket, place):
    ports = {80: "ok", 81: "EPERM", 8999: "EPERM", 9000: "ok", 9010: "ok", 9011: "EPERM",
             9005: "EPERM", 443: "ok", 22: "EPERM"}
    answers = {f"{address}:{port}": answer
               for address in (API_V4, f"[{API_V6}]") for port, answer in ports.items()}
    serve(place, *answers)
    datagrams = [Server(place, "datagram", f"{API_V4}:{port}") for port in (81, 80)]
    policy = place.policy("""
        network:
          allow: [api.test:80, api.test:9000-9010, "*.test:443", other.test:22]
          deny: [api.test:9005]
    """)
    probe = picket.start(policy=policy)
    assert probe.call(f"connect {API_V4}:443") == "EPERM"
    assert outcome(ask(probe, "api.test")) == {API_V4}
    assert probe.call(f"connect [{API_V6}]:443") == "EPERM"
    assert outcome(ask(probe, "api.test", "AAAA")) == {API_V6}
    probe.expect({f"connect {address}": answer for address, answer in answers.items()})
    probe.expect({f"send {API_V4}:81": "EPERM", f"send {API_V4}:80": "ok",
                  f"connect [::ffff:{API_V4}]:80": "ok"})
    assert datagrams[1].was_reached(wait=True) and not datagrams[0].was_reached()

    run = probe.finish()
    for op, address in (("connect", API_V4), ("connect", f"[{API_V6}]"), ("send", API_V4)):
        run.assert_denied("net", op, f"{address}:81", name="api.test")


@ANY_ENGINE
def test_names_that_share_an_address_add_their_ports(picket, place):
    serve(place, *(f"{OTHER}:{port}" for port in (80, 81, 82)))
    resolve(picket, {"other.test:80": "ok", f"{OTHER}:81": EPERM, "wild.test:81": "ok",
                     f"{OTHER}:80": "ok", f"{OTHER}:82": EPERM},
            policy="network: {allow: [other.test:80, wild.test:81]}")


def test_wildcards_and_deny(picket, place, names):
    policy = place.policy("""
        network:
          allow: ["*.wild.test", secret.wild.test]
          deny: [secret.wild.test]  # secret
    """)
    run = resolve(picket, {"a.wild.test": {WILD}, "a.b.wild.test": {WILD},
                           "absent.wild.test": "unknown", "wild.test": "unknown",
                           "notwild.test": "unknown", "secret.wild.test": "unknown"}, policy=policy)
    assert names.first.arrivals() == {"a.wild.test", "a.b.wild.test", "absent.wild.test"}
    assert denied_targets(run) == {"wild.test", "notwild.test", "secret.wild.test"}
    run.assert_denied("dns", "resolve", "secret.wild.test", policy.rule("secret"), "network.deny",
                      count=2, exe=str(host.programs() / "resolve"))


@ANY_ENGINE
def test_a_star_resolves_all_that_is_not_denied(picket, place, names):
    serve(place, f"{OTHER}:80")
    resolve(picket, {"other.test:80": "ok", "a.wild.test": "unknown"},
            policy='network: {allow: "*", deny: "*.wild.test"}')
    assert names.first.arrivals() == {"other.test"}


@ANY_ENGINE
def test_a_denied_address_beats_an_allowed_name(picket, place):
    (server,) = serve(place, f"{OTHER}:80")
    policy = place.policy("network: {allow: other.test, deny: 198.51.100.0/24}  # block")
    run = resolve(picket, {"other.test:80": EPERM}, policy=policy)
    assert not server.was_reached()
    run.assert_denied("net", "connect", f"{OTHER}:80", policy.rule("block"), "network.deny",
                      name="other.test", exe=str(host.programs() / "resolve"))


@ANY_ENGINE
def test_case_and_a_final_dot_make_no_difference(picket, names):
    probe = picket.start(policy='network: {allow: [API.Test., "*.WILD.test"], '
                                'deny: Secret.Wild.Test.}')
    message = ask(probe, "aPi.TEST")
    assert outcome(message) == {API_V4}
    assert message.question[0].name.to_text() == "aPi.TEST."
    assert [outcome(ask(probe, name)) for name in ("A.wild.test", "sECRET.wild.test")
            ] == [{WILD}, "NXDOMAIN"]
    assert names.first.arrivals() == {"api.test", "a.wild.test"}
    assert denied_targets(probe.finish()) == {"secret.wild.test"}


def test_a_denied_name_never_leaves(picket, place, names):
    """Not by any type, transport or server, even a server that an address rule allows."""
    ways = [(call, server, "A") for call in ("ask", "ask_connected", "ask_stream")
            for server in (FIRST, *SECOND, f"::ffff:{SECOND[0]}")]
    ways += [("ask", FIRST, kind)
             for kind in ("AAAA", "TXT", "MX", "NS", "SRV", "PTR", "HTTPS", "ANY", "TYPE65280")]
    ways += [("ask_stream", FIRST, "AXFR")]
    free = place.bystander()
    for server, call in ((FIRST, "ask"), (SECOND[0], "ask_stream"), (SECOND[1], "ask")):
        ask(free, "other.test", "TXT", server=server, call=call)
    assert names.first.arrivals() == names.second.arrivals() == {"other.test"}

    probe = picket.start(policy=f'network: {{allow: [api.test, {SECOND[0]}, "{SECOND[1]}"]}}')
    for call, server, kind in ways:
        assert outcome(ask(probe, "other.test", kind, server=server, call=call)) == "NXDOMAIN"
        if kind == "A":
            assert outcome(ask(probe, "api.test", server=server, call=call)) == {API_V4}
    assert (names.first.arrivals(), names.second.arrivals()) == ({"api.test"}, set())
    pids = host.processes_of(probe.id())
    events = probe.finish().assert_denied("dns", "resolve", "other.test", count=len(ways))
    assert all(event["pid"] in pids for event in events)


def test_the_empty_policy_resolves_nothing(picket, names):
    run = resolve(picket, {"api.test": "unknown"})
    assert (names.first.arrivals(), denied_targets(run)) == (set(), {"api.test"})


@ANY_ENGINE
def test_a_chain_of_aliases(picket, place):
    serve(place, f"{API_V4}:80", f"{API_V4}:81")
    probe = picket.start(options=["--allow-net", "www.test:80"])
    assert outcome(ask(probe, "www.test")) == {"edge.test.", "api.test.", API_V4}
    probe.expect({f"connect {API_V4}:80": "ok", f"connect {API_V4}:81": "EPERM"})
    assert outcome(ask(probe, "api.test")) == "NXDOMAIN"
    probe.finish().assert_denied("net", "connect", f"{API_V4}:81", name="www.test")


@ANY_ENGINE
@pytest.mark.parametrize("denied", ["edge.test", "api.test"])
def test_an_alias_of_a_denied_name(picket, place, denied):
    serve(place, f"{API_V4}:80")
    policy = place.policy(f"network:\n  allow: www.test\n  deny: {denied}  # deny")
    probe = picket.start(policy=policy)
    assert outcome(ask(probe, "www.test")) == "NXDOMAIN"
    assert probe.call(f"connect {API_V4}:80") == "EPERM"
    probe.finish().assert_denied("dns", "resolve", denied, policy.rule("deny"), "network.deny")


@ANY_ENGINE
@LIBRARIES
def test_search_lists(picket, names, program):
    names.use(FIRST, more="search corp.test lab.test\noptions ndots:5\n")
    resolve(picket, {"api.test": {API_V4, API_V6}, "api.test.": {API_V4, API_V6},
                     "db": {"198.51.100.14"}}, program,
            policy="network: {allow: [api.test, db.corp.test]}").assert_clean()
    assert names.first.arrivals() == {"api.test", "db.corp.test"}


def test_names_in_the_hosts_file(picket, place, names):
    names.write("/etc/hosts", f"127.0.0.1 localhost\n::1 localhost\n# {WILD} listed.test\n"
                              f"{OTHER} first.test Listed.test # a note\n{WILD} unlisted.test\n")
    serve(place, f"{OTHER}:80", f"{OTHER}:81", f"{WILD}:80", "127.0.0.1:5432", "127.0.0.1:5433")
    resolve(picket, {"listed.test:80": "ok", "listed.test:81": EPERM, "unlisted.test:80": EPERM,
                     "localhost:5432": "ok", "127.0.0.1:5433": EPERM},
            policy="network: {allow: [listed.test:80, localhost:5432]}")
    assert names.first.arrivals() == set()


@ANY_ENGINE
@pytest.mark.parametrize("name, kind, address", [
    ("loopback.test", "A", "127.0.0.1"), ("loopback.test", "AAAA", "[::1]"),
    ("link.test", "A", LINK_LOCAL)])
def test_a_special_address_needs_an_address_rule_too(picket, place, name, kind, address):
    refused, _ = serve(place, f"{address}:80", f"{address}:81")
    probe = picket.start(policy=f'network: {{allow: [{name}, "{address}:81"]}}')
    assert outcome(ask(probe, name, kind)) == {address.strip("[]")}
    probe.expect({f"connect {address}:80": "EPERM", f"connect {address}:81": "ok"})
    assert not refused.was_reached()
    probe.finish().assert_denied("net", "connect", f"{address}:80", reason="special-address",
                                 name=name)


@ANY_ENGINE
def test_an_address_outlives_its_ttl(picket, place):
    serve(place, f"{SHORT_LIVED}:80")
    probe = picket.start(options=["--allow-net", "short.test"])
    (records,) = ask(probe, "short.test").answer
    assert records.ttl == 1
    time.sleep(2 * records.ttl)
    assert probe.call(f"connect {SHORT_LIVED}:80") == "ok"


@ANY_ENGINE
def test_sandboxes_share_no_answers(picket, place):
    serve(place, f"{API_V4}:80")
    first, second = (picket.start(options=["--allow-net", "api.test"]) for _ in range(2))
    stranger = picket.start()
    assert outcome(ask(first, "api.test")) == {API_V4}
    assert outcome(ask(stranger, "api.test")) == "NXDOMAIN"
    assert [probe.call(f"connect {API_V4}:80") for probe in (first, second, stranger)
            ] == ["ok", "EPERM", "EPERM"]
    first.finish().assert_clean()
    second.finish().assert_denied("net", "connect", f"{API_V4}:80", name=None)
    picket.expect({f"connect {API_V4}:80": "EPERM"}, options=["--allow-net", "api.test"])
