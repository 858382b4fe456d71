"""Whom a sandbox runs as."""
import os

import pytest

from support import host
from support.picket import Picket
from support.place import Place

pytestmark = pytest.mark.any_engine

WHO = 'id -u; id -g; id -G; echo "$USER $LOGNAME $HOME"'
SUDO = {"SUDO_USER": "tester", "SUDO_UID": "4242", "SUDO_GID": "4242"}


@pytest.mark.users("root")
@pytest.mark.parametrize("how", [{"options": ["--user", "tester"]}, {"options": ["--user", "4242"]},
                                 {"env": SUDO}], ids=["name", "number", "sudo"])
def test_root_runs_a_sandbox_as_another_user(picket, place, how):
    tester = host.user("ordinary")
    os.chown(place.root, tester.uid, tester.gid)
    place.environment["HOME"] = f"{host.scratch()}/root"
    run = picket.shell(WHO, **how)
    assert run.answers == ["4242", "4242", "4242 4243", f"tester tester {host.scratch()}/tester"]
    assert run.events.lifecycle("start")["uid"] == tester.uid


@pytest.mark.users("root")
def test_an_unknown_user_is_an_error(picket):
    picket.assert_never_starts("no-such-user", options=["--user", "no-such-user"])


def test_an_ordinary_client_gets_its_own_identity(picket, place):
    assert picket.shell(WHO + "; touch made").answers[:3] == ["4242", "4242", "4242"]
    assert (place.work / "made").stat().st_uid == place.user.uid


def test_only_root_may_name_a_user(picket):
    picket.assert_never_starts("root", options=["--user", "root"])


def test_sudos_variables_mean_nothing_from_an_ordinary_user(picket):
    picket.expect({"uid": "4242"}, env={"SUDO_USER": "root", "SUDO_UID": "0", "SUDO_GID": "0"})


def test_the_supervisor_opens_nothing_that_the_client_could_not(picket, place):
    roots = place.enter_context(Place(host.user("root")))
    policy = roots.policy("name: made-up-secret")
    policy.path.chmod(0o600)
    run = picket.assert_never_starts(policy.path, policy=policy)
    assert "made-up-secret" not in run.err
    picket.assert_never_starts("events", options=["--events", roots.root / "events"])
    assert not (roots.root / "events").exists()


def test_a_grant_does_not_lead_past_a_closed_directory(user, engine, installation):
    """A grant beneath a private directory is mounted there, which must not skip its parents."""
    with Place(host.user("root"), "/tmp") as roots, Place(user) as place:
        secret = roots.write("secret")
        roots.root.chmod(0o700)
        assert place.unconfined(f"read {secret}") == ["EACCES"]
        run = Picket(place, engine, installation).run(
            "cat", secret, policy=f"filesystem: {{read_only: [{secret.parent}]}}")
        assert run.status in (1, 125)
        assert run.out == ""
