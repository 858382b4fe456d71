{{- if hasKey .Values.config "kubernetes" }}
{{- fail "the chart writes config.kubernetes itself; set apiServer and exemptNamespaces" }}
{{- end }}
{{- $dns := dig "spec" "clusterIP" "" (lookup "v1" "Service" "kube-system" "kube-dns") }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: picket
  namespace: {{ .Release.Namespace }}
  labels: {{- include "picket.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "picket.selector" . | nindent 6 }}
  # No surge: a node has one picketd. Covered containers stay confined between the two.
  updateStrategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: {{ .Values.maxUnavailable }}}
  template:
    metadata:
      labels: {{- include "picket.labels" . | nindent 8 }}
    spec:
      serviceAccountName: picket
      priorityClassName: {{ .Values.priorityClassName | quote }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      # picketd serves only callers in its own PID namespace, and must not wait for a pod network.
      hostPID: true
      hostNetwork: true
      containers:
        - name: picketd
          image: {{ required "set image to what `make image` builds, in a registry of yours" .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          command: [/opt/picket/bin/picket-node, {{ ternary "remove" "run" .Values.remove }}]
          securityContext: {privileged: true, runAsUser: 0, readOnlyRootFilesystem: true}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: API_SERVER, value: {{ .Values.apiServer | quote }}}
            - {name: REPORT_WITHIN, value: {{ .Values.reportWithin | quote }}}
            - {name: NAMESPACE, value: {{ .Release.Namespace | quote }}}
            - {name: STARTUP_TAINT, value: {{ .Values.startupTaint | quote }}}
            - name: NAME_SERVERS
              value: {{ .Values.nameServers | default (compact (list $dns)) | toJson | quote }}
            - name: EXEMPT_NAMESPACES
              value: {{ append .Values.exemptNamespaces .Release.Namespace | uniq | toJson | quote }}
            - name: MORE_CONFIG
              value: {{ ternary "" (toYaml .Values.config) (empty .Values.config) | replace "$" "$$" | quote }}
            - {name: RUNTIME, value: {{ .Values.runtime | quote }}}
            - {name: CONTAINERD_CONFIG, value: {{ .Values.containerd.config | quote }}}
            - {name: CONTAINERD_RESTART, value: {{ .Values.containerd.restart | quote }}}
            - {name: CRIO_HOOKS_DIR, value: {{ .Values.crio.hooksDir | quote }}}
          readinessProbe:
            exec:
              command: [/opt/picket/bin/picket-node, {{ ternary "removed" "ready" .Values.remove }}]
            periodSeconds: 15
            timeoutSeconds: 14
          volumeMounts:
            - {name: programs, mountPath: /node/opt/picket}
      volumes:
        - name: programs
          hostPath: {path: /opt/picket, type: DirectoryOrCreate}
