{{- if .Values.otelOperator.enabled }}
{{- $kind := include "otelcol-cloudvision.kind" . }}
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: {{ include "otelcol-cloudvision.operatorName" . }}
  namespace: {{ .Release.Namespace | quote }}
  # The Operator copies these to the pods.
  labels: {{- include "otelcol-cloudvision.podLabels" . | nindent 4 }}
spec:
  mode: {{ lower $kind }}
  # Without PostgreSQL, a second replica would report every job a second time, from a memory of its own.
  replicas: {{ .Values.replicas }}
  {{- if eq $kind "Deployment" }}
  deploymentUpdateStrategy: {{ include "otelcol-cloudvision.strategy" . }}
  {{- else if not .Values.persistence.existingClaim }}
  volumeClaimTemplates: {{- include "otelcol-cloudvision.claims" . | nindent 4 }}
  {{- end }}
  image: {{ include "otelcol-cloudvision.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  # Otherwise the Operator rewrites the configuration for its own version of the Collector.
  upgradeStrategy: none
  # The Operator makes no RBAC for components that it does not know.
  serviceAccount: {{ include "otelcol-cloudvision.name" . }}
  {{- if not .Values.forKustomize }}
  podAnnotations: {{- include "otelcol-cloudvision.podAnnotations" . | nindent 4 }}
  {{- end }}
  {{- include "otelcol-cloudvision.collectorPlacement" . | nindent 2 }}
  podSecurityContext: {{- include "otelcol-cloudvision.podSecurityContext" . | nindent 4 }}
  securityContext: {{- include "otelcol-cloudvision.securityContext" . | nindent 4 }}
  {{- include "otelcol-cloudvision.probes" . | nindent 2 }}
  resources: {{- include "otelcol-cloudvision.resources" . | nindent 4 }}
  env: {{- include "otelcol-cloudvision.env" . | nindent 4 }}
  {{- with include "otelcol-cloudvision.volumeMounts" . | trim }}
  volumeMounts: {{- nindent 4 . }}
  {{- end }}
  {{- with include "otelcol-cloudvision.volumes" . | trim }}
  volumes: {{- nindent 4 . }}
  {{- end }}
  {{- with include "otelcol-cloudvision.optionalPorts" . | fromYaml }}
  # The Operator's NetworkPolicy lets in only the ports that it knows.
  ports:
    {{- range $port, $number := . }}
    - {name: {{ $port }}, port: {{ $number }}}
    {{- end }}
  {{- end }}
  config: {{- include "otelcol-cloudvision.config" . | nindent 4 }}
{{- end }}
