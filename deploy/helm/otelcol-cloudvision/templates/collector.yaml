{{- if not .Values.otelOperator.enabled }}
{{- $name := include "otelcol-cloudvision.name" . }}
{{- $kind := include "otelcol-cloudvision.kind" . }}
{{- $shipped := (include "otelcol-cloudvision.shipped" (list . "statefulset.yaml" "StatefulSet") | fromYaml).spec }}
{{- $inputs := include "otelcol-cloudvision.inputs" . | fromYaml -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "otelcol-cloudvision.labels" . | nindent 4 }}
data:
  otelcol-config.yaml: | {{- include "otelcol-cloudvision.config" . | nindent 4 }}
---
apiVersion: apps/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "otelcol-cloudvision.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if eq $kind "StatefulSet" }}
  serviceName: {{ $name }}
  podManagementPolicy: {{ $shipped.podManagementPolicy }}
  volumeClaimTemplates: {{- include "otelcol-cloudvision.claims" . | nindent 4 }}
  {{- else }}
  strategy: {{ include "otelcol-cloudvision.strategy" . }}
  {{- end }}
  selector:
    matchLabels: {{- include "otelcol-cloudvision.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "otelcol-cloudvision.selector" . | fromYaml) (.Values.podLabels | default dict) | toYaml | nindent 8 }}
      annotations: {{ include "otelcol-cloudvision.podAnnotations" . }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "otelcol-cloudvision.placement" . | nindent 6 }}
      securityContext: {{- .Values.podSecurityContext | default $shipped.template.spec.securityContext | toYaml | nindent 8 }}
      {{- $container := first $shipped.template.spec.containers }}
      containers:
        - name: collector
          image: {{ include "otelcol-cloudvision.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--config=/etc/otelcol/otelcol-config.yaml]
          env: {{- toYaml $inputs.env | nindent 12 }}
          resources: {{- include "otelcol-cloudvision.resources" . | nindent 12 }}
          ports:
            {{- toYaml $container.ports | nindent 12 }}
            {{- if .Values.jobMap.enabled }}
            - {name: job-map, containerPort: 8889}
            {{- end }}
          {{- pick $container "startupProbe" "readinessProbe" "livenessProbe" "securityContext" | toYaml | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol, readOnly: true}
            {{- with $inputs.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- with $inputs.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "otelcol-cloudvision.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "otelcol-cloudvision.selector" . | nindent 6 }}
{{- end }}
{{- end }}
