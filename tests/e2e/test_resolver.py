"""The resolver as a DNS server: large answers, bad packets, upstreams that fail, and its bound."""
import dns.edns
import dns.flags
import dns.message
import dns.rcode
import dns.rrset
import pytest

from support.names import (API_V4, FIRST, HUGE, LARGE, MANY_EACH, MANY_NAMES, MOCK, OTHER, SECOND,
                           WILD, ask, exchange, mock_server, one_of_many, outcome, query, reply,
                           resolve)
from support.network import Server
from support.picket import ANY

ANY_ENGINE = pytest.mark.any_engine
API = ["--allow-net", "api.test"]
pytestmark = [pytest.mark.usefixtures("names"), pytest.mark.guest("6.1")]


def dropped(run, reason):
    events = run.events.where(kind="dns", op="drop", reason=reason)
    assert not any("verdict" in event for event in events)
    return events.total()


def test_edns_truncation_and_tcp(picket, place):
    for address in HUGE:
        Server(place, "stream", f"{address}:80")
    probe = picket.start(policy="network: {allow: [large.test, huge.test]}")
    for name, size in (("large.test", 512), ("huge.test", 1232)):
        packet = exchange(probe, query(name, payload=size if size > 512 else None).to_wire())
        assert len(packet) <= size and dns.message.from_wire(packet).flags & dns.flags.TC
    message = ask(probe, query("large.test", payload=1232))
    assert (outcome(message), message.edns, message.flags & dns.flags.TC) == (LARGE, 0, 0)
    message = ask(probe, "huge.test", call="ask_stream")
    assert (outcome(message), message.edns) == (HUGE, -1)
    probe.expect({f"connect {address}:80": "ok" for address in HUGE})
    probe.finish().assert_clean()


@ANY_ENGINE
def test_the_c_library_gets_all_of_a_huge_answer(picket):
    resolve(picket, {"huge.test": HUGE}, options=["--allow-net", "huge.test"]).assert_clean()


@ANY_ENGINE
def test_other_types_of_an_allowed_name(picket):
    probe = picket.start(options=API)
    assert [outcome(ask(probe, "api.test", kind)) for kind in ("TXT", "MX", "SRV")
            ] == [{'"made-up"'}, {"1 other.test."}, "NOERROR"]
    probe.finish().assert_clean()


@ANY_ENGINE
def test_only_the_question_is_passed_on(picket, place, names):
    seen = []
    mock_server(place, lambda request: seen.append(request) or [reply(request)])
    names.use(MOCK)
    request = query("API.test", payload=1232, options=[dns.edns.GenericOption(65001, b"made-up")])
    request.additional.append(dns.rrset.from_text("other.test.", 0, "IN", "TXT", "made-up"))
    ask(picket.start(options=API), request)
    (packet,) = (message.to_wire() for message in seen)
    assert b"\3api\4test" in packet and b"made-up" not in packet and b"other" not in packet


@ANY_ENGINE
def test_unrelated_records_open_nothing(picket, place, names):
    mock_server(place, lambda request: [reply(
        request, f"other.test. A {OTHER}", f"api.test. A {API_V4}", "stray.test. CNAME other.test.",
        additional=[f"api.test. A {WILD}"])])
    names.use(MOCK)
    for address in (API_V4, OTHER, WILD):
        Server(place, "stream", f"{address}:80")
    probe = picket.start(options=API)
    assert API_V4 in outcome(ask(probe, "api.test"))
    probe.expect({f"connect {API_V4}:80": "ok", f"connect {OTHER}:80": "EPERM",
                  f"connect {WILD}:80": "EPERM"})


@ANY_ENGINE
def test_a_loop_of_aliases_opens_nothing(picket, place, names):
    mock_server(place, lambda request: [reply(
        request, "api.test. CNAME edge.test.", "edge.test. CNAME api.test.",
        f"other.test. A {OTHER}")])
    names.use(MOCK)
    Server(place, "stream", f"{OTHER}:80")
    probe = picket.start(options=API)
    ask(probe, "api.test")
    assert probe.call(f"connect {OTHER}:80") == "EPERM"


@ANY_ENGINE
def test_a_loopback_address_in_mapped_form_is_special_too(picket, place, names):
    mock_server(place, lambda request: [reply(request, "api.test. AAAA ::ffff:127.0.0.1")])
    names.use(MOCK)
    Server(place, "stream", "127.0.0.1:80")
    probe = picket.start(options=API)
    assert outcome(ask(probe, "api.test", "AAAA")) == {"::ffff:127.0.0.1"}
    probe.expect({"connect [::ffff:127.0.0.1]:80": "EPERM", "connect 127.0.0.1:80": "EPERM"})


@ANY_ENGINE
def test_a_dot_within_a_label_is_no_dot(picket, names):
    probe = picket.start(policy='network: {allow: [api.test, "*.wild.test"]}')
    for name in (r"api\.test", r"a\.wild.test", r"api.test\000.other.test", r"\027[2J\010.test"):
        assert outcome(ask(probe, name)) == "NXDOMAIN"
    assert names.first.arrivals() == set()
    run = probe.finish()
    assert run.events.denials().where(kind="dns").total() == 4
    assert "\x1b" not in run.err


def test_malformed_queries_are_dropped_and_counted(picket, names):
    good = query("api.test")
    packet = query("other.test", id=good.id ^ 1).to_wire()
    bad = [b"x", packet[:12], packet[:-3], packet[:12] + b"\xc0\x0c" + packet[-4:], b"\xff" * 600]
    probe = picket.start(options=API)
    first_reply = dns.message.from_wire(exchange(probe, *bad, good.to_wire()))
    assert good.is_response(first_reply) and outcome(first_reply) == {API_V4}
    assert probe.call(f"ask_stream {FIRST}:53 000178,") == "ECONNRESET"
    assert outcome(ask(probe, "api.test", call="ask_stream")) == {API_V4}
    assert names.first.arrivals() == {"api.test"}
    assert dropped(probe.finish(), "malformed-query") == len(bad) + 1


BAD_REPLIES = {
    "cut-short": lambda request: reply(request, f"api.test. A {OTHER}")[:-2],
    "noise": lambda request: request.to_wire()[:2] + b"\x81" * 40,
    "wrong-id": lambda request: reply(query("api.test", id=request.id ^ 1), f"api.test. A {OTHER}"),
    "wrong-question": lambda request: reply(query("other.test", id=request.id),
                                            f"api.test. A {OTHER}", f"other.test. A {OTHER}"),
}


@ANY_ENGINE
@pytest.mark.parametrize("fault", BAD_REPLIES)
def test_malformed_replies_are_dropped_and_counted(picket, place, names, fault):
    sent = []
    mock_server(place, lambda request: sent.append(request) or [BAD_REPLIES[fault](request)])
    names.use(MOCK, FIRST)
    Server(place, "stream", f"{OTHER}:80")
    probe = picket.start(options=API)
    assert outcome(ask(probe, "api.test")) == {API_V4}
    assert probe.call(f"connect {OTHER}:80") == "EPERM"
    assert dropped(probe.finish(), "malformed-reply") == len(sent) > 0


FAULTS = {
    "closed": lambda place: Server(place, "datagram", f"{MOCK}:53").socket.close(),
    "silent": lambda place: Server(place, "datagram", f"{MOCK}:53"),
    "failing": lambda place: mock_server(place, lambda request: [
        reply(request, f"api.test. A {API_V4}", rcode="SERVFAIL")]),
    "refusing": lambda place: mock_server(place, lambda request: [reply(request, rcode="REFUSED")]),
}


@ANY_ENGINE
@pytest.mark.parametrize("fault", FAULTS)
def test_failover(picket, place, names, fault):
    FAULTS[fault](place)
    names.use(MOCK, SECOND[1], FIRST)
    probe = picket.start(options=API)
    assert outcome(ask(probe, "api.test")) == {API_V4}
    assert names.second.arrivals() == {"api.test"}
    probe.finish().assert_clean()


@ANY_ENGINE
@pytest.mark.parametrize("fault", ["closed", "silent", "failing"])
def test_an_outage_opens_nothing_and_passes(picket, place, names, fault):
    FAULTS[fault](place)
    names.use(MOCK)
    Server(place, "stream", f"{API_V4}:80")
    probe = picket.start(options=API)
    assert dns.rcode.to_text(ask(probe, "api.test").rcode()) == "SERVFAIL"
    assert probe.call(f"connect {API_V4}:80") == "EPERM"
    names.use(FIRST)
    assert outcome(ask(probe, "api.test")) == {API_V4}
    assert probe.call(f"connect {API_V4}:80") == "ok"
    assert not probe.finish().events.denials().where(kind="dns")


def test_an_upstream_on_loopback(picket, place, names):
    asked = []
    mock_server(place, lambda request: asked.append(request.question[0].name.to_text()) or [
        reply(request, f"api.test. A {API_V4}")], "127.0.0.53")
    names.use("127.0.0.53")
    probe = picket.start(options=API)
    assert [outcome(ask(probe, name, server="127.0.0.53")) for name in ("other.test", "api.test")
            ] == ["NXDOMAIN", {API_V4}]
    assert asked == ["api.test."]


@ANY_ENGINE
@pytest.mark.slow
def test_the_table_is_bounded_and_says_so(picket, place):
    def code_for(number):
        packet = exchange(probe, query(f"{number}.many.test", "AAAA", payload=1232).to_wire())
        return dns.rcode.to_text(dns.message.from_wire(packet, question_only=True).rcode())

    assert MANY_NAMES * MANY_EACH == 4096
    answers = {f"[{one_of_many(0, 0)}]:80": "ok",
               f"[{one_of_many(MANY_NAMES - 1, MANY_EACH - 1)}]:80": "ok",
               f"[{one_of_many(MANY_NAMES, 0)}]:80": "EPERM"}
    for address in answers:
        Server(place, "stream", address)
    policy = 'network: {allow: "*.many.test"}'
    probe = picket.start(policy=policy)
    assert {code_for(number) for number in range(MANY_NAMES)} == {"NOERROR"}
    assert (code_for(MANY_NAMES), code_for(0)) == ("SERVFAIL", "NOERROR")
    probe.expect({f"connect {address}": answer for address, answer in answers.items()})

    neighbour = picket.start(policy=policy)
    assert len(outcome(ask(neighbour, "0.many.test", "AAAA", call="ask_stream"))) == MANY_EACH
    probe.finish().assert_denied("dns", "resolve", f"{MANY_NAMES}.many.test", ANY, "table-full")
