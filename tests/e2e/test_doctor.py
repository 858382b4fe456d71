"""`picket doctor` says what a run then finds, and `auto` picks what it says.

An engine counts only if it really refuses something, since a program can attach and never run.
"""
import json
import os

import pytest

from support.picket import Picket


def doctor(picket, *options):
    done = picket.place.run(picket.program, "doctor", *options)
    assert done.returncode == 0, done
    return done.stdout


@pytest.fixture
def auto(place, installation):
    return Picket(place, None, installation)


def test_it_finds_this_engine_and_the_limits_working(picket):
    report = json.loads(doctor(picket, "--json"))
    findings = {finding["name"]: finding for finding in report["findings"]}
    for name in (picket.engine, "network", "cpu", "memory", "pids"):
        assert findings[name]["works"] and findings[name]["detail"], findings[name]
    assert bool(findings[picket.engine]["standing_limits"]) == (picket.engine == "landlock")
    assert report["cgroups"] == ("v2" if os.path.exists("/sys/fs/cgroup/cgroup.procs")
                                 else "hybrid")


def test_runs_agree_with_it(auto, place):
    report = json.loads(doctor(auto, "--json"))
    (lsm,) = (finding for finding in report["findings"] if finding["name"] == "lsm")
    assert report["engine"] == ("lsm" if lsm["works"] else "landlock")
    refused = {f"read {place.secret()}": "EACCES"}
    assert auto.expect(refused).events.lifecycle("start")["engine"] == report["engine"]

    for how in ({"options": ["--engine", "lsm", "--best-effort"]},
                {"policy": "isolation: {engine: lsm}"}):
        if lsm["works"]:
            assert auto.expect(refused, **how).events.lifecycle("start")["engine"] == "lsm"
        else:
            assert lsm["remedy"]
            auto.assert_never_starts("lsm", **how)


def test_a_flag_cannot_lower_the_policys_engine(auto):
    auto.assert_never_starts("lsm", policy="isolation: {engine: lsm}",
                             options=["--engine", "landlock"])


def test_the_text_names_each_finding_and_leaves_no_sandbox(auto, installation):
    before = set(installation.sandboxes())
    text = doctor(auto)
    for word in ("lsm", "landlock", "network", "memory", "inferred-events"):
        assert word in text
    assert set(installation.sandboxes()) <= before
