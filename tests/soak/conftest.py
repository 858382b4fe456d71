"""The fixtures of the long tests. Each test has a picketd of its own."""
import os

import pytest

pytest.register_assert_rewrite("support")

from support import host  # noqa: E402
from support.installation import Installation  # noqa: E402
from support.name_fixtures import name_servers, names  # noqa: E402, F401
from support.picket import Picket  # noqa: E402
from support.place import Place  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--engine", default="landlock", choices=("lsm", "landlock"))


def pytest_configure():
    if "PICKET_E2E_SCRATCH" not in os.environ:
        raise pytest.UsageError("start these with tests/soak/run, which makes their namespaces")


def pytest_collection_modifyitems(config, items):
    elsewhere = "host_only" if host.is_guest() else "guest_only"
    config.hook.pytest_deselected(items=[item for item in items if elsewhere in item.keywords])
    items[:] = [item for item in items if elsewhere not in item.keywords]


@pytest.fixture
def installation():
    with Installation() as installation:
        installation.start()
        yield installation


@pytest.fixture
def picket(installation, request):
    with Place(host.user("ordinary")) as place:
        yield Picket(place, request.config.getoption("engine"), installation)


@pytest.fixture
def roots(installation, request):
    """Root has no quotas, and so can fill what all users share."""
    with Place(host.user("root")) as place:
        yield Picket(place, request.config.getoption("engine"), installation)
