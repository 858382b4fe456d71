"""What nodes ask of the API server. `tests/kubernetes/run -s -k load` prints the figures."""
import contextlib
import time
from collections import Counter

from control_plane import POLICIES, ControlPlane
from node import Node, policy
from support import host
from support.installation import Installation
from support.place import Place
from support.waiting import wait_for
from test_hook_containerd import Containerd

NODES, POLICY_COUNT, PODS, IDLE_S = 5, 20, 30, 120
TEXT = policy().ljust(1000, "#")


def test_a_node_costs_the_same_however_many_there_are():
    with contextlib.ExitStack() as stack:
        cluster, containerd = stack.enter_context(ControlPlane()), stack.enter_context(Containerd())
        cluster.start()
        containerd.start()
        cluster.helm("install", image="localhost/picket:test")
        for number in range(POLICY_COUNT):
            cluster.add_policy(f"team-{number:02}", TEXT, [f"team-{number}"])
        nodes = [Node(cluster, containerd, stack.enter_context(Installation()),
                      stack.enter_context(Place(host.user("ordinary"))), engine=None)
                 for _ in range(NODES)]
        first, *others = nodes
        for _ in range(PODS - 1):
            first.add_pod("default")

        @contextlib.contextmanager
        def measured(title):
            """Yields the whole cluster's requests by verb, filled in at the end."""
            requests, before = Counter(), dict(first.wire.bytes)
            earlier = len(cluster.requests())
            yield requests
            time.sleep(1)
            requests.update(each["verb"] for each in cluster.requests()[earlier:])
            moved = {way: count - before[way] for way, count in first.wire.bytes.items()}
            print(f"\n{title}: all nodes' requests {dict(requests)}; one node's bytes {moved}")

        def is_current(generation):
            return lambda report: len(report["policies"]) == POLICY_COUNT and (
                report["policies"][0]["generation"] == generation)

        with measured("a first start") as requests:
            first.start()
            first.await_report(is_current(1))
        assert (requests["list"], requests["watch"]) == (2, 2)

        with measured("the other nodes' starts") as requests:
            for node in others:
                node.start()
            for node in others:
                node.await_report(is_current(1))
        assert (requests["list"], requests["watch"]) == (2 * len(others), 2 * len(others))

        with measured("an edit of a policy") as requests:
            cluster.call("PATCH", f"{POLICIES}/team-00", {"spec": {"priority": 1}})
            for node in nodes:
                node.await_report(is_current(2))
        assert requests == {"patch": NODES}

        with measured("a new pod") as requests:
            first.add_pod("default")
        assert not requests

        with measured("ten pods on another node") as requests:
            before = first.wire.bytes["down"]
            for _ in range(10):
                others[0].add_pod("default")
        # A bookmark may come meanwhile, and is smaller than any pod.
        assert not requests and first.wire.bytes["down"] - before < 1000

        with measured(f"{IDLE_S} s of quiet") as requests:
            time.sleep(IDLE_S)
        assert requests["list"] == requests["get"] == 0

        with measured("both watches cut") as requests:
            watches = len(cluster.requests().where(verb="watch"))
            first.wire.cut()
            wait_for(lambda: len(cluster.requests().where(verb="watch")) >= watches + 2, "watches")
        assert requests["list"] == 0
