{{- $namespace := include "otelcol-cloudvision.agent.namespace" . }}
{{- if and (include "otelcol-cloudvision.agent.enabled" .) .Values.agent.createNamespace (ne $namespace .Release.Namespace) }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels:
    {{- include "otelcol-cloudvision.agent.labels" . | nindent 4 }}
    # No lower level allows the host network or NET_RAW. In all else the agent meets the restricted level.
    pod-security.kubernetes.io/enforce: privileged
    pod-security.kubernetes.io/warn: privileged
  {{- if not .Values.forKustomize }}
  # It holds the pull secrets, and the last known addresses of the NICs that pods have taken.
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
{{- end }}
