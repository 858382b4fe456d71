"""The fixtures of the bundles' long tests."""
import os

import pytest

pytest.register_assert_rewrite("support")

from support.bundles import Nginx, Poller, Team  # noqa: E402
from support.installation import Installation  # noqa: E402


def pytest_configure():
    if "PICKET_E2E_SCRATCH" not in os.environ:
        raise pytest.UsageError("start these tests with tests/fleet/run, which cuts them off from "
                                "the network")


@pytest.fixture
def poller():
    with Nginx() as server, Installation() as installation:
        yield Poller(installation, Team(), server)
