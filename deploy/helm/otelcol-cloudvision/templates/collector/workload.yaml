{{- if not .Values.otelOperator.enabled }}
{{- $name := include "otelcol-cloudvision.name" . }}
{{- $kind := include "otelcol-cloudvision.kind" . }}
apiVersion: apps/v1
kind: {{ $kind }}
metadata: {{- include "otelcol-cloudvision.metadata" (list . "") | nindent 2 }}
spec:
  # Without PostgreSQL, a second replica would report every job a second time, from a memory of its own.
  replicas: {{ .Values.replicas }}
  {{- if eq $kind "StatefulSet" }}
  serviceName: {{ $name }}
  # Otherwise a pod that never gets ready, through a bad setting say, is not replaced when that is mended.
  podManagementPolicy: Parallel
  {{- if not .Values.persistence.existingClaim }}
  volumeClaimTemplates: {{- include "otelcol-cloudvision.claims" . | nindent 4 }}
  {{- end }}
  {{- else }}
  strategy: {{ include "otelcol-cloudvision.strategy" . }}
  {{- end }}
  selector:
    matchLabels: {{- include "otelcol-cloudvision.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "otelcol-cloudvision.podLabels" . | nindent 8 }}
      {{- if not .Values.forKustomize }}
      annotations: {{- include "otelcol-cloudvision.podAnnotations" . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "otelcol-cloudvision.collectorPlacement" . | nindent 6 }}
      securityContext: {{- include "otelcol-cloudvision.podSecurityContext" . | nindent 8 }}
      containers:
        - name: collector
          image: {{ include "otelcol-cloudvision.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config=/etc/otelcol/otelcol-config.yaml
            {{- if .Values.forKustomize }}
            - --config=/etc/otelcol/overrides.yaml
            {{- end }}
          env: {{- include "otelcol-cloudvision.env" . | nindent 12 }}
          resources: {{- include "otelcol-cloudvision.resources" . | nindent 12 }}
          ports:
            - {name: metrics, containerPort: 8888}
            - {name: health, containerPort: 13133}
            {{- range $port, $number := include "otelcol-cloudvision.optionalPorts" . | fromYaml }}
            - {name: {{ $port }}, containerPort: {{ $number }}}
            {{- end }}
          {{- include "otelcol-cloudvision.probes" . | nindent 10 }}
          # `kubectl describe pod` then shows why a start has failed.
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext: {{- include "otelcol-cloudvision.securityContext" . | nindent 12 }}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol, readOnly: true}
            {{- include "otelcol-cloudvision.volumeMounts" . | trim | nindent 12 }}
      volumes:
        - {name: config, configMap: {name: {{ include "otelcol-cloudvision.configMapName" . }}}}
        {{- include "otelcol-cloudvision.volumes" . | trim | nindent 8 }}
{{- end }}
