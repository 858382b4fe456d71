# The image that `make image` builds, in a registry of yours. Required.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Whose configuration gets the hook: containerd, cri-o, or none if you see to that yourself.
runtime: containerd
containerd:
  config: /etc/containerd/config.toml
  # Run on the node, and only when the configuration has changed. Containers outlive it.
  restart: systemctl restart containerd
crio:
  hooksDir: /usr/share/containers/oci/hooks.d

# No PicketPolicy selects a pod in these, nor in the release's own namespace. List those that the
# network and the control plane run in.
exemptNamespaces: [kube-system]

# Pods start unconfined on a new node until Picket's pod has run there. To close that gap, register
# nodes with the taint picket.policy/starting:NoSchedule and set this. Each node then lifts its own.
startupTaint: false

# Where a confined pod's lookups go, whatever its dnsConfig says. The default is the address of the
# service kube-system/kube-dns, which `helm template` cannot see.
nameServers: []

# https://HOST:PORT, where a node cannot reach the cluster's `kubernetes` service.
apiServer: ""

# A node reports a change at a random moment within this, which spreads the writes.
reportWithin: 30s

# Further keys of each node's /etc/picket/config.yaml, such as exporters and metrics.
config: {}

# Takes the hook and the configuration off each node. Upgrade with this before you uninstall.
remove: false

nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
priorityClassName: system-node-critical
maxUnavailable: 10%
resources:
  requests: {cpu: 20m, memory: 128Mi}
