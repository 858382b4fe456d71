"""picketd under a service manager, as far as that needs no systemd. tests/install has the rest."""
import socket

import pytest

from support import host
from support.picket import Picket
from support.waiting import DEADLINE_S, wait_for

pytestmark = [pytest.mark.any_engine, pytest.mark.host_only, pytest.mark.users("root")]


@pytest.mark.parametrize("kind", ["path", "abstract"])
def test_it_takes_over_from_one_on_demand_and_says_ready(place, engine, own_installation, kind):
    secret = place.secret()
    sandbox = Picket(place, engine, own_installation).start()
    on_demand = own_installation.pid()
    manager = place.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    name = f"{'@' * (kind == 'abstract')}{place.root}/notify"
    manager.bind(name.replace("@", "\0"))
    manager.settimeout(DEADLINE_S)

    own_installation.daemon = place.start([host.programs() / "picketd"],
                                          env={"NOTIFY_SOCKET": name})
    assert manager.recv(64) == b"READY=1"
    assert own_installation.is_listening() and not host.is_running(on_demand)
    assert own_installation.pid() == own_installation.daemon.pid
    place.assert_works_unconfined(f"read {secret}")
    sandbox.expect({f"read {secret}": "EACCES", "read /etc/passwd": "ok"})
    assert sandbox.finish().status == 0
    wait_for(lambda: not own_installation.sandboxes(), "the sandbox's end")
    own_installation.stop()
