"""`picket bundle`, beside the real minisign."""
import base64
import hashlib
import io
import json
import os
import struct
import tarfile

import pytest

from support import host
from support.bundles import Team, minisign, picket_bundle
from support.terminal import Terminal

pytestmark = pytest.mark.host_only

FIXTURES = host.CHECKOUT / "tests/fixtures/bundle-v1"
PASSPHRASE = "made up, with spaces "


@pytest.fixture
def team(monkeypatch):
    team = Team()
    monkeypatch.chdir(team.root)
    (team.root / "prod.tar").write_bytes(team.build(7))
    return team


def lock_cheaply(path):
    """minisign's own strength takes seconds; tests/fleet tries that."""
    comment, line = path.read_text().splitlines()
    key, salt = base64.b64decode(line), os.urandom(32)
    pad = hashlib.scrypt(PASSPHRASE.encode(), salt=salt, n=1024, r=8, p=1, dklen=104)
    locked = (b"EdScB2" + salt + struct.pack("<QQ", 32768, 1 << 24)
              + bytes(a ^ b for a, b in zip(key[54:], pad)))
    path.write_text(f"{comment}\n{base64.b64encode(locked).decode()}\n")


@pytest.mark.parametrize("maker", ["picket", "minisign"])
def test_either_program_signs_with_either_key_and_the_other_verifies(team, maker):
    if maker == "picket":
        picket_bundle("keygen", "--no-passphrase", "k")
        assert os.stat("k.key").st_mode & 0o777 == 0o600
    else:
        minisign("-G", "-W", "-p", "k.pub", "-s", "k.key")
    comment, line = (team.root / "k.pub").read_text().splitlines()
    signed = f"prod version 7, signed by the key {comment.split()[-1]}\n"

    assert picket_bundle("sign", "--key", "k.key", "prod.tar").stdout.endswith(signed)
    assert "bundle prod version 7" in minisign("-V", "-H", "-p", "k.pub", "-m", "prod.tar").stdout
    for options, key in (([], "k.pub"), (["-l"], line)):
        minisign("-S", *options, "-s", "k.key", "-m", "prod.tar")
        assert picket_bundle("verify", "--key", key, "prod.tar").stdout.startswith(signed)


@pytest.mark.users("root")
def test_a_passphrase_comes_from_a_file_or_the_terminal(team, place):
    key = team.key().with_suffix(".key")
    lock_cheaply(key)
    minisign("-S", "-s", key, "-m", "prod.tar", "-x", "theirs", input=PASSPHRASE + "\n")
    sign = ["sign", "--key", key, "prod.tar"]
    assert "give --passphrase-file" in picket_bundle(*sign, status=1).stderr
    assert "passphrase is wrong" in picket_bundle(*sign, "--passphrase-file=-", status=1,
                                                  input=PASSPHRASE.strip()).stderr
    assert not os.path.exists("prod.tar.minisig")
    picket_bundle(*sign, "--passphrase-file=-", input=PASSPHRASE + "\r\n")
    minisign("-V", "-p", team.key(), "-m", "prod.tar")

    terminal = Terminal(place)
    terminal.type(f"cd {team.root}; {host.programs()}/picket bundle sign --key {key.name} "
                  "-o typed prod.tar")
    terminal.wait_for("^Passphrase:")
    terminal.type(PASSPHRASE)
    terminal.wait_for("^wrote typed")
    assert "made up" not in terminal.screen()
    minisign("-V", "-p", team.key(), "-m", "prod.tar", "-x", "typed")

    for first, second, outcome in (("a", "b", "passphrases differ"), ("\x03", None, "interrupted")):
        terminal.status()
        terminal.type(f"{host.programs()}/picket bundle keygen new")
        terminal.wait_for("^Passphrase:")
        terminal.type(first)
        if second:
            terminal.wait_for("^Passphrase, again:")
            terminal.type(second)
        terminal.wait_for(outcome)
    assert not list(team.root.glob("new.*"))


def test_keygen_replaces_nothing_and_wants_a_decision_on_the_passphrase(team):
    before = team.key().read_bytes()
    assert "prod.key exists" in picket_bundle("keygen", "--no-passphrase", "prod", status=1).stderr
    assert team.key().read_bytes() == before
    assert "--no-passphrase" in picket_bundle("keygen", "new", status=1).stderr
    assert "is empty" in picket_bundle("keygen", "--passphrase-file=-", "new", status=1).stderr
    assert not list(team.root.glob("new.*"))


def test_a_build_is_reproducible_and_takes_only_what_is_needed(team):
    files = {"host.yaml": "extends: [lib/a.yaml, preset:base]", "lib/a.yaml": "extends: ../b.yaml",
             "b.yaml": "{}", "prod.key": "left out", "unused.yaml": "not: valid"}
    archive = team.build(1, files)
    other = team.directory(1, dict(reversed(files.items())))
    for path in other.rglob("*.yaml"):
        os.chown(path, 4242, 4242)
        os.utime(path, (1, 1))
        path.chmod(0o600)
    assert hashlib.sha256(archive).hexdigest() in picket_bundle("build", ".", cwd=other).stdout
    assert (other / "prod.tar").read_bytes() == archive
    assert tarfile.open(fileobj=io.BytesIO(archive)).getnames() == [
        "b.yaml", "bundle.yaml", "host.yaml", "lib/a.yaml"]


def test_build_and_sign_refuse_what_a_host_would(team):
    source = team.directory(1, {"host.yaml": "netwrok: {}"})
    assert picket_bundle("build", source.name, "-o", "bad.tar", status=1).stderr.startswith(
        f"{source.name}/bundle.yaml:4:14: {source.name}/host.yaml:1:1: unknown key 'netwrok'")
    assert not os.path.exists("bad.tar")
    with tarfile.open("bad.tar", "w") as archive:
        archive.add(source, ".")
    refusal = picket_bundle("sign", "--key", team.key().with_suffix(".key"), "bad.tar", status=1)
    assert "bundle:prod/host.yaml:1:1: unknown key" in refusal.stderr
    assert not os.path.exists("bad.tar.minisig")


def test_verify_says_why_not(team):
    picket_bundle("sign", "--key", team.key().with_suffix(".key"), "prod.tar")

    def reason(*options):
        return json.loads(picket_bundle("verify", "--json", "prod.tar", *options,
                                        status=1).stdout)["reason"]

    assert reason("--key", team.key("other")) == "signature"
    assert reason("--key", "other.pub", "--key", "prod.pub", "--name", "staging") == "name"
    assert "a secret key" in picket_bundle("verify", "--key=prod.key", "prod.tar", status=1).stderr
    assert "a public key" in picket_bundle("sign", "--key=prod.pub", "prod.tar", status=1).stderr
    assert "--key is missing" in picket_bundle("verify", "prod.tar", status=2).stderr
    with open("prod.tar", "ab") as archive:
        archive.write(b"\0")
    assert reason("--key", "prod.pub") == "signature"


def test_each_command_has_help():
    for command in ("keygen", "build", "sign", "verify"):
        assert f"\n  bundle {command} " in picket_bundle("--help").stdout
        assert picket_bundle(command, "--help").stdout.startswith(f"Usage: picket bundle {command}")


def test_a_bundle_of_format_1_still_opens():
    told = json.loads(picket_bundle("verify", "--json", "--key", FIXTURES / "prod.pub",
                                    FIXTURES / "prod.tar").stdout)
    assert (told["name"], told["version"]) == ("prod", 3)
    assert [(each["file"], each["mode"]) for each in told["host_policy"] + told["containers"]] == [
        ("bundle:prod/host.yaml", "enforce"), ("bundle:prod/next.yaml", "audit"),
        ("bundle:prod/containers/agents.yaml", "enforce")]
