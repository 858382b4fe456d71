"""A real rsyslog parses what the syslog exporter sends, over UDP, TCP and TLS."""
import json

import pytest

from support.collectors import make_certificate, native
from support.exporting import HOSTILE, bed_fixture  # noqa: F401
from support.rsyslog import Rsyslog
from support.waiting import wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.users("root"), pytest.mark.host_only]

SCHEMES = ("udp", "tcp", "tls")
TLS = {"ca_file": "server.crt", "cert_file": "client.crt", "key_file": "client.key"}


@pytest.fixture
def rsyslog(bed):
    client, _ = make_certificate(bed.root, "client")
    return bed.enter_context(Rsyslog(bed.root, make_certificate(bed.root, "server"), client))


def entry(rsyslog, scheme, **keys):
    return {"type": "syslog", "name": scheme, "url": rsyslog.url(scheme), **keys}


def test_every_event_is_one_message_even_across_an_outage(bed, rsyslog):
    bed.start(entry(rsyslog, "udp"), entry(rsyslog, "tcp", format="ocsf", facility="local3"),
              entry(rsyslog, "tls", **TLS))
    bed.deny(*HOSTILE)
    for scheme in SCHEMES:
        bed.wait_for_all(lambda: rsyslog.records(scheme))

    rsyslog.stop()
    bed.deny(*range(20))
    bed.wait_for_metric("exporter_up", 0)
    rsyslog.start()
    for scheme in SCHEMES:
        bed.wait_for_all(lambda: rsyslog.records(scheme))
        for message in rsyslog.messages(scheme):
            (event,) = native([json.loads(message["msg"])])
            assert message.pop("msg").isascii() and message == {
                "inputname": scheme, "protocol-version": "1", "time": event["time"],
                "syslogfacility-text": "local3" if scheme == "tcp" else "authpriv",
                "syslogseverity-text": "warning" if event.get("verdict") == "denied" else "info",
                "hostname": event["host"], "app-name": "picket", "msgid": event["kind"],
                "structured-data": "-"}


def test_a_long_event_is_still_json(bed, rsyslog):
    bed.start(entry(rsyslog, "udp"), entry(rsyslog, "tcp", format="ocsf"))
    bed.picket.run("true", "é" * 20000, *["word"] * 5000)
    for scheme in ("udp", "tcp"):
        (start,) = wait_for(lambda: native(rsyslog.records(scheme)).where(op="start"), "the start")
        assert start["truncated"] and start["argv"][1].startswith("éé")
        assert start["id"] == bed.logged().lifecycle("start")["id"]


def test_either_side_of_tls_can_refuse_the_other(bed, rsyslog):
    bed.start(entry(rsyslog, "tls", **TLS),
              entry(rsyslog, "tls", **{**TLS, "name": "unverified", "ca_file": "client.crt"}),
              entry(rsyslog, "tls", name="anonymous", ca_file="server.crt"))
    outcomes = json.loads(bed.audit_test("--json").stdout)["exporters"]
    assert [each["works"] for each in outcomes] == [True, False, False], outcomes
