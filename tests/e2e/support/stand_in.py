"""One TLS server on the other host that stands in for public services, under their real names."""
import http.server
import json
import socketserver
import ssl

from . import host
from .names import API_V4, MOCK, Background, mock_server, reply
from .network import on_other_host

TRUST = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO")
NO_MIRRORS = "PIP_CONFIG_FILE: /dev/null, npm_config_globalconfig: /dev/null"
NEW_KEY = ("openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
           "ec_paramgen_curve:P-256")


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        parts = []
        while not parts or parts[-1]:
            parts.append(self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2])
        return b"".join(parts)

    def answer(self):
        address, body = self.headers["Host"] + self.path.partition("?")[0], self.body()
        self.server.requests.append((address, self.headers, body))
        page = self.server.pages.get(address)
        data = page(body) if callable(page) and body else None if callable(page) else page
        kind = "application/octet-stream"
        if isinstance(data, tuple):
            kind, data = data
        elif isinstance(data, dict):
            kind, data = "application/json", json.dumps(data).encode()
        self.send_response(404 if data is None else 200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(data or b""))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data or b"")

    do_GET = do_HEAD = do_POST = answer

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def finish_request(self, request, address):
        try:
            with self.tls.wrap_socket(request, server_side=True) as stream:
                super().finish_request(stream, address)
        except OSError:
            pass  # a client that leaves


def certify(place, hosts):
    """Leaves the authority's certificate in the workspace, and returns the server's context."""
    host.require("openssl")
    signer, key, certificate = (place.outside / name for name in ("ca.key", "key", "certificate"))
    for arguments in (
            ("-subj", "/CN=Made-up authority", "-keyout", signer, "-out", "ca.pem"),
            ("-subj", "/CN=Stand-in", "-keyout", key, "-out", certificate, "-CA", "ca.pem",
             "-CAkey", signer, "-addext", "basicConstraints=CA:FALSE",
             "-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in hosts))):
        made = place.run(*NEW_KEY, *arguments)
        assert made.returncode == 0, made.stderr
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    return tls


def addresses(request):
    (question,) = request.question
    return [reply(request, *([f"{question.name} A {API_V4}"] if question.rdtype == 1 else []))]


class StandIn:
    """Every name leads here, so only the policy decides which can be reached.

    `pages` maps "host/path" to bytes, JSON, (content type, bytes), or a function of a request's
    body that returns one of those. `requests` has ("host/path", headers, body) for each.
    """

    def __init__(self, place, names, pages):
        self.place = place
        with on_other_host():
            server = place.enter_context(Server((API_V4, 443), Handler))
        server.tls = certify(place, {address.partition("/")[0] for address in pages})
        server.pages = pages
        server.requests = self.requests = []
        Background(place, server, server.handle_request)
        mock_server(place, addresses)
        names.use(MOCK)

    def policy(self, text):
        """The policy, with trust in the certificate and none of this machine's mirrors."""
        trust = ", ".join(f"{name}: $WORKSPACE/ca.pem" for name in TRUST)
        return f"{text}\nenvironment: {{set: {{{trust}, {NO_MIRRORS}}}}}\n"

    def hosts(self):
        return {address.partition("/")[0] for address, _, _ in self.requests}
