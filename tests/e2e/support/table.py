"""Tables of refusals. All of a table's cases share one sandbox, and each is a test of its own.

A case's text may name places: `{zone}` is a directory that the case has to itself in that zone of
the table. What it names there is made beforehand if MAKERS knows the name.
"""
import os
import re
from dataclasses import dataclass
from typing import Callable, NamedTuple

import pytest

from . import host
from .network import Server
from .picket import ANY, Picket, Run
from .place import Place


def make_file(place, path):
    os.setxattr(place.write(path), "user.mark", b"1")


MAKERS = {
    "file": make_file,
    "other": make_file,
    "dir": Place.mkdir,
    "program": Place.program,
    "script": lambda place, path: place.write(path, "#!/bin/sh\n", 0o755),
}


class Denial(NamedTuple):
    """The event that a case leaves. `rule` is the tag of a line of the policy."""
    kind: str
    op: str
    target: str
    rule: str = None
    reason: str = None
    to: str = None


@dataclass
class Case:
    name: str
    attempt: str
    neighbour: str  # an allowed call that is as like the attempt as can be
    denial: Denial
    lsm: str = "EACCES"
    landlock: str = "EACCES"
    before: tuple = ()  # allowed calls that lead up to the attempt
    prepare: Callable = None  # is given the Scene
    servers: tuple = ()  # "KIND ADDRESS": the attempt's, then the neighbour's
    inferable: bool = True  # whether landlock can tell that the attempt was refused
    marks: tuple = ()


class Scene:
    """One case, set up in one place."""

    def __init__(self, case, number, place, zones):
        self.place, self.zones, self.number = place, zones, number
        self.directories = {}
        if case.prepare:
            case.prepare(self)
        self.calls = [self.fill(call) for call in (*case.before, case.attempt, case.neighbour)]
        self.servers = [Server(place, *self.fill(text).split(" ")) for text in case.servers]
        self.answers = self.files_before = self.files_after = self.reached = None

    def fill(self, text):
        text = text.replace("{loader}", host.loader()).replace("{number}", str(self.number))
        return re.sub(r"\{(\w+)\}(?:/(\w+))?", self.make, text)

    def make(self, match):
        zone, name = match.groups()
        directory = self.place.mkdir(self.place.root / self.zones[zone] / str(self.number))
        self.directories[zone] = directory
        if name in MAKERS and not (directory / name).exists():
            MAKERS[name](self.place, directory / name)
        return str(directory / name if name else directory)

    def path(self, text):
        return self.place.root / self.fill(text)

    def protected_files(self):
        """Any change to a file moves its ctime. The zone "rw" is the one that may change."""
        return {entry.path: (entry.inode(), entry.stat(follow_symlinks=False).st_ctime_ns)
                for zone, directory in self.directories.items() if zone != "rw"
                for entry in os.scandir(directory)}


class Trial(NamedTuple):
    scenes: dict
    run: Run = None
    policy: object = None


class Table:
    def __init__(self, policy, zones, cases):
        self.policy, self.zones, self.cases = policy, zones, cases
        self.trials = {}

    def each_case(self):
        return pytest.mark.parametrize(
            "case", [pytest.param(case, id=case.name, marks=case.marks) for case in self.cases])

    def trial(self, user, engine=None, installation=None):
        """Runs the table once for each user and engine. With no engine, it runs unconfined."""
        key = (user, engine)
        if key not in self.trials:
            self.trials[key] = None
            with Place(user) as place:
                self.trials[key] = self.perform(place, engine, installation)
        assert self.trials[key], "the table did not run; its first test says why"
        return self.trials[key]

    def perform(self, place, engine, installation):
        scenes = {case.name: Scene(case, number, place, self.zones)
                  for number, case in enumerate(self.cases)}
        calls = [call for scene in scenes.values() for call in scene.calls]
        for scene in scenes.values():
            scene.files_before = scene.protected_files()
        policy = place.policy(self.policy)
        run = engine and Picket(place, engine, installation).probe(*calls, policy=policy)
        answers = iter(run.answers if run else place.unconfined(*calls))
        for scene in scenes.values():
            scene.answers = [next(answers) for _ in scene.calls]
            scene.files_after = scene.protected_files()
            scene.reached = [server.was_reached(wait=answer == "ok")
                             for server, answer in zip(scene.servers, scene.answers[-2:])]
        return Trial(scenes, run, policy)

    def check(self, case, user, engine, installation):
        free = self.trial(user).scenes[case.name]
        assert set(free.answers) == {"ok"}, f"unconfined: {free.calls} gave {free.answers}"
        assert all(free.reached), "unconfined, a server was not reached"

        scenes, run, policy = self.trial(user, engine, installation)
        scene = scenes[case.name]
        expected = ["ok"] * len(case.before) + [getattr(case, engine), "ok"]
        assert scene.answers == expected, scene.calls
        assert scene.files_after == scene.files_before
        assert scene.reached == [False, True][:len(scene.servers)]
        if engine == "lsm" or case.inferable:
            kind, op, target, rule, reason, to = case.denial
            run.assert_denied(kind, op, target if target is ANY else scene.fill(target),
                              policy.rule(rule) if rule else "default", reason,
                              to=to and scene.fill(to))

    def check_nothing_else_is_reported(self, user, engine, installation):
        scenes, run, _ = self.trial(user, engine, installation)
        named = [case for case in self.cases if case.denial.target is not ANY]
        targets = {scenes[case.name].fill(case.denial.target) for case in named}
        reasons = {case.denial.reason for case in self.cases if case not in named}
        assert run.events.denials()
        assert [event for event in run.events.denials()
                if event["target"] not in targets and event.get("reason") not in reasons] == []
