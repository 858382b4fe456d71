"""Container images, put together from this machine's programs."""
import functools
import io
import os
import re
import subprocess
import tarfile
from pathlib import Path

from . import host

SECRET, SECRET_TEXT = "/secret/key", "made-up key\n"
PAGE = "served from a container\n"
PATH = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"
MUSL_LOADER = "/lib/ld-musl-x86_64.so.1"

PASSWD = """\
root:x:0:0::/root:/bin/sh
www-data:x:33:33::/var/www:/bin/false
nobody:x:65534:65534::/nonexistent:/bin/false
"""
GROUP = "root:x:0:\nwww-data:x:33:\nnogroup:x:65534:\n"
NGINX_CONF = """\
daemon off;
user www-data;
worker_processes 1;
pid /run/nginx.pid;
error_log stderr;
events {}
http {
    access_log /var/log/nginx/access.log;
    server {
        listen 80;
        root /var/www;
    }
}
"""


class Image:
    """One layer, in the file `tar`, and the settings that go with it."""

    def __init__(self, name):
        self.tar = host.scratch() / f"image-{name}.tar"
        self.environment, self.command = [], []
        self.names = set()
        with tarfile.open(self.tar, "w", format=tarfile.GNU_FORMAT) as self.archive:
            RECIPES[name](self)

    def changes(self):
        """The settings, as `import --change` takes them."""
        words = ", ".join(f'"{word}"' for word in self.command)
        return [f"ENV {each}" for each in self.environment] + ([f"CMD [{words}]"] if words else [])

    def add(self, path, kind, mode, data=b"", target=""):
        path = Path(path)
        if path in self.names or path == path.parent:
            return
        self.mkdir(path.parent)
        self.names.add(path)
        entry = tarfile.TarInfo(str(path.relative_to("/")))
        entry.type, entry.mode, entry.size, entry.linkname = kind, mode, len(data), target
        self.archive.addfile(entry, io.BytesIO(data))

    def mkdir(self, path, mode=0o755):
        self.add(path, tarfile.DIRTYPE, mode)

    def symlink(self, path, target):
        self.add(path, tarfile.SYMTYPE, 0o777, target=target)

    def write(self, path, text):
        self.add(path, tarfile.REGTYPE, 0o644, text.encode())

    def program(self, path, source):
        self.add(path, tarfile.REGTYPE, 0o755, Path(source).read_bytes())

    def mirror(self, path):
        """Copies a file of this machine, with each symbolic link on the way to it."""
        path = Path(path)
        for step in (*reversed(path.parents), path):
            if step.is_symlink():
                target = os.readlink(step)
                self.symlink(step, target)
                return self.mirror(os.path.normpath(step.parent / target / path.relative_to(step)))
        self.program(path, path)

    def libraries(self, *programs):
        listing = subprocess.check_output(["ldd", *programs], text=True)
        for path in re.findall(r"(/\S+) \(0x", listing):
            self.mirror(path)

    def merge_usr(self):
        for name in ("bin", "sbin", "lib", "lib64"):
            self.mkdir(f"/usr/{name}")
            self.symlink(f"/{name}", f"usr/{name}")

    def basics(self):
        self.write("/etc/passwd", PASSWD)
        self.write("/etc/group", GROUP)
        self.mkdir("/tmp", 0o1777)
        self.mkdir("/root", 0o700)
        # Any user may read it, so that only a policy refuses.
        self.write(SECRET, SECRET_TEXT)
        self.environment.append(PATH)

    def applets(self, directory):
        self.program(f"{directory}/busybox", "/bin/busybox")
        for name in subprocess.check_output(["/bin/busybox", "--list"], text=True).split():
            self.symlink(f"{directory}/{name}", "busybox")


def scratch(image):
    image.program("/probe", host.programs() / "probe-static")


def busybox(image):
    scratch(image)
    image.basics()
    image.applets("/bin")
    image.program("/resolve", host.programs() / "resolve-musl")
    image.command = ["sh"]


def glibc(image):
    image.merge_usr()
    image.basics()
    programs = {"/probe": host.probe(), "/resolve": host.programs() / "resolve",
                **{path: path for path in ("/usr/bin/dash", "/usr/bin/cat", "/usr/bin/env")}}
    for path, source in programs.items():
        image.program(path, source)
    image.libraries(*programs.values())
    image.symlink("/usr/bin/sh", "dash")
    image.write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
    image.environment += ["HOME=/root", "FROM_IMAGE=glibc"]
    image.command = ["sh"]


def musl(image):
    """As in Alpine, the loader is a plain file, and is the C library too."""
    scratch(image)
    image.basics()
    image.program(MUSL_LOADER, MUSL_LOADER)
    image.program("/resolve", Path(os.environ["PICKET_BUILD"], "e2e/resolve-musl-dynamic"))


def nginx(image):
    host.require("nginx")
    scratch(image)
    image.merge_usr()
    image.basics()
    image.applets("/usr/bin")
    image.mirror("/usr/sbin/nginx")
    image.libraries("/usr/sbin/nginx")
    image.write("/etc/nginx/nginx.conf", NGINX_CONF)
    image.write("/var/www/index.html", PAGE)
    for directory in ("/run", "/var/lib/nginx", "/var/log/nginx"):
        image.mkdir(directory)
    image.command = ["nginx"]


RECIPES = {recipe.__name__: recipe for recipe in (scratch, busybox, glibc, musl, nginx)}


@functools.cache
def build(name):
    return Image(name)


def reference(name):
    """What an engine calls the image. Docker keeps the bare name `scratch` for itself."""
    return f"localhost/{name}:test"
