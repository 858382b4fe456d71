# RBAC cannot keep a node to its own report, so that one that is taken over could speak for all.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: picket-own-report
  labels: {{- include "picket.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [picket.policy]
        apiVersions: ["*"]
        resources: [picketnodes]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: from-a-node
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:picket'
  validations:
    - expression: >-
        object.metadata.name in
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      reason: Forbidden
      message: a node may write only its own PicketNode, with a token bound to it or to a pod on it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: picket-own-report
  labels: {{- include "picket.labels" . | nindent 4 }}
spec:
  policyName: picket-own-report
  validationActions: [Deny]
