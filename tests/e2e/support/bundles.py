"""A team that publishes bundles, the nginx that serves them, and hosts that poll it."""
import contextlib
import itertools
import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

from . import host
from .collectors import free_port, make_certificate
from .events import Events
from .waiting import DEADLINE_S, wait_for

SECRET = "made-up-s3cret"
NGINX_CONF = """
daemon off;
master_process off;
pid {root}/nginx.pid;
events {{}}
http {{
    log_format brief escape=json '{{"path": "$uri", "query": "$args", "status": $status, '
        '"received": $request_length, "sent": $bytes_sent, "token": "$http_authorization", '
        '"port": $server_port, "time": $msec}}';
    access_log {root}/access.log brief;
    client_body_temp_path {root}/tmp; proxy_temp_path {root}/tmp; fastcgi_temp_path {root}/tmp;
    uwsgi_temp_path {root}/tmp; scgi_temp_path {root}/tmp;
    ssl_certificate {root}/server.crt;
    ssl_certificate_key {root}/server.key;
    ssl_protocols TLSv1.2 TLSv1.3;
    root {root}/www;
    server {{ listen 127.0.0.1:{port} ssl; {extra} }}
    server {{ listen 127.0.0.1:{other_port} ssl; }}
    server {{ listen 127.0.0.1:{plain_port}; }}
}}
"""


def picket_bundle(*arguments, status=0, **options):
    """Runs with no terminal."""
    done = subprocess.run([host.programs() / "picket", "bundle", *arguments], text=True,
                          capture_output=True, timeout=DEADLINE_S, start_new_session=True,
                          **{"input": "", **options})
    assert done.returncode == status, done
    return done


def minisign(*arguments, status=0, **options):
    host.require("minisign")
    done = subprocess.run(["minisign", *arguments], text=True, capture_output=True,
                          timeout=DEADLINE_S, start_new_session=True, **{"input": "", **options})
    assert done.returncode == status, done
    return done


class Team:
    """Has keys, and makes archives and their signatures."""

    def __init__(self):
        self.root = Path(tempfile.mkdtemp(prefix="team", dir=host.scratch()))
        self.serials = itertools.count()

    def key(self, name="prod"):
        """The public half's path. The pair is made if need be."""
        if not (self.root / f"{name}.pub").exists():
            picket_bundle("keygen", "--no-passphrase", self.root / name)
        return self.root / f"{name}.pub"

    def directory(self, version, files=None, name="prod", body="host_policy: host.yaml"):
        directory = self.root / f"source{next(self.serials)}"
        manifest = f"format: 1\nname: {name}\nversion: {version}\n{body}\n"
        for path, text in {"bundle.yaml": manifest, "host.yaml": "name: host\n",
                           **(files or {})}.items():
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_text(text)
        return directory

    def build(self, *arguments, **keys):
        directory = self.directory(*arguments, **keys)
        picket_bundle("build", directory, "-o", directory.with_suffix(".tar"))
        return directory.with_suffix(".tar").read_bytes()

    def sign(self, archive, key="prod"):
        """By minisign, which signs whatever it is given."""
        path = self.root / f"signed{next(self.serials)}"
        path.write_bytes(archive)
        minisign("-S", "-s", self.key(key).with_suffix(".key"), "-m", path)
        return path.with_suffix(".minisig").read_bytes()


class Nginx(contextlib.AbstractContextManager):
    """Serves one directory at `url`, at `other_url` and, with no TLS, at `plain_url`."""

    def __init__(self, extra=""):
        host.require("nginx")
        self.root = Path(tempfile.mkdtemp(prefix="nginx", dir=host.scratch()))
        (self.root / "www").mkdir()
        self.certificate, _ = make_certificate(self.root, "server")
        ports = set()
        while len(ports) < 3:
            ports.add(free_port())
        self.port, self.other_port, plain_port = ports
        self.url, self.other_url = (f"https://127.0.0.1:{n}" for n in (self.port, self.other_port))
        self.plain_url = f"http://127.0.0.1:{plain_port}"
        extra = extra.replace("OTHER", self.other_url).replace("PLAIN", self.plain_url)
        (self.root / "nginx.conf").write_text(NGINX_CONF.format(
            root=self.root, port=self.port, other_port=self.other_port, plain_port=plain_port,
            extra=extra))
        self.times = itertools.count(1_700_000_000)
        self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self.process = subprocess.Popen([shutil.which("nginx"), "-e", self.root / "error.log", "-c",
                                         self.root / "nginx.conf"])
        wait_for(lambda: self.process.poll() is not None or self.is_listening(), "nginx")
        assert self.process.poll() is None, (self.root / "error.log").read_text()

    def is_listening(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        self.process.kill()
        self.process.wait()

    def put(self, name, data):
        """Each gets a second of its own, since nginx makes the ETag of the size and that."""
        draft = self.root / "draft"
        draft.write_bytes(data)
        os.utime(draft, (next(self.times),) * 2)
        draft.rename(self.root / "www" / name)

    def requests(self):
        return Events.read(self.root / "access.log")

    def next_requests(self, count):
        before = len(self.requests())
        wait_for(lambda: len(self.requests()) >= before + count, f"{count} more requests")
        return Events(self.requests()[before:before + count])


class Poller:
    """An installation that takes bundles."""

    def __init__(self, installation, team, server):
        self.installation, self.team, self.server = installation, team, server

    def configure(self, **keys):
        settings = {"url": f"{self.server.url}/prod.tar", "public_key": self.team.key(),
                    "every": "100ms", "ca_file": self.server.certificate, **keys}
        self.installation.config_path.write_text(json.dumps(
            {"bundle": {key: value for key, value in settings.items() if value}}, default=str))

    def start(self, **keys):
        self.configure(**keys)
        self.installation.start()

    def reload(self, **keys):
        self.configure(**keys)
        before = self.installation.log().count("reloaded")
        self.installation.daemon.send_signal(signal.SIGHUP)
        self.wait_until_said("reloaded", before + 1)

    def publish(self, archive, key="prod", name="prod.tar"):
        """The signature goes first, so that no poll finds a new archive without it."""
        self.server.put(f"{name}.minisig", self.team.sign(archive, key))
        self.server.put(name, archive)

    def wait_until_said(self, words, times=1):
        wait_for(lambda: self.installation.log().count(words) >= times,
                 lambda: f"{words!r} in:\n{self.installation.log()}")

    def events(self, op, **fields):
        logged = Events(event for path in sorted(self.installation.root.glob("audit/*.v1.jsonl"))
                        for event in Events.read(path))
        return logged.where(op=op, **fields)

    def wait_for(self, op, count=1, **fields):
        wait_for(lambda: len(self.events(op, **fields)) >= count,
                 lambda: f"{op} with {fields}; picketd said:\n{self.installation.log()}")
        return self.events(op, **fields)[count - 1]

    def applied(self, version):
        return self.wait_for("bundle-applied", bundle_version=version)

    def roll_out(self, version, *arguments, key="prod", **keys):
        self.publish(self.team.build(version, *arguments, **keys), key)
        return self.applied(version)

    def saved(self):
        return (self.installation.root / "bundle.state").read_bytes()
