"""Real tools do real work under the empty policy with no denial.

Real tools prove that the base leaves out nothing that they need.
"""
import json
import tarfile

import pytest

from support import host

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def lived_in_home(place):
    place.write(place.home / ".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n")
    place.write(place.home / ".npmrc", "//registry.example.com/:_authToken=made-up\n")
    place.write(place.home / ".config/git/ignore", "*.swp\n")
    place.mkdir(place.home / ".npm")
    place.secret()
    place.environment["TMPDIR"] = str(place.outside)


@pytest.mark.users("root", "ordinary")
def test_a_git_commit(picket, place):
    host.require("git")
    assert place.run("git", "init", "-q").returncode == 0
    place.write("file")
    picket.shell("git add file && git commit -qm 'Add a file'").assert_clean()
    log = place.run("git", "log", "--format=%an <%ae> %s")
    assert log.stdout == "Tester <tester@example.com> Add a file\n"


def test_a_c_build_with_make(picket, place):
    host.require("make", "cc")
    place.write("hello.c", 'int puts(const char *);\nint main(void) { puts("hello"); }\n')
    place.write("Makefile", "check: hello\n\t./hello\nhello: hello.o\n")
    run = picket.run("make", "-s", "-j2")
    run.assert_clean()
    assert run.answers == ["hello"]


WORK = """
import multiprocessing, os, sys, tempfile
with multiprocessing.Pool(2) as pool:
    print(sum(pool.map(abs, [-1, -2, -3])))
with multiprocessing.Manager() as manager:
    print(len(manager.list("ab")))
tempfile.TemporaryFile().close()
print(os.isatty(os.openpty()[1]), os.path.basename(sys.prefix))
"""


def test_a_python_venv_with_multiprocessing(picket, place):
    place.write("work.py", WORK)
    run = picket.shell("python3 -m venv --without-pip venv && venv/bin/python work.py")
    run.assert_clean()
    assert run.answers == ["6", "2", "True venv"]


@pytest.mark.guest("6.12")
def test_an_offline_npm_install(picket, place):
    host.require("npm", "node")
    package = place.write(place.outside / "package/package.json", json.dumps(
        {"name": "local", "version": "1.0.0", "scripts": {"postinstall": "touch built"}})).parent
    with tarfile.open(place.work / "local.tgz", "w:gz") as archive:
        archive.add(package, "package")
    place.write("package.json", json.dumps({"dependencies": {"local": "file:local.tgz"}}))
    picket.run("npm", "install", "--offline", "--no-audit", "--no-fund", "--no-update-notifier",
               "--ignore-scripts=false").assert_clean()
    assert (place.work / "node_modules/local/package.json").exists()
    assert (place.work / "node_modules/local/built").exists()
