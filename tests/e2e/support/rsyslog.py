"""A real rsyslogd, which takes UDP, TCP and TLS and writes down what it parsed."""
import json
import socket
import subprocess
from pathlib import Path

from . import host
from .collectors import free_port, strict_json
from .waiting import DEADLINE_S, wait_for

FIELDS = ("inputname", "protocol-version", "syslogfacility-text", "syslogseverity-text", "hostname",
          "app-name", "msgid", "structured-data", "msg")

CONFIG = """
global(workDirectory="{directory}" defaultNetstreamDriverCAFile="{client}"
       defaultNetstreamDriverCertFile="{certificate}" defaultNetstreamDriverKeyFile="{key}")
module(load="imudp")
module(load="imptcp")
module(load="imtcp" streamDriver.name="ossl" streamDriver.mode="1"
       streamDriver.authMode="x509/certvalid")
template(name="parsed" type="list" option.jsonf="on") {{
    property(outname="time" name="timereported" dateFormat="rfc3339" format="jsonf")
    {properties}
}}
ruleset(name="keep") {{ action(type="omfile" file="{directory}/received" template="parsed") }}
input(type="imudp" address="127.0.0.1" port="{udp}" name="udp" ruleset="keep")
input(type="imptcp" address="127.0.0.1" port="{tcp}" name="tcp" ruleset="keep")
input(type="imtcp" address="127.0.0.1" port="{tls}" name="tls" ruleset="keep")
action(type="omfile" file="{directory}/complaints")
"""


class Rsyslog:
    """Over TLS it shows `server`, a certificate and key, and asks for the certificate `client`."""

    def __init__(self, directory, server, client):
        host.require("rsyslogd")
        self.directory = directory
        self.ports = {scheme: free_port() for scheme in ("udp", "tcp", "tls")}
        self.process = None
        (directory / "rsyslog.conf").write_text(CONFIG.format(
            directory=directory, certificate=server[0], key=server[1], client=client, **self.ports,
            properties="\n".join(f'property(outname="{name}" name="{name}" format="jsonf")'
                                 for name in FIELDS)))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def url(self, scheme):
        return f"{scheme}://127.0.0.1:{self.ports[scheme]}"

    def is_listening(self):
        assert self.process.poll() is None, "rsyslogd has ended"
        for scheme in ("tcp", "tls"):
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", self.ports[scheme])) != 0:
                    return False
        return f"0100007F:{self.ports['udp']:04X}" in Path("/proc/net/udp").read_text()

    def start(self):
        self.process = subprocess.Popen(
            ["/usr/sbin/rsyslogd", "-n", "-iNONE", "-f", self.directory / "rsyslog.conf"],
            stdin=subprocess.DEVNULL)
        wait_for(self.is_listening, "rsyslogd's ports")

    def stop(self):
        self.process.terminate()
        self.process.wait(DEADLINE_S)

    def messages(self, scheme):
        path = self.directory / "received"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [message for message in map(json.loads, lines) if message["inputname"] == scheme]

    def records(self, scheme):
        return [strict_json(message["msg"]) for message in self.messages(scheme)]
