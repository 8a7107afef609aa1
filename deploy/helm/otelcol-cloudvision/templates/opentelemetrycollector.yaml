{{- if .Values.otelOperator.enabled }}
{{- $kind := include "otelcol-cloudvision.kind" . }}
{{- $pod := (include "otelcol-cloudvision.shipped" (list . "statefulset.yaml" "StatefulSet") | fromYaml).spec.template.spec }}
{{- $container := first $pod.containers -}}
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata:
  name: {{ include "otelcol-cloudvision.operatorName" . }}
  namespace: {{ .Release.Namespace | quote }}
  # The Operator copies these to the pods.
  labels: {{- merge (include "otelcol-cloudvision.labels" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 4 }}
spec:
  mode: {{ lower $kind }}
  replicas: {{ .Values.replicas }}
  {{- if eq $kind "StatefulSet" }}
  volumeClaimTemplates: {{- include "otelcol-cloudvision.claims" . | nindent 4 }}
  {{- else }}
  deploymentUpdateStrategy: {{ include "otelcol-cloudvision.strategy" . }}
  {{- end }}
  image: {{ include "otelcol-cloudvision.image" . | quote }}
  imagePullPolicy: {{ .Values.image.pullPolicy }}
  # Otherwise the Operator rewrites the configuration for its own version of the Collector.
  upgradeStrategy: none
  serviceAccount: {{ include "otelcol-cloudvision.name" . }}
  podAnnotations: {{ include "otelcol-cloudvision.podAnnotations" . }}
  {{- include "otelcol-cloudvision.placement" . | nindent 2 }}
  podSecurityContext: {{- .Values.podSecurityContext | default $pod.securityContext | toYaml | nindent 4 }}
  securityContext: {{- toYaml $container.securityContext | nindent 4 }}
  {{- range list "startupProbe" "readinessProbe" "livenessProbe" }}
  {{ . }}: {{ omit (get $container .) "httpGet" | toJson }}
  {{- end }}
  resources: {{- include "otelcol-cloudvision.resources" . | nindent 4 }}
  {{- range $field, $list := include "otelcol-cloudvision.inputs" . | fromYaml }}
  {{- with $list }}
  {{ $field }}: {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- if .Values.jobMap.enabled }}
  # The Operator's NetworkPolicy lets in only the ports that it knows.
  ports: [{name: job-map, port: 8889}]
  {{- end }}
  config: {{- include "otelcol-cloudvision.config" . | nindent 4 }}
{{- end }}
