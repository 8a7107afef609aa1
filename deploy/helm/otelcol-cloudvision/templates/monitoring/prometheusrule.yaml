{{- if .Values.prometheusRules.enabled }}
{{- $alerts := .Files.Get "files/alerts.yaml" }}
{{- if .Values.gateway.enabled }}
  {{- $alerts = replace "absent(otelcol_processor_lifecycle_unsent_records)" "absent(otelcol_exporter_cloudvision_outbox_size)" $alerts }}
{{- end }}
{{- $groups := (fromYaml $alerts).groups }}
{{- if .Values.jobMap.enabled }}{{ $groups = concat $groups (.Files.Get "files/rules.yaml" | fromYaml).groups }}{{ end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "otelcol-cloudvision.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) (.Values.prometheusRules.labels | default dict) (include "otelcol-cloudvision.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
