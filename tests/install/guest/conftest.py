"""The fixtures of the tests that install Picket. They change the whole guest."""
import shutil
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "system", "units")

import system  # noqa: E402
import units  # noqa: E402
from support import host  # noqa: E402
from support.network import Server  # noqa: E402
from support.place import Place  # noqa: E402


def pytest_configure():
    if not Path("/run/guest/start-systemd").exists():
        raise pytest.UsageError("start these tests with `make test-install`, which boots a guest")


@pytest.fixture(scope="session", autouse=True)
def guest():
    """Undoes what the host's files say of Picket, of starting services and of indexing manuals."""
    for name in ("/usr/sbin/policy-rc.d", "/var/lib/man-db/auto-update", "/usr/local/bin/picket",
                 "/usr/local/bin/picketd"):
        Path(name).unlink(missing_ok=True)
    system.dpkg("--purge", "picket")
    for name in ("/etc/picket", "/var/lib/picket"):
        shutil.rmtree(name, ignore_errors=True)
    # The guest has no journal.
    units.amend(system.UNIT, StandardError=f"append:{system.LOG}")
    with Place(host.user("root")) as place:
        for address in (system.OPEN, system.CLOSED):
            Server(place, "stream", address)
        yield


@pytest.fixture(autouse=True)
def show_the_log():
    system.LOG.write_text("")
    yield
    print(system.LOG.read_text())


@pytest.fixture(scope="module")
def package():
    system.dpkg("--install", system.STAGE / "picket.deb")
    yield
    system.dpkg("--purge", "picket")


@pytest.fixture
def place():
    with Place(host.user("ordinary")) as place:
        yield place


@pytest.fixture
def root():
    with Place(host.user("root")) as place:
        yield system.Installed(place)


@pytest.fixture
def config():
    yield system.CONFIG
    system.CONFIG.unlink()
    units.systemctl("restart", system.UNIT)
