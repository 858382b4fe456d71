"""What a bundle says is enforced: on new sandboxes, on live ones, and on containers."""
import pytest

from support.bundles import Nginx, Poller, Team
from support.network import OTHER_V4, Server
from support.picket import Picket
from test_hook import OPEN, POLICY, Guard

pytestmark = pytest.mark.host_only

FIRST, SECOND, STAGED = (f"{OTHER_V4}:{port}" for port in (9010, 9011, 9012))


@pytest.fixture
def poller(own_installation):
    with Nginx() as server:
        yield Poller(own_installation, Team(), server)


def denying(address, more=""):
    return f"{more}\nnetwork: {{deny: ['{address}']}}\n"


def test_a_new_version_changes_a_live_sandbox(poller, place, engine, own_installation):
    own = Picket(place, engine, own_installation)
    for address in (FIRST, SECOND, STAGED):
        Server(place, "stream", address)
    place.assert_works_unconfined(f"connect {FIRST}", f"connect {SECOND}")
    poller.start()
    poller.roll_out(1, {"host.yaml": denying(FIRST, "name: one")})
    sandbox = own.start(policy=f"network: {{allow: [{OTHER_V4}]}}")
    sandbox.expect({f"connect {FIRST}": "EPERM", f"connect {SECOND}": "ok"})

    poller.roll_out(2, {"host.yaml": denying(SECOND, "name: two"),
                        "next.yaml": denying(STAGED, "mode: audit")},
                    body="host_policy: [host.yaml, next.yaml]")
    poller.wait_for("reload")
    sandbox.expect({f"connect {FIRST}": "ok", f"connect {SECOND}": "EPERM",
                    f"connect {STAGED}": "ok"})
    run = sandbox.finish()
    for address, name in ((FIRST, "one"), (SECOND, "two")):
        run.assert_denied("net", "connect", address, "bundle:prod/host.yaml:2", "network.deny",
                          host_policy=name)
    (staged,) = run.events.where(verdict="would_deny")
    assert (staged["target"], staged["rule"]) == (STAGED, "bundle:prod/next.yaml:2")


@pytest.mark.containers
def test_a_bundle_covers_containers_even_while_picketd_is_down(poller, place, engine, podman):
    guard = Guard(poller.installation, place, engine)
    guard.set_up_podman(podman)
    policy = poller.installation.write("draft", POLICY, name="p0", open=OPEN,
                                       weaker="[attach-files, raw-sockets]").read_text()
    poller.start()
    poller.roll_out(1, {"sub/agents.yaml": "extends: ../base.yaml\nname: p0", "base.yaml": policy},
                    body="containers: [{match: {labels: {team: ml}}, policy: sub/agents.yaml}]")

    def run(team, **how):
        return podman.cli("run", "--rm", "--network=host", f"--label=team={team}",
                          podman.image("busybox"), *guard.probe, **how)

    assert run("ml").stdout == guard.confined
    guard.assert_denied(guard.events())
    poller.installation.stop()
    assert run("web").stdout == guard.unconfined
    refused = run("ml", check=False)
    assert refused.returncode != 0 and not refused.stdout
