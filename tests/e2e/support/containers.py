"""Run `picket` with the docker provider, and `picket attach`."""
import json
import re

from . import host
from .events import Events
from .picket import Picket, Run, Sandbox
from .place import Place, words
from .waiting import wait_for


class DockerPicket(Picket):
    """Every run is in a container of `image`, which may read its own /probe and /resolve."""

    def __init__(self, place, engine, installation, dockerd):
        super().__init__(place, engine, installation)
        self.dockerd = dockerd
        self.image = "busybox"
        place.environment["DOCKER_HOST"] = dockerd.host

    def command_line(self, command, policy=None, options=()):
        if self.image and "--image" not in options:
            options = ["--provider", "docker", "--image", self.dockerd.image(self.image), *options]
        return super().command_line(
            command, policy, ["--allow-read", "/probe", "--allow-read", "/resolve", *options])

    def probe(self, *calls, **how):
        run = self.run("/probe", *words(calls), **how)
        assert (run.status, len(run.answers)) == (0, len(calls)), run.err
        return run

    def start(self, policy=None, options=()):
        sandbox = Sandbox(self, ("/probe", "-"), policy, options)
        sandbox.call("uid")
        return sandbox

    def container(self):
        (only,) = self.dockerd.containers()
        return self.dockerd.inspect(only["Id"])


class Attacher:
    """Root's `picket attach`, `detach` and `events`."""

    # What landlock cannot attach.
    WEAKER = "accept_weaker: [attach-files, raw-sockets]\n"

    def __init__(self, place, engine, installation):
        self.place = place.enter_context(Place(host.user("root")))
        self.picket = Picket(self.place, engine, installation)
        self.engine, self.installation = engine, installation

    def command(self, *arguments, **options):
        return self.place.run(self.picket.program, *arguments, **options)

    def try_attach(self, policy, *target):
        path = policy if str(policy).startswith("preset:") else self.picket.policy(policy).path
        return self.command("attach", "--engine", self.engine, "-p", path, *target)

    def attach(self, policy, *target):
        """Returns the sandbox's id."""
        done = self.try_attach(policy, *target)
        assert done.returncode == 0, done.stderr
        self.place.callback(self.release, *target[:2 if target[0][0] == "-" else 1])
        return re.search(r"sandbox (\w+)", done.stdout)[1]

    def release(self, *target):
        """With the installation stopped, `detach` would start a picketd that outlasts the test."""
        if self.installation.is_listening():
            self.command("detach", *target)

    def detach(self, *target):
        done = self.command("detach", *target)
        assert done.returncode == 0, done.stderr

    def events(self, sandbox):
        lines = self.command("events", "--json").stdout.splitlines()
        return Events(json.loads(line) for line in lines if sandbox in line).where(sandbox=sandbox)

    def finish(self, sandbox):
        """Waits for the sandbox's end."""
        def ended():
            events = self.events(sandbox)
            return events.where(op="end") and events

        return Run(self.picket, 0, "", "", wait_for(ended, "the end of the attach"))
