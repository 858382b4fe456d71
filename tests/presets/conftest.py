"""The fixtures of the tests that need tools which the suite does not install."""
import os
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support import host, lived_in  # noqa: E402
from support.installation import Installation  # noqa: E402
from support.name_fixtures import name_servers, names  # noqa: E402, F401
from support.picket import Picket  # noqa: E402
from support.place import Place  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--engine", default="landlock", choices=("lsm", "landlock"))


def pytest_configure():
    if not {"PICKET_E2E_SCRATCH", "PICKET_TOOLS"} <= set(os.environ):
        raise pytest.UsageError("start these tests with tests/presets/run, which cuts them off "
                                "from the network")


@pytest.fixture(scope="session")
def installation():
    with Installation() as installation:
        installation.start()
        yield installation


@pytest.fixture
def place():
    with Place(host.user("ordinary")) as place:
        lived_in.furnish(place)
        yield place


@pytest.fixture
def picket(place, installation, request):
    return Picket(place, request.config.getoption("engine"), installation)


def show(place, source, name):
    """Mounts a directory read-only in the home, until the place closes."""
    target = place.mkdir(place.home / name)
    subprocess.run(["mount", "--bind", "-o", "ro", source, target], check=True)
    place.callback(subprocess.run, ["umount", target], check=True)
    return target


def put_on_path(place, directory):
    place.environment["PATH"] = f"{directory}:{place.environment['PATH']}"


@pytest.fixture
def agents(place):
    """The agents, where nvm's npm would have installed them."""
    put_on_path(place, show(place, os.environ["PICKET_TOOLS"], ".nvm/versions/node/v20") / "bin")


@pytest.fixture(params=["system", "rustup"])
def cargo(place, request):
    if request.param == "system":
        version = place.run("cargo", "--version").stdout.split()[1]
        if int(version.split(".")[1]) < 70:
            pytest.skip(f"Cargo {version} needs GitHub, which the preset leaves closed")
        return
    if not os.environ["PICKET_RUSTUP"]:
        pytest.skip("rustup is not installed")
    show(place, os.environ["PICKET_RUSTUP_HOME"], ".rustup")
    rustup = place.write(place.home / ".cargo/bin/rustup",
                         Path(os.environ["PICKET_RUSTUP"]).read_bytes(), 0o755)
    for name in ("cargo", "rustc", "rustdoc"):
        place.symlink(rustup.with_name(name), "rustup")
    put_on_path(place, rustup.parent)
