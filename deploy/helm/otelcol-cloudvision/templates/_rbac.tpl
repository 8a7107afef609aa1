{{/* A role and its binding to an account. It takes root, name, rules, account, accountNamespace, and namespace unless it is for the cluster. */}}
{{- define "otelcol-cloudvision.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) -}}
{{- $metadata := merge (pick . "name" "namespace") (dict "labels" (include "otelcol-cloudvision.labels" .root | fromYaml)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects: [{kind: ServiceAccount, name: {{ .account }}, namespace: {{ quote .accountNamespace }}}]
{{- end }}

{{/* It takes root, account and accountNamespace. The pull secrets are the account's, since the Operator's resource has no field for them. */}}
{{- define "otelcol-cloudvision.account" }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .account }}
  namespace: {{ quote .accountNamespace }}
  labels: {{- include "otelcol-cloudvision.labels" .root | nindent 4 }}
{{- with .root.Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- end }}
