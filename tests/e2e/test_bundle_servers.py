"""Polling copes with servers that are guarded, odd or hostile."""
import contextlib
import os
import select
import signal
import socket
import socketserver
import ssl
import threading
from pathlib import Path

import pytest

from support.bundles import SECRET, Nginx, Poller, Team
from support.collectors import make_certificate
from support.waiting import wait_for

pytestmark = pytest.mark.host_only

NOBODY = "65534"


@pytest.fixture
def serve(own_installation):
    """Gives a poller of an nginx with these settings."""
    with contextlib.ExitStack() as stack:
        yield lambda extra="": Poller(own_installation, Team(), stack.enter_context(Nginx(extra)))
    own_installation.stop()
    assert SECRET not in own_installation.log()


class Scripted(socketserver.ThreadingTCPServer):
    """Calls answer(connection, request) for each connection."""
    daemon_threads = True

    def __init__(self, answer, certificate=None):
        super().__init__(("127.0.0.1", 0), None)
        self.answer, self.address = answer, f"127.0.0.1:{self.server_address[1]}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, connection, _):
        with contextlib.suppress(OSError):
            self.answer(connection, connection.recv(65536))


def fetchers(installation):
    pid, found = installation.pid(), []
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        with contextlib.suppress(OSError):
            lines = Path(f"/proc/{child}/status").read_text().splitlines()
            status = {name: value.split() for name, _, value in (n.partition(":") for n in lines)}
            found += [status] if status["Name"] == ["picketd-fetch"] else []
    return found


def test_with_no_etag_a_poll_is_still_one_request(serve):
    poller = serve("etag off;")
    poller.start()
    poller.roll_out(1)
    assert len(poller.server.next_requests(3).where(path="/prod.tar", status=200)) == 3
    poller.roll_out(2)
    assert len(poller.events("bundle-applied")) == 2


def test_a_reload_finds_a_change_that_the_etag_hides(serve):
    poller = serve()
    poller.start()
    poller.roll_out(1)
    path = poller.server.root / "www/prod.tar"
    poller.server.times = iter([int(path.stat().st_mtime)] * 2)
    poller.publish(poller.team.build(2))
    assert len(poller.server.next_requests(2).where(status=304)) == 2
    poller.reload()
    poller.applied(2)


def test_a_redirect_stays_on_https_and_takes_no_token_elsewhere(serve):
    poller = serve("location ~ ^/plain(.*) { return 302 PLAIN$1; }"
                   "location ~ ^/moved(.*) { return 302 OTHER$1; }"
                   "location /loop { return 302 $uri; }")
    server, token = poller.server, poller.installation.write("token", SECRET + "\n")
    poller.publish(poller.team.build(1))
    poller.start(url=f"{server.url}/plain/prod.tar", token_file=token)
    poller.wait_until_said("redirects to a URL that is not https")
    poller.reload(url=f"{server.url}/loop/prod.tar", token_file=token)
    poller.wait_until_said("redirects hit maximum")
    assert {request["port"] for request in server.requests()} == {server.port}

    poller.reload(url=f"{server.url}/moved/prod.tar", token_file=token)
    poller.applied(1)
    assert server.next_requests(2).where(status=304)
    assert {(request["port"], request["token"]) for request in server.requests()} == {
        (server.port, f"Bearer {SECRET}"), (server.other_port, "")}


def test_each_side_checks_the_certificate_of_the_other(serve, own_installation):
    certificate, key = make_certificate(own_installation.root, "client")
    poller = serve(f"ssl_verify_client on; ssl_client_certificate {certificate};")
    poller.publish(poller.team.build(1))
    poller.start(ca_file=None, url=poller.server.url.replace("//", f"//u:{SECRET}@") + "/prod.tar")
    poller.wait_until_said("name its authority in ca_file")
    poller.reload()
    poller.wait_until_said("HTTP 400")
    assert not poller.events("bundle-applied")
    poller.reload(cert_file=certificate, key_file=key)
    poller.applied(1)


def test_the_signature_may_have_its_own_url_and_a_proxy_may_be_between(serve):
    poller, asked = serve(), []

    def tunnel(client, request):
        asked.append(request.split(b"\r\n")[0].decode())
        with socket.create_connection(("127.0.0.1", poller.server.port)) as server:
            client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while data := (ready := select.select([client, server], [], [])[0][0]).recv(65536):
                (server if ready is client else client).sendall(data)

    archive = poller.team.build(1)
    poller.server.put("prod.tar", archive)
    poller.server.put("elsewhere", poller.team.sign(archive))
    with Scripted(tunnel) as proxy:
        poller.start(proxy=f"http://u:{SECRET}@{proxy.address}",
                     signature_url=f"{poller.server.url}/elsewhere?sig={SECRET}")
        poller.applied(1)
    assert set(asked) == {f"CONNECT 127.0.0.1:{poller.server.port} HTTP/1.1"}
    poller.wait_until_said("cannot connect to the proxy")


def test_endless_stalled_and_cut_replies_change_nothing(serve):
    poller = serve()

    def answer(connection, request):
        if b"/endless/" in request:
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            while True:
                connection.sendall(bytes(1 << 16))
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5000\r\n\r\nabc")
        if b"/stalled/" in request:
            connection.recv(1)
        connection.unwrap()

    poller.start()
    poller.roll_out(1)
    saved = poller.saved()
    with Scripted(answer, poller.server.certificate) as hostile:
        poller.reload(url=f"https://{hostile.address}/endless/prod.tar")
        poller.wait_for("bundle-refused", reason="size")
        poller.reload(url=f"https://{hostile.address}/cut/prod.tar")
        poller.wait_until_said("partial file")
        poller.reload(url=f"https://{hostile.address}/stalled/prod.tar", timeout="300ms")
        poller.wait_until_said("bundle.timeout (0.3 s)")

        poller.reload(url=f"https://{hostile.address}/stalled/prod.tar", timeout="10m")
        (fetcher,) = wait_for(lambda: [each for each in fetchers(poller.installation)
                                       if each["State"][0] == "S"], "the fetcher")
        assert (set(fetcher["Uid"]), int(fetcher["CapEff"][0], 16)) == ({NOBODY}, 0)
        os.kill(int(fetcher["Pid"][0]), signal.SIGKILL)
        poller.wait_until_said("the process that fetches it was killed")
    assert poller.saved() == saved and len(poller.events("bundle-refused")) == 1
    poller.reload()
    poller.roll_out(2)
