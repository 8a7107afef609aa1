{{- $name := include "otelcol-cloudvision.name" . }}
{{- $labels := include "otelcol-cloudvision.labels" . | fromYaml }}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) (.Values.serviceMonitor.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- toYaml $labels | nindent 6 }}
      app.kubernetes.io/component: metrics
  endpoints:
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
    {{- if .Values.jobMap.enabled }}
    - {port: job-map, interval: {{ .Values.serviceMonitor.interval }}}
    {{- end }}
{{- end }}
{{- if .Values.prometheusRules.enabled }}
{{- $groups := (.Files.Get "files/alerts.yaml" | fromYaml).groups }}
{{- if .Values.jobMap.enabled }}{{ $groups = concat $groups (.Files.Get "files/rules.yaml" | fromYaml).groups }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) (.Values.prometheusRules.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  groups: {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (dict) (.Values.dashboard.labels | default dict) $labels | toYaml | nindent 4 }}
data:
  fabric-jobs.json: | {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
