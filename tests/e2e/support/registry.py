"""A read-only image registry on loopback, where dockerd accepts plain HTTP."""
import contextlib
import gzip
import hashlib
import http.server
import itertools
import json
import threading

from . import images

MEDIA = "application/vnd.docker."
MANIFEST = MEDIA + "distribution.manifest.v2+json"
# Without a detail, dockerd reports this as a fault of its own.
NOT_FOUND = {"errors": [{"code": "MANIFEST_UNKNOWN", "message": "manifest unknown", "detail": {}}]}
TLS_HANDSHAKE = b"\x16"
PADDING_BLOCKS = itertools.count(1)


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def descriptor(kind, data):
    return {"mediaType": MEDIA + kind, "size": len(data), "digest": digest(data)}


def pages_of(image, name, tag):
    # Padding makes it a layer that dockerd does not have yet.
    tar = image.tar.read_bytes() + bytes(512 * next(PADDING_BLOCKS))
    layer = gzip.compress(tar, compresslevel=0)
    config = json.dumps({
        "architecture": "amd64", "os": "linux",
        "config": {"Env": image.environment, "Cmd": image.command, "Labels": {"pulled": name}},
        "rootfs": {"type": "layers", "diff_ids": [digest(tar)]}}).encode()
    manifest = json.dumps({
        "schemaVersion": 2, "mediaType": MANIFEST,
        "config": descriptor("container.image.v1+json", config),
        "layers": [descriptor("image.rootfs.diff.tar.gzip", layer)]}).encode()
    return {
        "/v2/": ("application/json", b"{}"),
        **{f"/v2/{name}/manifests/{key}": (MANIFEST, manifest) for key in (tag, digest(manifest))},
        **{f"/v2/{name}/blobs/{digest(blob)}": ("application/octet-stream", blob)
           for blob in (config, layer)}}


class Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        # dockerd tries TLS first, and a handshake need not hold the newline that ends a request.
        if self.rfile.peek(1)[:1] != TLS_HANDSHAKE:
            super().handle()

    def do_HEAD(self):
        self.server.requests.append(self.path)
        page = self.server.pages.get(self.path)
        kind, data = page or ("application/json", json.dumps(NOT_FOUND).encode())
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(data))
        self.send_header("Docker-Content-Digest", digest(data))
        self.send_header("Docker-Distribution-Api-Version", "registry/2.0")
        self.end_headers()
        return data

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


class Registry(contextlib.ExitStack):
    """Serves one of images.RECIPES as `reference`. `requests` has the paths that were asked for."""

    def __init__(self, image="scratch", name="pulled", tag="latest"):
        super().__init__()
        pages = pages_of(images.build(image), name, tag)
        server = self.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        server.pages = pages
        server.requests = self.requests = []
        self.address = f"127.0.0.1:{server.server_port}"
        self.reference = f"{self.address}/{name}:{tag}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
