"""Receivers for the HTTP exporters, which hold each request to its protocol's specification."""
import http.server
import json
import re
import socket
import ssl
import subprocess
import threading
import time
from typing import NamedTuple

from .events import Events
from .waiting import wait_for

HANG_UP, STALL = "hang up", "stall"


class Reply(NamedTuple):
    status: int
    body: object = None
    headers: dict = {}


class Request(NamedTuple):
    path: str
    headers: object
    records: list
    reply: object
    time: float


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def make_certificate(directory, name, address="127.0.0.1"):
    """Writes name.crt, which is its own authority, and name.key. Returns both."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={name}", "-addext",
                    f"subjectAltName=IP:{address}", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    return certificate, key


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key is repeated in {pairs}"
    return dict(pairs)


def strict_json(text):
    value = json.loads(text, object_pairs_hook=unique_keys)
    json.dumps(value, ensure_ascii=False).encode()  # fails on half of a surrogate pair
    return value


def native(records):
    """Picket's own events, whichever format they came in."""
    return Events(record.get("unmapped", record) for record in records)


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        body = self.rfile.read(size)
        reply = self.server.take(self.path, self.headers, body) if len(body) == size else HANG_UP
        if reply == STALL:
            self.server.closing.wait()
        if reply in (HANG_UP, STALL):
            self.close_connection = True
            return
        text = json.dumps(reply.body or {}).encode()
        self.send_response(reply.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(text),
                            **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


class Collector(http.server.ThreadingHTTPServer):
    """Answers from `script` while it lasts, then by `rule`, and otherwise with success."""
    success = Reply(200)

    def __init__(self, port=0, certificate=None):
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.script, self.rule = [], lambda headers, events: None
        self.requests, self.faults = [], []
        self.closing = threading.Event()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
        assert not self.faults

    def handle_error(self, *_):
        """An exporter that is killed leaves its connection in any state."""

    def take(self, path, headers, body):
        try:
            records = self.parse(path, headers, body.decode())
            assert records, "an empty batch"
        except Exception as fault:
            self.faults.append(repr(fault))
            return Reply(400)
        reply = self.script.pop(0) if self.script else self.rule(headers, native(records))
        self.requests.append(Request(path, headers, records, reply or self.success,
                                     time.monotonic()))
        return reply or self.success

    def records(self):
        assert not self.faults
        return [record for request in self.requests if request.reply is self.success
                for record in request.records]

    def events(self):
        return native(self.records())

    def wait_for(self, **fields):
        return wait_for(lambda: self.events().where(**fields), f"an event with {fields}")


class Webhook(Collector):
    type = "webhook"

    def parse(self, path, headers, body):
        assert headers["Content-Type"] == "application/x-ndjson" and body.endswith("\n")
        return [strict_json(line) for line in body.split("\n")[:-1]]


def only(value, *keys):
    assert set(value) <= set(keys), f"unknown fields in {list(value)}"
    return value


def attributes(holder):
    pairs = []
    for attribute in holder["attributes"]:
        ((kind, value),) = only(attribute, "key", "value")["value"].items()
        assert kind == "stringValue" or (kind == "intValue" and re.fullmatch(r"-?\d+", value))
        assert isinstance(value, str)
        pairs.append((attribute["key"], value))
    return unique_keys(pairs)


class Otlp(Collector):
    type = "otlp"

    def parse(self, path, headers, body):
        assert (path, headers["Content-Type"]) == ("/v1/logs", "application/json")
        records = []
        for logs in only(strict_json(body), "resourceLogs")["resourceLogs"]:
            resource = attributes(only(logs, "resource", "scopeLogs")["resource"])
            assert resource["service.name"] == "picket"
            for scoped in logs["scopeLogs"]:
                assert only(scoped, "scope", "logRecords")["scope"]["name"]
                records += [self.parse_record(each, resource) for each in scoped["logRecords"]]
        return records

    @staticmethod
    def parse_record(record, resource):
        only(record, "timeUnixNano", "observedTimeUnixNano", "severityNumber", "severityText",
             "body", "attributes")
        assert re.fullmatch(r"\d{19}", record["timeUnixNano"])
        assert re.fullmatch(r"\d{19}", record["observedTimeUnixNano"])
        assert type(record["severityNumber"]) is int and 1 <= record["severityNumber"] <= 24
        body = strict_json(only(record["body"], "stringValue")["stringValue"])
        (event,) = native([body])
        assert (attributes(record)["log.record.uid"], resource["host.name"]) == (
            event["id"], event["host"])
        return body


class Splunk(Collector):
    type = "splunk"
    success = Reply(200, {"text": "Success", "code": 0})

    def parse(self, path, headers, body):
        assert path == "/services/collector/event" and len(body.encode()) < 1_000_000
        assert re.fullmatch(r"Splunk \S+", headers["Authorization"])
        records = []
        for envelope in map(strict_json, body.split("\n")[:-1]):
            only(envelope, "time", "host", "source", "sourcetype", "index", "event")
            assert 1e9 < envelope["time"] < 1e10 and envelope["event"]
            self.index = envelope.get("index")
            records.append(envelope["event"])
        return records
