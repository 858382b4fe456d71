"""Each HTTP exporter keeps its protocol's rules on retrying, and its token to itself."""
import base64
import email.utils
import json
import time

import pytest

from support.collectors import HANG_UP, Otlp, Reply, Splunk, Webhook, make_certificate, native
from support.exporting import TOKEN, bed_fixture  # noqa: F401
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.host_only]


def splunk_says(status, code):
    return Reply(status, {"text": "made up", "code": code})


def ids(request):
    return [event["id"] for event in native(request.records)]


def answering(bed, cases):
    """Starts an exporter for each pair of a kind of collector and its first reply."""
    collectors = [bed.enter_context(kind()) for kind, _ in cases]
    for collector, (_, reply) in zip(collectors, cases):
        collector.script = [reply]
    bed.start(*(bed.entry(each, name=f"n{n}") for n, each in enumerate(collectors)))
    return collectors


def test_an_outage_is_answered_with_the_same_batch(bed):
    collectors = answering(bed, [
        *((Otlp, Reply(status)) for status in (429, 502, 503, 504, 401, 404)), (Otlp, HANG_UP),
        (Splunk, splunk_says(500, 8)), (Splunk, splunk_says(503, 9)), (Splunk, splunk_says(403, 4)),
        (Splunk, splunk_says(400, 7)), (Splunk, splunk_says(400, 10)),
        (Webhook, Reply(500)), (Webhook, Reply(408)), (Webhook, Reply(403))])
    bed.deny("a")
    for collector in collectors:
        bed.wait_for_all(collector.records)
        assert ids(collector.requests[0]) == ids(collector.requests[1])
    bed.wait_for_metric("exporter_failures_total", len(collectors))
    assert bed.metric("exporter_dropped_total") == 0


def test_retry_after_is_honoured_in_both_forms(bed):
    by_date, by_seconds = answering(bed, [(Otlp, None), (Otlp, Reply(429, {}, {"Retry-After": 2}))])
    by_date.script = []
    by_date.rule = lambda *_: None if by_date.requests else Reply(
        503, {}, {"Retry-After": email.utils.formatdate(time.time() + 4, usegmt=True)})
    bed.deny("a")
    for collector in (by_seconds, by_date):
        bed.wait_for_all(collector.records)
        assert collector.requests[1].time - collector.requests[0].time >= 2


def test_a_rejected_batch_loses_only_its_bad_events(bed):
    cases = [(Otlp, Reply(400)), (Otlp, Reply(500)), (Otlp, Reply(413)), (Webhook, Reply(422)),
             (Splunk, splunk_says(400, 6))]
    collectors = answering(bed, cases)
    poison = str(bed.picket.place.outside / "poison")
    for collector, (_, reply) in zip(collectors, cases):
        collector.script = []
        collector.rule = lambda _, events, reply=reply: events.where(target=poison) and reply
    bed.deny(*range(15), "poison", *range(15, 30))
    bed.wait_for_metric("exporter_dropped_total", len(cases), reason="rejected")
    wait_for(lambda: len(bed.logged().where(op="export-dropped")) == len(cases), "the drops")
    for collector in collectors:
        bed.wait_for_all(lambda: collector.records() + bed.logged().where(target=poison))
        batches = [tuple(ids(request)) for request in collector.requests]
        assert len(set(batches)) == len(batches), "a rejected request was repeated"
    assert bed.logged().where(op="export-dropped", reason="rejected").total() == len(cases)
    bed.wait_until_said("n0 is dropping what was rejected: the collector answered HTTP 400")


def test_a_partial_success_is_counted_and_not_repeated(bed):
    collectors = answering(bed, [
        (Otlp, Reply(200, {"partialSuccess": {"rejectedLogRecords": count, "errorMessage": TOKEN}}))
        for count in ("1", 1, "0")])
    bed.deny("a")
    bed.wait_for_metric("exporter_dropped_total", 2)
    end = bed.deny("b")
    for collector in collectors:
        collector.wait_for(seq=end["seq"])
        assert not set(ids(collector.requests[0])) & {event["id"] for event in collector.events()}


def test_a_wrong_token_loses_nothing_and_a_reload_mends_it(bed):
    splunk = bed.enter_context(Splunk())
    splunk.rule = lambda headers, _: headers["Authorization"] != "Splunk new" and Reply(
        403, {"text": f"Invalid token {TOKEN}", "code": 4})
    bed.start(bed.entry(splunk, index="audit"))
    bed.deny("a")
    bed.wait_until_said("HTTP 403 with code 4; check the token")
    (bed.root / "token").write_text("new")
    bed.reload()
    bed.wait_for_all(splunk.records)
    bed.wait_until_said("exporter splunk works again")
    assert splunk.index == "audit"


def test_credentials_go_to_a_verified_collector_and_no_further(bed):
    right = make_certificate(bed.root, "right")
    misnamed = make_certificate(bed.root, "misnamed", "192.0.2.1")
    secure, unverified, elsewhere = (bed.enter_context(Webhook(certificate=each))
                                     for each in (right, misnamed, None))
    redirecting = bed.enter_context(Webhook())
    redirecting.rule = lambda *_: Reply(307, {}, {"Location": elsewhere.url})
    bed.installation.write("headers", f"# made up\r\nX-Api-Key: {TOKEN}\r\n")
    bed.start(bed.entry(secure, name="token", ca_file=right[0], token_file="token"),
              bed.entry(secure, name="headers", ca_file=right[0], headers_file="headers",
                        url=secure.url.replace("//", f"//user:{TOKEN}@")),
              bed.entry(unverified, name="unknown", token_file="token"),
              bed.entry(unverified, name="other", ca_file=right[0], token_file="token"),
              bed.entry(unverified, name="misnamed", ca_file=misnamed[0], token_file="token"),
              bed.entry(redirecting, name="moved", token_file="token"))
    outcomes = json.loads(bed.audit_test("--json").stdout)["exporters"]
    assert [each["name"] for each in outcomes if each["works"]] == ["token", "headers"]
    assert ["ca_file" in each["detail"] for each in outcomes[2:5]] == [True] * 3
    assert "no redirect is followed" in outcomes[5]["detail"]
    assert not unverified.requests and not elsewhere.requests
    basic = "Basic " + base64.b64encode(f"user:{TOKEN}".encode()).decode()
    assert {(each.headers["Authorization"], each.headers["X-Api-Key"])
            for each in secure.requests} == {(f"Bearer {TOKEN}", None), (basic, TOKEN)}
