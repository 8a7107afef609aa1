{{- with .Values.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "otelcol-cloudvision.name" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- merge (dict) (.labels | default dict) (include "otelcol-cloudvision.labels" $ | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "otelcol-cloudvision.identity" (list $ "otelcol-cloudvision") | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    {{- range ternary (list "metrics" "job-map") (list "metrics") (eq $.Values.jobMap.enabled true) }}
    - port: {{ . }}
      interval: {{ $.Values.serviceMonitor.interval }}
      {{- with $.Values.serviceMonitor.relabelings }}
      relabelings: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with $.Values.serviceMonitor.metricRelabelings }}
      metricRelabelings: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
