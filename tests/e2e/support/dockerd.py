"""A real dockerd, with a bridge and data of its own."""
import contextlib
import http.client
import itertools
import json
import shutil
import signal
import socket
import subprocess
import urllib.parse

from . import host, images
from .enclosure import PATH, Enclosure
from .network import HERE_V4
from .place import TEXT
from .waiting import DEADLINE_S, wait_for

# Debian's are first in this PATH. Docker's own package has dockerd in /usr/bin.
DOCKER, DOCKERD = (shutil.which(name, path=PATH) or name for name in ("docker", "dockerd"))
STRANGER = host.User("nobody", 65534, 65534)
RELOADED = "Reloaded configuration"

serials = itertools.count()


class ApiError(Exception):
    def __init__(self, status, message):
        super().__init__(f"{status}: {message}")
        self.status = status


def ip(*lines, options=()):
    subprocess.run(["ip", *options, "-batch", "-"], input="\n".join(lines), text=True, check=True)


def output_of(frames):
    """Both streams of a container that has no terminal, as one text."""
    text = b""
    while frames:
        end = 8 + int.from_bytes(frames[4:8], "big")
        text, frames = text + frames[8:end], frames[end:]
    return text.decode(**TEXT)


class Dockerd(Enclosure):
    """Running once it is made. `settings` go into daemon.json.

    Root and the ordinary user may use the socket, and STRANGER may not.
    """

    def __init__(self, settings=None, environment=None):
        host.require(DOCKER, DOCKERD)
        super().__init__("dockerd")
        self.socket = self.root / "docker.sock"
        self.host = f"unix://{self.socket}"
        self.settings_path = self.root / "daemon.json"
        self.log_path = self.root / "log"
        self.environment = {"PATH": PATH, **(environment or {})}
        self.daemon = None
        self.imported = set()
        number = next(serials) % 256
        self.bridge, self.prefix = f"containers{number}", f"10.{number}."
        self.gateway = f"{self.prefix}0.1"
        self.base_settings = {
            "hosts": [self.host], "group": "tester", "pidfile": f"{self.root}/pid",
            "data-root": f"{self.root}/data", "exec-root": f"{self.root}/exec",
            "storage-driver": "overlay2", "exec-opts": ["native.cgroupdriver=cgroupfs"],
            # Routes take the place of NAT, so the suite's other packets meet no filter.
            "bridge": self.bridge, "iptables": False, "ip-masq": False,
            "default-address-pools": [{"base": f"{self.prefix}128.0/17", "size": 24}],
            **(settings or {})}
        with contextlib.ExitStack() as undo:
            undo.callback(self.close)
            self.enter_context(self.network())
            self.callback(self.kill)
            self.configure({})
            self.start()
            undo.pop_all()

    @contextlib.contextmanager
    def network(self):
        route, far = f"{self.prefix}0.0/16 via {HERE_V4}", ("-netns", "other")
        ip(f"link add {self.bridge} type bridge",
           f"address add {self.gateway}/24 dev {self.bridge}", f"link set {self.bridge} up")
        ip(f"route add {route}", options=far)
        yield
        ip(f"route delete {route}", options=far)
        links = subprocess.check_output(["ip", "-brief", "address", "show", "type", "bridge", "to",
                                         f"{self.prefix}0.0/16"], text=True)
        ip(*(f"link delete {line.split()[0]}" for line in links.splitlines()))

    def configure(self, settings):
        self.settings_path.write_text(json.dumps({**self.base_settings, **settings}))

    def start(self):
        with self.log_path.open("a") as log:
            self.daemon = subprocess.Popen(
                self.inside(DOCKERD, "--config-file", self.settings_path), env=self.environment,
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        wait_for(lambda: self.daemon.poll() is not None or self.answers(), self.log)
        assert self.daemon.poll() is None, f"dockerd did not start:\n{self.log()}"

    def stop(self):
        """An orderly end, which stops the containers too."""
        self.daemon.terminate()
        self.daemon.wait(DEADLINE_S)

    def kill(self):
        """A crash, which the containers outlive until the next start."""
        if self.daemon and self.daemon.poll() is None:
            # Its containerd dies with it, and the next dockerd must not find that one dying.
            pid_file = self.root / "exec/containerd/containerd.pid"
            containerd = pid_file.read_text() if pid_file.exists() else None
            self.daemon.kill()
            self.daemon.wait()
            wait_for(lambda: not (containerd and host.is_running(containerd)), "containerd's end")
            pid_file.unlink(missing_ok=True)

    def reload(self, settings):
        """Puts `settings` over those of the construction, in place of the last reload's."""
        before = len(self.log())
        self.configure(settings)
        self.daemon.send_signal(signal.SIGHUP)
        wait_for(lambda: any(words in self.log()[before:] for words in (RELOADED, "level=error")),
                 "dockerd to reload")
        assert RELOADED in self.log()[before:], self.log()[before:]

    def log(self):
        return self.log_path.read_text(errors="replace")

    def answers(self):
        with contextlib.suppress(OSError):
            return self.api("GET", "/_ping") == b"OK"

    def cli(self, *arguments, check=True, **options):
        """Runs `docker` as root."""
        done = subprocess.run([DOCKER, "--host", self.host, *arguments], capture_output=True,
                              env={"PATH": PATH, "DOCKER_CONFIG": f"{self.root}/client"},
                              timeout=DEADLINE_S, **TEXT, **options)
        assert not check or done.returncode == 0, done.stderr
        return done

    def api(self, method, path, body=None, **query):
        """The reply: parsed if it is one JSON value, or else bytes. Raises ApiError."""
        with contextlib.closing(http.client.HTTPConnection("docker")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.settimeout(DEADLINE_S)
            connection.sock.connect(str(self.socket))
            is_json = isinstance(body, dict)
            connection.request(method, f"{path}?{urllib.parse.urlencode(query, doseq=True)}",
                               json.dumps(body) if is_json else body,
                               {"Content-Type": "application/json"} if is_json else {})
            reply = connection.getresponse()
            data = reply.read()
        if reply.status >= 400:
            raise ApiError(reply.status, data.decode(errors="replace"))
        if reply.getheader("Content-Type") == "application/json":
            with contextlib.suppress(ValueError):
                return json.loads(data)
        return data

    def image(self, name, *tags):
        """Imports one of images.RECIPES if need be. Returns the first tag, or its own name."""
        reference = images.reference(name)
        if name not in self.imported:
            image = images.build(name)
            reply = self.api("POST", "/images/create", image.tar.read_bytes(), fromSrc="-",
                             repo=reference, changes=image.changes())
            assert "errorDetail" not in str(reply), reply
            self.imported.add(name)
        for tag in tags:
            self.api("POST", f"/images/{reference}/tag", repo=tag)
        return tags[0] if tags else reference

    def containers(self):
        """The API's summaries, of stopped containers too."""
        return self.api("GET", "/containers/json", all=1)

    def create(self, image, *command, name="", **config):
        """Returns the id. `config` is the API's, such as Labels or HostConfig."""
        body = {"Image": image, "Cmd": list(map(str, command)) or None, **config}
        return self.api("POST", "/containers/create", body, name=name)["Id"]

    def launch(self, image, *command, **config):
        """As `docker run --detach`."""
        container = self.create(image, *command, **config)
        self.api("POST", f"/containers/{container}/start")
        return container

    def wait(self, container):
        return self.api("POST", f"/containers/{container}/wait")["StatusCode"]

    def output(self, container):
        return output_of(self.api("GET", f"/containers/{container}/logs", stdout=1, stderr=1))

    def run(self, image, *command, **config):
        """As `docker run --rm`. Returns the status and the output."""
        container = self.create(image, *command, **config)
        try:
            self.api("POST", f"/containers/{container}/start")
            return self.wait(container), self.output(container)
        finally:
            self.remove(container)

    def exec(self, container, *command, **config):
        """As `docker exec`. Returns the status and the output."""
        body = {"Cmd": list(map(str, command)), "AttachStdout": True, "AttachStderr": True}
        path = "/exec/" + self.api("POST", f"/containers/{container}/exec", body | config)["Id"]
        output = output_of(self.api("POST", f"{path}/start", {}))
        wait_for(lambda: not self.api("GET", f"{path}/json")["Running"], "the end of an exec")
        return self.api("GET", f"{path}/json")["ExitCode"], output

    def inspect(self, container):
        return self.api("GET", f"/containers/{container}/json")

    def address(self, container):
        (network,) = self.inspect(container)["NetworkSettings"]["Networks"].values()
        return network["IPAddress"]

    def remove(self, container):
        try:
            self.api("DELETE", f"/containers/{container}", force=1, v=1)
        except ApiError as error:
            # It has gone, or is on its way.
            if error.status not in (404, 409):
                raise

    def reset(self):
        """Undoes what a test did: a stop, a reload, its containers and its networks."""
        if self.daemon.poll() is not None:
            self.start()
        # First, since Docker needs a container's runtime to kill it.
        for container in self.containers():
            self.remove(container["Id"])
        wait_for(lambda: not self.containers(), "the removal of the containers")
        if json.loads(self.settings_path.read_text()) != self.base_settings:
            # A reload leaves a default runtime as it is, unless it names another.
            self.reload({"default-runtime": "runc", "runtimes": {}, **self.base_settings})
            self.configure({})
        self.api("POST", "/networks/prune")
