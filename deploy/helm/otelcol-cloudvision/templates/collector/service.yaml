apiVersion: v1
kind: Service
metadata:
  name: {{ include "otelcol-cloudvision.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  # The ServiceMonitor selects on the component, as the Operator copies the other labels to Services of its own.
  labels: {{- include "otelcol-cloudvision.labelsOf" (list . "otelcol-cloudvision" (dict "app.kubernetes.io/component" "metrics")) | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "otelcol-cloudvision.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8888}
    {{- if .Values.jobMap.enabled }}
    - {name: job-map, port: 8889}
    {{- end }}
{{- range $name, $port := dict "page" 8901 "gateway" 4318 }}
{{- with get $.Values $name }}
{{- if .enabled }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "otelcol-cloudvision.metadata" (list $ (print "-" $name)) | nindent 2 }}
  {{- with .service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .service.type }}
  selector: {{- include "otelcol-cloudvision.selector" $ | nindent 4 }}
  ports:
    - {name: {{ $name }}, port: {{ .service.port }}, targetPort: {{ $port }}}
{{- end }}
{{- end }}
{{- end }}
