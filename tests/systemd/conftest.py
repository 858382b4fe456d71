"""The fixtures of the tests that need systemd. They change the whole guest."""
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "units", "test_hook")

from support import host  # noqa: E402
from support.containers import Attacher  # noqa: E402
from support.place import Place  # noqa: E402
from units import Picketd, SystemdDockerd  # noqa: E402


def pytest_configure():
    if not Path("/run/guest/start-systemd").exists():
        raise pytest.UsageError("start these tests with tests/systemd/run, which boots their guest")


@pytest.fixture(scope="session")
def installation():
    with Picketd() as installation:
        installation.start()
        yield installation


@pytest.fixture
def own_installation():
    with Picketd() as installation:
        yield installation


@pytest.fixture
def place():
    with Place(host.user("ordinary")) as place:
        yield place


@pytest.fixture
def root(place, installation):
    return Attacher(place, "lsm", installation)


@pytest.fixture(scope="session")
def shared_dockerd():
    with SystemdDockerd() as dockerd:
        assert dockerd.api("GET", "/info")["CgroupDriver"] == "systemd"
        yield dockerd


@pytest.fixture
def dockerd(shared_dockerd):
    yield shared_dockerd
    shared_dockerd.reset()
