"""A real etcd and kube-apiserver, with RBAC, on the suite's loopback."""
import contextlib
import http.client
import json
import os
import secrets
import ssl
import subprocess
import tempfile
from pathlib import Path

from support import host
from support.events import Events
from support.waiting import wait_for

TOOLS = Path(os.environ["PICKET_KUBERNETES"], "bin")
CHART = Path(__file__).resolve().parents[2] / "packaging/helm/picket"
PORT, SERVICE_ADDRESS = 6443, "10.0.0.1"
GROUP = "/apis/picket.policy/v1alpha1"
POLICIES, REPORTS = f"{GROUP}/picketpolicies", f"{GROUP}/picketnodes"
ACCOUNT = "system:serviceaccount:picket:picket"
AUDIT = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"],
         "rules": [{"level": "Metadata", "users": [ACCOUNT]}]}


def pods_in(namespace):
    return f"/api/v1/namespaces/{namespace}/pods"


class ControlPlane(contextlib.ExitStack):
    """With `whole`, the controllers and the scheduler run too."""

    def __init__(self, whole=False):
        super().__init__()
        host.require("etcd", "openssl")
        self.whole = whole
        self.root = Path(tempfile.mkdtemp(prefix="cluster", dir=host.scratch()))
        self.ca, self.key = self.root / "ca.crt", self.root / "key.pem"
        self.admin_token, self.kubelet_token = secrets.token_hex(), secrets.token_hex()
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
                        "-subj", "/CN=test", "-keyout", self.key, "-out", self.ca, "-addext",
                        f"subjectAltName=IP:127.0.0.1,IP:{SERVICE_ADDRESS}"],
                       capture_output=True, check=True)
        self.tls = ssl.create_default_context(cafile=self.ca)
        (self.root / "tokens").write_text(
            f"{self.admin_token},admin,1,system:masters\n"
            f"{self.kubelet_token},system:node:guest,2,system:nodes\n")
        (self.root / "audit.json").write_text(json.dumps(AUDIT))
        self.admin = self.root / "admin.json"
        self.admin.write_text(self.kubeconfig(f"127.0.0.1:{PORT}", self.admin_token, self.ca))

    @staticmethod
    def kubeconfig(address, token, ca):
        cluster = {"server": f"https://{address}", "certificate-authority": str(ca)}
        return json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]})

    def spawn(self, program, *arguments):
        with (self.root / f"{Path(program).name}.log").open("a") as log:
            process = subprocess.Popen([program, *arguments], stdin=subprocess.DEVNULL, stdout=log,
                                       stderr=log, cwd=self.root)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start(self):
        self.spawn("etcd", "--data-dir=etcd")
        self.start_server()
        if self.whole:
            shared = [f"--kubeconfig={self.admin}", "--leader-elect=false", "--secure-port=0"]
            self.spawn(TOOLS / "kube-scheduler", *shared)
            self.spawn(TOOLS / "kube-controller-manager", *shared, f"--root-ca-file={self.ca}",
                       "--controllers=daemonset,serviceaccount,root-ca-cert-publisher,"
                       "nodelifecycle,garbagecollector", "--node-monitor-grace-period=1h")

    def start_server(self):
        self.server = self.spawn(
            TOOLS / "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--secure-port={PORT}",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
            f"--tls-cert-file={self.ca}", f"--tls-private-key-file={self.key}",
            "--token-auth-file=tokens", "--authorization-mode=Node,RBAC", "--allow-privileged",
            "--service-account-issuer=https://127.0.0.1", f"--service-account-key-file={self.key}",
            f"--service-account-signing-key-file={self.key}",
            "--audit-policy-file=audit.json", "--audit-log-path=audit.log",
            *([] if self.whole else ["--disable-admission-plugins=ServiceAccount"]))
        wait_for(self.is_ready, lambda: (self.root / "kube-apiserver.log").read_text()[-3000:])

    def stop_server(self):
        self.server.kill()
        self.server.wait()

    def is_ready(self):
        try:
            return self.request("GET", "/readyz")[0] == 200
        except OSError:
            return False

    def request(self, method, path, body=None, token=None, kind=None):
        kind = kind or ("application/merge-patch+json" if method == "PATCH" else "application/json")
        connection = http.client.HTTPSConnection("127.0.0.1", PORT, context=self.tls, timeout=120)
        with contextlib.closing(connection):
            connection.request(method, path, body and json.dumps(body), {
                "Authorization": f"Bearer {token or self.admin_token}", "Content-Type": kind})
            reply = connection.getresponse()
            return reply.status, reply.read().decode()

    def call(self, method, path, body=None):
        status, text = self.request(method, path, body)
        assert status < 300, text
        return json.loads(text)

    def helm(self, verb, **values):
        (self.root / "values.json").write_text(json.dumps(values))
        done = subprocess.run(
            [TOOLS / "helm", verb, "picket", CHART, "--namespace=picket", "--create-namespace",
             f"--kubeconfig={self.admin}", "--values", self.root / "values.json"],
            capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    def add_namespace(self, name):
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})

    @staticmethod
    def policy_object(name, policy, namespaces, **spec):
        return {"apiVersion": "picket.policy/v1alpha1", "kind": "PicketPolicy",
                "metadata": {"name": name},
                "spec": {"namespaces": namespaces, "policy": policy, **spec}}

    def add_policy(self, *arguments, **spec):
        return self.call("POST", POLICIES, self.policy_object(*arguments, **spec))

    def report(self, node):
        """What that node has last said, or None."""
        status, text = self.request("GET", f"{REPORTS}/{node}")
        return json.loads(text)["status"] if status == 200 else None

    def requests(self):
        """Those of the chart's account, each once, as the server logged them."""
        first = {}
        for entry in Events.read(self.root / "audit.log"):
            first.setdefault(entry["auditID"], {
                "verb": entry["verb"], "uri": entry["requestURI"],
                "resource": entry.get("objectRef", {}).get("resource"),
                "code": entry["responseStatus"]["code"]})
        return Events(first.values())
