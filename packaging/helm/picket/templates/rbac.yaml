# The names are fixed, since a cluster can have only one release: a node has one picketd.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: picket
  namespace: {{ .Release.Namespace }}
  labels: {{- include "picket.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: picket-node
  labels: {{- include "picket.labels" . | nindent 4 }}
rules:
  - {apiGroups: [picket.policy], resources: [picketpolicies], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
  - {apiGroups: [picket.policy], resources: [picketnodes], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: picket-node
  labels: {{- include "picket.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: picket-node}
subjects:
  - {kind: ServiceAccount, name: picket, namespace: {{ .Release.Namespace | quote }}}
---
# For the security team. It is bound to no one, and is no part of `admin` or `edit`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: picket-policy-editor
  labels: {{- include "picket.labels" . | nindent 4 }}
rules:
  - apiGroups: [picket.policy]
    resources: [picketpolicies]
    verbs: [get, list, watch, create, update, patch, delete]
  - {apiGroups: [picket.policy], resources: [picketnodes], verbs: [get, list, watch, delete]}
