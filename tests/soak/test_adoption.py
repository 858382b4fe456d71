"""A picketd that runs short while it adopts a sandbox never sets the sandbox free."""
import bisect
import contextlib
import errno
import subprocess

import pytest

from support import census, host
from support.faults import Interruption, at
from support.network import OTHER_V4, Server
from support.waiting import wait_for

MOST_CALLS = 1 << 14
# Around the call that opens the sandbox's state. The thousands before it load programs.
BEFORE, AFTER = 15, 40


@contextlib.contextmanager
def interrupted_picketd(installation, nth, code=0):
    with (installation.log_path.open("w") as log,
          subprocess.Popen(["sh", "-c", 'read -r _ && exec "$0"', host.programs() / "picketd"],
                           env={"PATH": host.PATH, "PICKET_ROOT": installation.root}, bufsize=0,
                           stdin=subprocess.PIPE, stderr=log) as daemon):
        installation.daemon = daemon
        with Interruption(daemon.pid, "own", nth, code) as interruption:
            daemon.stdin.write(b"\n")
            try:
                yield interruption
            finally:
                daemon.kill()
    installation.kill()


@pytest.mark.host_only
def test_each_of_its_calls_fails(picket, installation):
    Server(picket.place, "stream", f"{OTHER_V4}:80")
    answers = {f"read {picket.place.secret()}": "EACCES", f"connect {OTHER_V4}:80": "EPERM"}
    picket.place.assert_works_unconfined(*answers)
    sandbox = picket.start()
    state = str(installation.root / "sandboxes" / sandbox.id())
    installation.kill()

    def has_opened_it_by(nth):
        with interrupted_picketd(installation, nth) as hold:
            wait_for(lambda: hold.has_come() or installation.is_listening(), "the call")
            return state in census.descriptors(installation.daemon.pid).values()

    middle, refusals = bisect.bisect(range(MOST_CALLS), False, 1, key=has_opened_it_by), 0
    for nth in range(middle - BEFORE, middle + AFTER):
        with (interrupted_picketd(installation, nth, errno.ENOMEM) as fault,
              at("picketd", nth, fault)):
            wait_for(lambda: installation.daemon.poll() is not None or installation.is_listening(),
                     "picketd to start or give up")
            refusals += installation.daemon.poll() is not None
            if "which cannot be adopted" not in installation.log():
                sandbox.expect(answers)
                continue
            # Programs that do not load may never load, so it is ended as one that is in doubt.
            assert "inference" in installation.log() and sandbox.wait().status != 0
        installation.start()
        sandbox = picket.start()
        installation.kill()
    print(f"{refusals} of {BEFORE + AFTER} did not start")
    assert 0 < refusals < BEFORE + AFTER
    installation.start()
    sandbox.expect(answers)
    assert sandbox.finish().status == 0
    wait_for(lambda: not installation.sandboxes(), "the sandbox to go")
