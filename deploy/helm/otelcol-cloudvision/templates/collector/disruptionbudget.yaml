{{- /* The Operator makes its own. */}}
{{- if and (gt (int .Values.replicas) 1) (not .Values.otelOperator.enabled) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "otelcol-cloudvision.metadata" (list . "") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "otelcol-cloudvision.selector" . | nindent 6 }}
{{- end }}
