"""Twenty hosts follow one server, and what their polls cost it."""
import contextlib
import datetime
import time
from pathlib import Path

from support import host
from support.bundles import Poller
from support.installation import Installation

HOSTS, EVERY_S, POLLS = 20, 5, 100
# The examples stand for a team's policies.
FILES = {path.name: path.read_text() for path in host.CHECKOUT.glob("examples/*.yaml")}
BODY = "host_policy: host.yaml\ncontainers:\n" + "".join(
    f"  - {{match: {{name: {name}}}, policy: {name}}}\n" for name in FILES)


def assert_converged(fleet, version, since, occasion):
    times = sorted(datetime.datetime.fromisoformat(each.applied(version)["time"]).timestamp()
                   - since for each in fleet)
    print(f"\n{occasion}: {len(fleet)} hosts took version {version} after {times[0]:.2f} to "
          f"{times[-1]:.2f} s, polling every {EVERY_S} s")
    assert times[-1] < 2 * EVERY_S


def test_twenty_hosts_converge_within_two_periods_and_again_after_an_outage(poller):
    team, server = poller.team, poller.server
    first, second, third = (team.build(version, FILES, body=BODY) for version in (1, 2, 3))
    poller.publish(first)
    with contextlib.ExitStack() as stack:
        fleet = [Poller(stack.enter_context(Installation()), team, server) for _ in range(HOSTS)]
        for each in fleet:
            each.start(every=f"{EVERY_S}s")
            each.applied(1)

        published = time.time()
        poller.publish(second)
        assert_converged(fleet, 2, published, "an update")
        assert len(server.next_requests(2 * HOSTS).where(status=304)) == 2 * HOSTS

        server.stop()
        for each in fleet:
            each.wait_until_said("cannot get the bundle")
        for each in fleet[::4]:
            each.installation.stop()
            each.installation.start()
        time.sleep(4 * EVERY_S)
        poller.publish(third)
        returned = time.time()
        server.start()
        assert_converged(fleet, 3, returned, "after an outage")

        for each in fleet:
            assert [event["bundle_version"] for event in each.events("bundle-applied")] == [1, 2, 3]
            assert not each.events("bundle-refused")


def counters(server):
    """Bytes on the loopback device, headers included, and nginx's seconds of CPU."""
    (line,) = (line for line in Path("/proc/net/dev").read_text().splitlines() if " lo:" in line)
    schedule = Path(f"/proc/{server.process.pid}/schedstat").read_text()
    return int(line.split()[1]), int(schedule.split()[0]) / 1e9, len(server.requests())


def test_the_cost_of_a_poll(poller):
    server, archive = poller.server, poller.team.build(1, FILES, body=BODY)
    poller.publish(archive)
    before = counters(server)
    poller.start(every="1h")
    poller.applied(1)
    size, _, requests = (new - old for new, old in zip(counters(server), before))
    print(f"\na change of {len(archive)} bytes: {requests} requests, {size} bytes on the wire")
    assert requests == 2

    poller.reload(every="100ms")
    server.next_requests(4)
    before = counters(server)
    polls = server.next_requests(POLLS)
    size, cpu_s, requests = (new - old for new, old in zip(counters(server), before))
    print(f"no change: {polls[0]['received']} + {polls[0]['sent']} bytes of HTTP, "
          f"{size / requests:.0f} bytes on the wire, {1000 * cpu_s / requests:.2f} ms of nginx")
    assert len(polls.where(path="/prod.tar", status=304)) == POLLS
