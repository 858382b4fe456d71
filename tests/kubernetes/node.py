"""A picketd that follows the API server, with containerd. The tests play the kubelet."""
import json
import secrets
import subprocess
import tarfile

from control_plane import PORT, pods_in
from support import images
from support.enclosure import PATH
from support.events import Events
from support.place import TEXT, end
from support.waiting import DEADLINE_S, wait_for
from test_hook import OPEN, Guard, from_containerd
from wire import Wire

CONFIG = """
    kubernetes:
      server: https://$address
      token_file: token
      ca_file: $ca
      node: $node
      report_within: 2s
      $more
"""
IMAGE = "localhost/app:1"


def policy(allow=OPEN):
    return ("extends: [preset:container]\naccept_weaker: [attach-files, raw-sockets]\n"
            f"network: {{allow: ['{allow}']}}\n")


class Node(Guard):
    def __init__(self, cluster, containerd, installation, place, engine="landlock"):
        super().__init__(installation, place, engine)
        self.cluster, self.containerd, self.place = cluster, containerd, place
        self.name, self.wire = f"node-{secrets.token_hex(4)}", Wire(PORT)
        place.callback(self.wire.close)
        self.uid = cluster.call("POST", "/api/v1/nodes",
                                {"metadata": {"name": self.name}})["metadata"]["uid"]
        self.environment["CONTAINERD_ADDRESS"] = str(containerd.address)
        self.base = json.loads(self.picket("hook", "setup", "containerd").stdout)
        self.give_token()
        self.configure_with("")
        self.earlier = len(cluster.requests())

    def configure_with(self, more):
        self.installation.configure(CONFIG, address=self.wire.address, ca=self.cluster.ca,
                                    node=self.name, more=more)

    def give_token(self):
        """As the kubelet gets one for the DaemonSet's pod. It is void once that pod has gone."""
        self.own_pod = self.add_pod("picket", serviceAccountName="picket")
        bond = {"kind": "Pod", "apiVersion": "v1", "name": self.own_pod["metadata"]["name"]}
        self.token = self.cluster.call(
            "POST", "/api/v1/namespaces/picket/serviceaccounts/picket/token",
            {"spec": {"boundObjectRef": bond}})["status"]["token"]
        self.installation.write("token.next", self.token).rename(self.installation.root / "token")

    def add_pod(self, namespace, labels=None, name=None, annotations=None, **spec):
        return self.cluster.call("POST", pods_in(namespace), {
            "metadata": {"name": name or f"pod-{secrets.token_hex(4)}", "labels": labels,
                         "annotations": annotations},
            "spec": {"nodeName": self.name, "containers": [{"name": "app", "image": IMAGE}],
                     **spec}})

    @staticmethod
    def path_of(pod):
        return f"{pods_in(pod['metadata']['namespace'])}/{pod['metadata']['name']}"

    def delete_pod(self, pod):
        self.cluster.call("DELETE", f"{self.path_of(pod)}?gracePeriodSeconds=0")

    def start(self):
        """Returns once both watches are open."""
        watches = len(self.requests().where(verb="watch"))
        self.installation.start()
        wait_for(lambda: len(self.requests().where(verb="watch")) >= watches + 2,
                 self.installation.log)

    def requests(self):
        return Events(self.cluster.requests()[self.earlier:])

    def log(self):
        return Events(map(json.loads, self.picket("events", "--json").stdout.splitlines()))

    def await_event(self, count=1, **fields):
        wait_for(lambda: len(self.log().where(**fields)) >= count, self.installation.log)
        return self.log().where(**fields)[count - 1]

    def await_policy(self, name, count=1, op="cluster-applied"):
        return self.await_event(count, op=op, target=f"picketpolicy/{name}")

    def await_report(self, condition):
        return wait_for(lambda: (found := self.cluster.report(self.name)) and condition(found)
                        and found, lambda: self.cluster.report(self.name))

    def launch(self, pod, argv, hook_options=(), **etc):
        """Starts a container with the annotations that containerd's CRI plugin gives it."""
        root, name = self.containerd.root, secrets.token_hex(32)
        if not (root / "rootfs").exists():
            with tarfile.open(images.build("busybox").tar) as archive:
                archive.extractall(root / "rootfs")
        spec = json.loads(json.dumps(self.base))
        spec["hooks"]["createRuntime"][0]["args"] += hook_options
        spec["annotations"] = from_containerd(IMAGE) | {
            f"io.kubernetes.cri.sandbox-{key}": pod["metadata"][key]
            for key in ("name", "namespace", "uid")}
        spec["root"]["path"] = str(root / "rootfs")
        spec["process"]["args"], spec["linux"]["cgroupsPath"] = argv, f"/{name}"
        spec["linux"]["namespaces"].remove({"type": "network"})
        for file, text in etc.items():
            (root / f"{name}-{file}").write_text(text)
            spec["mounts"].append({"destination": f"/etc/{file}", "type": "bind",
                                   "source": str(root / f"{name}-{file}"), "options": ["bind"]})
        (root / f"{name}.json").write_text(json.dumps(spec))
        process = subprocess.Popen(
            self.containerd.inside("ctr", "--address", self.containerd.address, "run", "--rm",
                                   "--config", root / f"{name}.json", name),
            env={"PATH": PATH}, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, **TEXT)
        self.place.callback(end, process)
        process.container = name
        return process

    @staticmethod
    def outcome(process):
        """What the probe printed; or, if it never ran, the runtime's complaint."""
        out, err = process.communicate(timeout=DEADLINE_S)
        assert bool(out) != bool(process.returncode), (out, err)
        return out or err

    def run(self, pod, *hook_options):
        return self.outcome(self.launch(pod, self.probe, hook_options))

    def keep(self, pod):
        """A container that makes the forbidden call each time that it is asked to."""
        process = self.launch(pod, ["/probe", "-"])

        def ask():
            print(self.forbidden, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        def stop():
            if process.poll() is None:
                process.communicate(timeout=DEADLINE_S)

        self.place.callback(stop)
        process.ask, process.stop = ask, stop
        return process

    def mark_running(self, pod, container):
        self.cluster.call("PATCH", f"{self.path_of(pod)}/status", {"status": {"containerStatuses": [
            {"name": "app", "image": IMAGE, "imageID": "", "ready": True, "restartCount": 0,
             "containerID": f"containerd://{container}", "state": {"running": {}}}]}})
