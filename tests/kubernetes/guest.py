"""A real node: systemd, containerd and a kubelet in the 6.12 guest. The control plane stays
outside, where it is not emulated."""
import contextlib
import hashlib
import io
import json
import os
import queue
import shutil
import socket
import subprocess
import tarfile
import threading
import time
from pathlib import Path

from control_plane import PORT, SERVICE_ADDRESS, TOOLS
from support import images
from tunnel import COMMANDS, Tunnel

HERE = Path(__file__).resolve().parent
DEADLINE_S = 900
OUT = "/tmp/guest-out"

CONTAINERD = """\
version = 2
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/app:test"
  disable_apparmor = true
  [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = "/usr/lib/cni"
  [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
    runtime_type = "io.containerd.runc.v2"
    base_runtime_spec = ""
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
      SystemdCgroup = true
"""
NETWORK = {"cniVersion": "0.4.0", "name": "pods", "plugins": [{"type": "ptp", "ipam": {
    "type": "host-local", "subnet": "10.88.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "cgroupDriver": "systemd", "enableServer": False, "makeIPTablesUtilChains": False,
    "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
    "volumePluginDir": "/var/lib/kubelet/plugins", "localStorageCapacityIsolation": False,
    "staticPodPath": "/etc/static-pods", "clusterDNS": ["10.0.0.2"],
    "clusterDomain": "cluster.local",
    "registerWithTaints": [{"key": "picket.policy/starting", "effect": "NoSchedule"}],
    "runtimeRequestTimeout": "10m", "crashLoopBackOff": {"maxContainerRestartPeriod": "20s"},
    "featureGates": {"KubeletCrashLoopBackOffMax": True}}
PREPARE = f"""
for place in /opt /var/lib /var/log; do
    mkdir -p /var/tmp$place
    mount --bind /var/tmp$place $place
done
rm -rf /etc/picket /etc/cni /etc/containerd
mkdir -p /etc/cni/net.d /etc/containerd /etc/static-pods
cp {OUT}/config.toml /etc/containerd
cp {OUT}/pods.conflist /etc/cni/net.d
cp {OUT}/*.service /run/systemd/system
systemctl start containerd
for image in {OUT}/*.tar; do ctr -n k8s.io images import $image; done
systemctl start kubelet
"""


def await_node(condition, what):
    """As wait_for(), for an emulated machine."""
    give_up = time.monotonic() + DEADLINE_S
    while not (value := condition()):
        if time.monotonic() > give_up:
            raise TimeoutError(f"gave up waiting for {what() if callable(what) else what}")
        time.sleep(1)
    return value


def save_image(path, name, layer, **settings):
    """Writes what `docker save` would of an image with one layer."""
    digest = hashlib.sha256(layer.read_bytes()).hexdigest()
    files = {"config.json": {"architecture": "amd64", "os": "linux", "config": settings,
                             "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest}"]}},
             "manifest.json": [{"Config": "config.json", "RepoTags": [name],
                                "Layers": ["layer.tar"]}]}
    with tarfile.open(path, "w") as archive:
        archive.add(layer, "layer.tar")
        for member, content in files.items():
            entry, data = tarfile.TarInfo(member), json.dumps(content).encode()
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))


def service(name, command, **settings):
    return f"[Service]\nExecStart={command}\nStandardError=append:{OUT}/{name}.log\n" + "".join(
        f"{key}={value}\n" for key, value in settings.items())


class Guest(contextlib.ExitStack):
    def __init__(self, cluster):
        super().__init__()
        self.out, self.answers = cluster.root / "guest", queue.Queue()
        self.out.mkdir()
        shutil.copy(cluster.ca, self.out)
        save_image(self.out / "picket.tar", "localhost/picket:test",
                   Path(os.environ["PICKET_BUILD"], "image/picket.tar"))
        save_image(self.out / "app.tar", "localhost/app:test", images.build("busybox").tar,
                   Env=[images.PATH], Cmd=["sleep", "100000"])
        for name, text in {
            "to-host": "", "to-guest": "", "config.toml": CONTAINERD,
            "pods.conflist": json.dumps(NETWORK), "kubelet.json": json.dumps(KUBELET),
            "kubeconfig": cluster.kubeconfig(SERVICE_ADDRESS, cluster.kubelet_token, "ca.crt"),
            "containerd.service": service("containerd", "/usr/bin/containerd", Type="notify",
                                          Delegate="yes", KillMode="process", TimeoutSec=600),
            "kubelet.service": service(
                "kubelet", f"{TOOLS}/kubelet --config={OUT}/kubelet.json "
                f"--kubeconfig={OUT}/kubeconfig --node-ip=10.0.0.2 --hostname-override=guest",
                Restart="always"),
        }.items():
            (self.out / name).write_text(text)

    def start(self):
        with (self.out / "guest.log").open("w") as log:
            self.machine = subprocess.Popen(
                [HERE.parent / "vm/run", "--kernel", "6.12", "--systemd", "--timeout", "7200",
                 "--out", self.out, "--show", TOOLS, "--", "/usr/bin/python3", "-B",
                 HERE / "guest_main.py", SERVICE_ADDRESS], stdout=log, stderr=log)
        self.callback(self.machine.wait)
        self.callback(self.machine.terminate)
        self.tunnel = Tunnel(self.out / "to-host", self.out / "to-guest")
        threading.Thread(target=self.tunnel.serve, daemon=True, args=[
            self.answers.put, lambda: socket.create_connection(("127.0.0.1", PORT))]).start()
        self.shell("ip address add 10.0.0.2 dev lo\n" + PREPARE)

    def shell(self, script):
        """Runs it as the guest's root, and returns what it prints."""
        self.tunnel.send(COMMANDS, script.encode())
        give_up = time.monotonic() + DEADLINE_S
        while self.answers.empty():
            assert self.machine.poll() is None and time.monotonic() < give_up, self.logs()
            time.sleep(0.1)
        status, text = json.loads(self.answers.get())
        assert status == 0, f"{text}\n{self.logs()}"
        return text

    def logs(self):
        return "\n".join(f"== {path.name}\n{path.read_text(errors='replace')[-4000:]}"
                         for path in sorted(self.out.glob("*.log")))
