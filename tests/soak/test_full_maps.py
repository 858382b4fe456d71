"""With no room left in the kernel's maps a launch is refused, and room comes back."""
import json
import os
import resource

import pytest

from support import census, host

pytestmark = pytest.mark.host_only

SLOTS = 1024


def assert_refused_until_one_ends(picket, installation, living, secret, phrase, policy=None):
    before = census.take(installation)
    picket.assert_never_starts(phrase, policy=policy)
    census.await_no_more_than(installation, before)
    for sandbox in (living[0], living[-1]):
        assert sandbox.call(f"read {secret}") == "EACCES"
    assert living.pop().finish().status == 0
    picket.expect({f"read {secret}": "EACCES"}, policy=policy)


def test_every_slot_is_taken(roots, installation):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    secret = roots.place.secret()
    roots.run("true").assert_clean()
    before = census.take(installation)
    living = [roots.start() for _ in range(SLOTS)]
    assert_refused_until_one_ends(roots, installation, living, secret,
                                  f"{SLOTS} sandboxes are running")

    installation.kill()
    installation.start()
    assert installation.log().count("adopted sandbox") == SLOTS - 1
    for sandbox in living:
        assert sandbox.call(f"read {secret}") == "EACCES"
        assert sandbox.finish().status == 0
    census.await_no_more_than(installation, before)


def test_the_store_of_tables_is_full(roots, installation):
    secret = roots.place.secret()
    paths = [f"/none/{os.urandom(40).hex()}" for _ in range(5000)]
    policy = roots.place.policy(f"filesystem: {{blocked: {json.dumps(paths)}}}")
    living = []
    while roots.run(host.probe(), "uid", policy=policy).status == 0:
        living.append(roots.start(policy=policy))
    print(f"{len(living)} large tables fit")
    assert_refused_until_one_ends(roots, installation, living, secret, "table store", policy)
