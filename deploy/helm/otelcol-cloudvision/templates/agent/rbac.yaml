{{- if include "otelcol-cloudvision.agent.enabled" . }}
{{- $name := include "otelcol-cloudvision.agent.name" . }}
{{- $namespace := include "otelcol-cloudvision.agent.namespace" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "otelcol-cloudvision.agent.metadata" . | nindent 2 }}
  {{- with .Values.agent.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
---
# The admission policy narrows the writes to the object of the agent's own node.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "otelcol-cloudvision.agent.metadata" . | nindent 2 }}
rules:
  - apiGroups: [cloudvision.arista.io]
    resources: [nodeinterfacestates]
    verbs: [get, create, update]
  - apiGroups: [cloudvision.arista.io]
    resources: [nodeinterfacestates/status]
    verbs: [update]
  - apiGroups: [fabricjobs.github.io]
    resources: [nodeporthealths]
    verbs: [get, create, update]
  {{- if .Values.openshift.enabled }}
  - apiGroups: [security.openshift.io]
    resources: [securitycontextconstraints]
    resourceNames: [{{ include "otelcol-cloudvision.agent.clusterName" . }}]
    verbs: [use]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "otelcol-cloudvision.agent.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $namespace }}}
---
# The Node's UID goes into the object's owner reference.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- include "otelcol-cloudvision.agent.clusterMetadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- include "otelcol-cloudvision.agent.clusterMetadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "otelcol-cloudvision.agent.clusterName" . }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $namespace }}}
{{- end }}
