{{- if not .Values.otelOperator.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "otelcol-cloudvision.configMapName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "otelcol-cloudvision.labels" . | nindent 4 }}
data:
  otelcol-config.yaml: | {{- include "otelcol-cloudvision.config" . | nindent 4 }}
{{- end }}
{{- with .Values.cloudvision.ca }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "otelcol-cloudvision.metadata" (list $ "-ca") | nindent 2 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
{{- with .Values.cabling.plan }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "otelcol-cloudvision.metadata" (list $ "-cabling") | nindent 2 }}
# A spreadsheet may save what YAML cannot hold as text, such as UTF-16.
binaryData:
  cabling.csv: {{ b64enc . | quote }}
{{- end }}
