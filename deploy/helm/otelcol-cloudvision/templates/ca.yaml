{{- with .Values.cloudvision.ca -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "otelcol-cloudvision.name" $ }}-ca
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "otelcol-cloudvision.labels" $ | nindent 4 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
