{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "otelcol-cloudvision.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) (.Values.dashboard.labels | default dict) (include "otelcol-cloudvision.labels" . | fromYaml) | toYaml | nindent 4 }}
data:
  fabric-jobs.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
