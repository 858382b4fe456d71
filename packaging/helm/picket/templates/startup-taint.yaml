{{- if .Values.startupTaint }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: picket-startup-taint
  labels: {{- include "picket.labels" . | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: picket-startup-taint
  labels: {{- include "picket.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: picket-startup-taint}
subjects:
  - {kind: ServiceAccount, name: picket, namespace: {{ .Release.Namespace | quote }}}
---
# RBAC cannot narrow that to one taint on one node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: picket-startup-taint
  labels: {{- include "picket.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: ["*"], resources: [nodes], operations: [UPDATE]}
  matchConditions:
    - name: from-a-node
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:picket'
  validations:
    - expression: >-
        object.metadata.name in
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
        && object.spec.?taints.orValue([]).filter(each, each.key != 'picket.policy/starting')
        == oldObject.spec.?taints.orValue([]).filter(each, each.key != 'picket.policy/starting')
        {{- range list "labels" "annotations" "finalizers" "ownerReferences" }}
        && object.metadata.?{{ . }} == oldObject.metadata.?{{ . }}
        {{- end }}
        && dyn(object.spec).all(key, key == 'taints' || key in dyn(oldObject.spec))
        && dyn(oldObject.spec).all(key, key == 'taints'
        || (key in dyn(object.spec) && dyn(object.spec)[key] == dyn(oldObject.spec)[key]))
      reason: Forbidden
      message: a node may change only its own picket.policy/starting taint
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: picket-startup-taint
  labels: {{- include "picket.labels" . | nindent 4 }}
spec:
  policyName: picket-startup-taint
  validationActions: [Deny]
{{- end }}
