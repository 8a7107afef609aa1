apiVersion: v1
kind: Service
metadata:
  name: {{ include "otelcol-cloudvision.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "otelcol-cloudvision.labels" . | nindent 4 }}
    # The Operator copies the other two to Services of its own, which the ServiceMonitor must not scrape as well.
    app.kubernetes.io/component: metrics
spec:
  clusterIP: None
  selector: {{- include "otelcol-cloudvision.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8888}
    {{- if .Values.jobMap.enabled }}
    - {name: job-map, port: 8889}
    {{- end }}
