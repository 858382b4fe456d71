"""The tests that need Kubernetes' own programs."""
import os

import pytest

pytest.register_assert_rewrite("support", "control_plane", "guest", "node", "test_hook")


def pytest_configure():
    if not {"PICKET_E2E_SCRATCH", "PICKET_KUBERNETES"} <= os.environ.keys():
        raise pytest.UsageError("start these tests with tests/kubernetes/run")
