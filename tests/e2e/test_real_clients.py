"""Real clients reach an allowed name over HTTP and TLS, with no proxy, and no other name."""
import functools
import http.server
import json
import socketserver
import ssl
import tarfile

import pytest

from support import host
from support.names import API_V4, OTHER, Background, denied_targets
from support.network import on_other_host
from support.place import Place

pytestmark = [pytest.mark.slow, pytest.mark.guest("6.1")]

ALLOW = ["--allow-net", "api.test:80", "--allow-net", "api.test:443"]


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        self.server.hosts.add(self.headers["Host"])


class WebServer(http.server.HTTPServer):
    def server_bind(self):
        """Unlike HTTPServer's, does not look its own address up."""
        socketserver.TCPServer.server_bind(self)


@pytest.fixture(scope="module")
def site():
    """Serves its workspace at both names' addresses. `hosts` has the names that were asked for."""
    host.require("openssl")
    with Place(host.user("root")) as site:
        site.hosts, site.certificate = set(), site.outside / "certificate.pem"
        site.write("hello", "hello\n")
        made = site.run("openssl", "req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-subj", "/CN=api.test", "-addext",
                        "subjectAltName=DNS:api.test,DNS:other.test", "-keyout", site.home / "key",
                        "-out", site.certificate)
        assert made.returncode == 0, made.stderr
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(site.certificate, site.home / "key")
        for address in ((name, port) for name in (API_V4, OTHER) for port in (80, 443)):
            with on_other_host():
                server = WebServer(address, functools.partial(Handler, directory=site.work))
            server.hosts = site.hosts
            if address[1] == 443:
                server.socket = tls.wrap_socket(server.socket, server_side=True)
            Background(site, site.enter_context(server), server.handle_request)
        yield site


@pytest.fixture
def run_client(picket, place, site, names):
    """Runs a command that tries both names. Only the test's certificate is a setting."""
    place.write("ca.pem", site.certificate.read_text())
    site.hosts.clear()

    def run_client(*command):
        run = picket.run(*command, options=ALLOW)
        assert run.status == 0, run.err
        assert denied_targets(run) == {"other.test"}, run.events.denials().brief()
        assert names.first.arrivals() == site.hosts == {"api.test"}
        return run

    return run_client


def test_the_other_name_works_unconfined(place, site, names):
    host.require("curl")
    assert place.run("curl", "-sS", "--cacert", site.certificate, "http://other.test/hello",
                     "https://other.test/hello").stdout == "hello\n" * 2


def test_curl(run_client, place):
    host.require("curl")
    run = run_client("curl", "-sS", "--cacert", "ca.pem", "--stderr", "errors",
                     "https://other.test/hello", "http://api.test/hello", "https://api.test/hello")
    assert run.answers == ["hello"] * 2
    assert "Could not resolve host: other.test" in (place.work / "errors").read_text()


def test_git_clone(run_client, place, site):
    host.require("git")
    if not (site.work / ".git").exists():
        made = site.run("sh", "-ec", "git init -q; git add hello; git -c user.name=Tester "
                        "-c user.email=tester@example.com commit -qm Hello; git update-server-info")
        assert made.returncode == 0, made.stderr
    run_client("sh", "-ec", "git -c http.sslCAInfo=ca.pem clone -q https://api.test/.git one;"
                            "! git clone -q https://other.test/.git two 2>errors")
    assert (place.work / "one/hello").read_text() == "hello\n"
    assert "Could not resolve host: other.test" in (place.work / "errors").read_text()


PYTHON = """
import ssl, urllib.request
trust = ssl.create_default_context(cafile="ca.pem")
for name in ("api.test", "other.test"):
    try:
        print(urllib.request.urlopen(f"https://{name}/hello", context=trust).read())
    except OSError as error:
        print(type(error.reason).__name__)
"""


def test_python(run_client):
    assert run_client("python3", "-I", "-c", PYTHON).answers == [r"b'hello\n'", "gaierror"]


NODE = """
import dns from "node:dns/promises";
for (const name of ["api.test", "other.test"]) {
  console.log(await dns.resolve(name).then(String, (error) => error.code));
  console.log(await fetch(`https://${name}/hello`).then(
    async (reply) => (await reply.text()).trim(), (error) => error.cause.code));
}
"""


def test_node(run_client, place):
    host.require("node")
    place.write("main.mjs", NODE)
    run = run_client("env", "NODE_EXTRA_CA_CERTS=ca.pem", "node", "main.mjs")
    assert run.answers == [API_V4, "hello", "ENOTFOUND", "ENOTFOUND"]


def publish(site, name):
    """Puts a package where a registry would have it."""
    manifest = {"name": name, "version": "1.0.0"}
    package = site.write(site.outside / "package/package.json", json.dumps(manifest)).parent
    with tarfile.open(site.work / f"{name}.tgz", "w:gz") as archive:
        archive.add(package, "package")
    site.write(name, json.dumps({"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {
        "1.0.0": {**manifest, "dist": {"tarball": f"http://api.test/{name}.tgz"}}}}))


def test_npm_install(run_client, place, site):
    host.require("npm", "node")
    publish(site, "wanted")
    publish(site, "extra")
    place.write(".npmrc", "registry=http://api.test/\n")
    place.write("package.json", json.dumps({
        "dependencies": {"wanted": "1.0.0"},
        "optionalDependencies": {"extra": "http://other.test/extra.tgz"}}))
    # Left to itself, npm tries a name that does not exist for over a minute.
    run_client("npm", "install", "--no-audit", "--no-update-notifier", "--fetch-retries=0")
    assert [path.parent.name for path in place.work.glob("node_modules/*/package.json")
            ] == ["wanted"]
