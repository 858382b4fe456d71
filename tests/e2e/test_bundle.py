"""A host takes good bundles from nginx, and is changed by no other."""
import gzip
import hashlib
import io
import json
import shutil
import struct
import tarfile

import pytest

from support import host
from support.bundles import SECRET, Nginx, Poller, Team
from support.picket import Picket

pytestmark = [pytest.mark.host_only, pytest.mark.any_engine]

FIXTURES = host.CHECKOUT / "tests/fixtures/bundle-v1"
SURVEY = b"\x08\x01\xba\x01\x00"  # the message that asks picketd for its configuration


@pytest.fixture
def poller(own_installation):
    with Nginx() as server:
        yield Poller(own_installation, Team(), server)


@pytest.fixture
def own(place, engine, own_installation):
    return Picket(place, engine, own_installation)


def tar_of(directory, *extra):
    """Each of `extra` has the attributes of one more member."""
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w") as archive:
        archive.add(directory, ".")
        for attributes in extra:
            member = tarfile.TarInfo()
            for name, value in attributes.items():
                setattr(member, name, value)
            archive.addfile(member, io.BytesIO(bytes(member.size)))
    return sink.getvalue()


def test_nothing_starts_until_the_first_bundle_and_then_a_poll_is_one_request(poller, own):
    poller.start(url=f"{poller.server.url}/prod.tar?sig={SECRET}")
    poller.wait_until_said(f"from {poller.server.url}: the server answered HTTP 404")
    own.assert_never_starts("takes its policy from a bundle")

    archive = poller.team.build(1)
    poller.publish(archive)
    event = poller.applied(1)
    assert (event["kind"], event["name"], event["target"]) == ("lifecycle", "prod",
                                                               poller.server.url)
    assert hashlib.sha256(archive).hexdigest() in event["detail"]
    own.run("true").assert_clean()
    assert len(poller.server.next_requests(3).where(path="/prod.tar", status=304)) == 3
    assert len(poller.server.requests().where(path="/prod.tar.minisig", query=f"sig={SECRET}")) == 1
    assert poller.installation.log().count("HTTP 404") == 1

    told = own.place.run(own.program, "status", "--json").stdout
    status = json.loads(told)["bundle"]
    assert (status["version"], status["sha256"]) == (1, hashlib.sha256(archive).hexdigest())
    with poller.installation.connect() as client:
        client.sendall(struct.pack("<I", len(SURVEY)) + SURVEY)
        shown = client.makefile("rb").read()
    assert poller.server.url.encode() in shown
    assert SECRET.encode() not in b"".join([
        shown, told.encode(), poller.saved(), poller.installation.log().encode(),
        *(path.read_bytes() for path in poller.installation.root.glob("audit/*.jsonl"))])


def test_until_first_can_let_sandboxes_start(poller, own):
    poller.start(until_first="start")
    own.run("true").assert_clean()


def test_a_bad_bundle_gets_one_event_and_changes_nothing(poller):
    team = poller.team
    poller.start()
    poller.roll_out(5)
    saved, good = poller.saved(), team.directory(6)
    escape = poller.installation.root / "escaped"
    cases = [
        ("signature", "not trusted", team.build(6), "stranger"),
        ("version", "a later one is in force", team.build(4), "prod"),
        ("version", "another of that version", team.build(5, {"host.yaml": "{}"}), "prod"),
        ("name", "it is named 'staging'", team.build(6, name="staging"), "prod"),
        ("size", "limit of 8 MiB", tar_of(good, {"name": "big", "size": 8 << 20}), "prod"),
        ("archive", "lead out", tar_of(good, {"name": str(escape)}), "prod"),
        ("archive", "is a link", tar_of(good, {"name": "l", "type": tarfile.SYMTYPE,
                                               "linkname": str(escape)}), "prod"),
        ("archive", "no plain tar", gzip.compress(tar_of(good)), "prod"),
        ("manifest", "version cannot be", tar_of(team.directory("1.2")), "prod"),
        ("policy", "bundle:prod/host.yaml:1:1: unknown key",
         tar_of(team.directory(6, {"host.yaml": "netwrok: {}"})), "prod"),
    ]
    for reason, words, archive, key in cases:
        poller.publish(archive, key)
        event = wait_for_refusal(poller, words)
        assert event["reason"] == reason
        poller.server.next_requests(2)
        assert len([each for each in poller.events("bundle-refused")
                    if words in each["detail"]]) == 1
        assert poller.saved() == saved and not escape.exists()
    assert len(poller.events("bundle-applied")) == 1

    poller.publish(tar_of(good))
    poller.applied(6)


def wait_for_refusal(poller, words):
    poller.wait_until_said(words)
    return next(event for event in poller.events("bundle-refused") if words in event["detail"])


def test_the_two_files_may_be_uploaded_in_either_order(poller):
    team, server = poller.team, poller.server
    poller.start()
    poller.roll_out(1)
    second, third = team.build(2), team.build(3)

    server.put("prod.tar.minisig", team.sign(second))
    assert len(server.next_requests(2).where(status=304)) == 2
    server.put("prod.tar", second)
    poller.applied(2)
    assert not poller.events("bundle-refused")

    server.put("prod.tar", third)
    assert "does not fit" in poller.wait_for("bundle-refused", reason="signature")["detail"]
    assert not server.next_requests(4).where(path="/prod.tar", status=200)
    (server.root / "www/prod.tar.minisig").unlink()
    assert "HTTP 404" in wait_for_refusal(poller, "it has no signature")["detail"]
    server.put("prod.tar.minisig", team.sign(third))
    poller.applied(3)


def test_the_last_good_bundle_and_its_floor_outlast_an_outage_and_a_reboot(poller, own):
    poller.start()
    poller.roll_out(5)
    poller.server.stop()
    poller.wait_until_said("Connection refused")
    poller.installation.stop()
    for name in ("sandboxes", "ledger", "cgroups", "unlogged", "picketd.pid"):
        path = poller.installation.root / name
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)

    poller.start()
    own.run("true").assert_clean()
    poller.publish(poller.team.build(4))
    poller.server.start()
    poller.wait_for("bundle-refused", reason="version", bundle_version=4)
    poller.roll_out(6)


def test_the_floor_follows_the_name_and_the_key_but_not_the_url(poller, own):
    team, server = poller.team, poller.server
    old, new = team.key(), team.key("new")
    poller.start(public_key=[old, new.read_text().split()[-1]])
    poller.roll_out(10, key="new")
    poller.roll_out(999_999_999_999_999)

    poller.publish(team.build(11), "new", "mirror.tar")
    poller.reload(url=f"{server.other_url}/mirror.tar", name="prod", public_key=[old, new])
    poller.wait_for("bundle-refused", reason="version", bundle_version=11)

    poller.reload(public_key=new)
    wait_for_refusal(poller, "not trusted")
    own.run("true").assert_clean()
    poller.publish(team.build(11), "new")
    poller.applied(11)

    poller.publish(team.build(1, name="staging"), "new", "staging.tar")
    poller.reload(url=f"{server.url}/staging.tar", public_key=new)
    assert poller.applied(1)["name"] == "staging"


def test_a_bundle_that_cannot_be_saved_is_tried_again(poller):
    obstacle = poller.installation.root / "bundle.state"
    poller.start()
    obstacle.mkdir()
    poller.publish(poller.team.build(1))
    assert "cannot save" in poller.wait_for("bundle-refused", reason="fault")["detail"]
    obstacle.rmdir()
    poller.applied(1)
    assert len(poller.events("bundle-refused")) == 1


def test_a_saved_bundle_of_format_1_still_opens(poller, own):
    shutil.copy(FIXTURES / "bundle.state", poller.installation.root)
    poller.publish(poller.team.build(2))
    poller.start(public_key=[FIXTURES.joinpath("prod.pub").read_text(), poller.team.key()])
    assert "above 3" in poller.wait_for("bundle-refused", reason="version")["detail"]
    assert own.run("true").status == 0
