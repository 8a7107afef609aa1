{{/* This file has the parts of the collector's pod that the workload, the OpenTelemetryCollector and the hook have in common. */}}

{{- define "otelcol-cloudvision.memoryLimit" -}}
{{- $bySize := get (dict "small" "256Mi" "medium" "512Mi" "large" "1024Mi" "xlarge" "2048Mi") .Values.size -}}
{{- dig "limits" "memory" $bySize (.Values.resources | default dict) -}}
{{- end }}

{{- define "otelcol-cloudvision.resources" -}}
{{- $limit := include "otelcol-cloudvision.memoryLimit" . -}}
{{- $half := div (include "otelcol-cloudvision.mebibytes" (list "resources.limits.memory" $limit)) 2 -}}
{{- $resources := dict "requests" (dict "cpu" "100m" "memory" (printf "%dMi" $half)) "limits" (dict "memory" $limit) -}}
{{- mergeOverwrite $resources (.Values.resources | default dict) | toYaml -}}
{{- end }}

{{- define "otelcol-cloudvision.env" -}}
# The rest of the memory limit is for the binary and the mapped state files. Change the two together.
- {name: GOMEMLIMIT, value: {{ include "otelcol-cloudvision.goMemLimit" (list "resources.limits.memory" (include "otelcol-cloudvision.memoryLimit" .)) }}}
{{- range $key, $value := pick .Values.cloudvision "endpoint" "location" }}
{{- if $.Values.forKustomize }}
- name: CV_{{ upper $key }}
  valueFrom:
    secretKeyRef: {name: {{ $.Values.cloudvision.existingSecret }}, key: {{ $key }}}
{{- else if $value }}
- {name: CV_{{ upper $key }}, value: {{ quote $value }}}
{{- end }}
{{- end }}
{{- if .Values.cloudvision.existingSecret }}
- {name: CV_TOKEN_FILE, value: {{ print "/etc/cloudvision/" .Values.cloudvision.tokenKey | quote }}}
{{- end }}
{{- with .Values.postgres.existingSecret }}
- name: POSTGRES_DSN
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.postgres.dsnKey }}}
{{- end }}
{{- if include "otelcol-cloudvision.hasFiles" . }}
- {name: STORAGE_DIR, value: /var/lib/otelcol}
{{- end }}
{{- with .Values.extraEnv }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{/* Each item of this and the next two begins with a new line, as there may be none. The Operator mounts the configuration by itself. */}}
{{- define "otelcol-cloudvision.volumeMounts" -}}
{{- if .Values.cloudvision.existingSecret }}
- {name: cloudvision, mountPath: /etc/cloudvision, readOnly: true}
{{- end }}
{{- if .Values.cloudvision.ca }}
- {name: cloudvision-ca, mountPath: /etc/private-ca, readOnly: true}
{{- end }}
{{- if include "otelcol-cloudvision.cablingConfigMap" . }}
- {name: cabling, mountPath: /etc/cabling, readOnly: true}
{{- end }}
{{- if .Values.ibnetdiscover.existingConfigMap }}
- {name: ibnetdiscover, mountPath: /etc/ibnetdiscover, readOnly: true}
{{- end }}
{{- if .Values.sender.endpoint }}
- {name: sender-tls, mountPath: /etc/sender-tls, readOnly: true}
{{- end }}
{{- if .Values.gateway.enabled }}
- {name: gateway-tls, mountPath: /etc/gateway-tls, readOnly: true}
{{- end }}
{{- if include "otelcol-cloudvision.hasFiles" . }}
- {name: state, mountPath: /var/lib/otelcol}
{{- end }}
{{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{/* Gives the name of the ConfigMap that has the cabling plan, if there is a plan. */}}
{{- define "otelcol-cloudvision.cablingConfigMap" -}}
{{- $cabling := .Values.cabling -}}
{{- if and $cabling.plan $cabling.existingConfigMap }}{{ fail "cabling.plan and cabling.existingConfigMap cannot both be set" }}{{ end -}}
{{- if and .Values.gateway.enabled (or $cabling.plan $cabling.existingConfigMap) }}{{ fail "a gateway reads no nodes: set cabling on each sender" }}{{ end -}}
{{- if $cabling.plan }}{{ include "otelcol-cloudvision.name" . }}-cabling{{ else }}{{ $cabling.existingConfigMap | default "" }}{{ end -}}
{{- end }}

{{/* The volumes that the hook's pod can have too, as they need none of the chart's own objects. */}}
{{- define "otelcol-cloudvision.usersVolumes" -}}
{{- with .Values.cloudvision.existingSecret }}
- {name: cloudvision, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
{{- end }}
{{- if .Values.sender.endpoint }}
- {name: sender-tls, secret: {secretName: {{ quote .Values.sender.tlsSecret }}, defaultMode: 0440}}
{{- end }}
{{- if .Values.gateway.enabled }}
- {name: gateway-tls, secret: {secretName: {{ quote .Values.gateway.tlsSecret }}, defaultMode: 0440}}
{{- end }}
{{- /* Without these files, the collector still has jobs to report. */}}
{{- with include "otelcol-cloudvision.cablingConfigMap" . }}
- {name: cabling, configMap: {name: {{ quote . }}, optional: true}}
{{- end }}
{{- with .Values.ibnetdiscover.existingConfigMap }}
{{- if $.Values.gateway.enabled }}{{ fail "a gateway reads no nodes: set ibnetdiscover on each sender" }}{{ end }}
- {name: ibnetdiscover, configMap: {name: {{ quote . }}, optional: true}}
{{- end }}
{{- with .Values.extraVolumes }}{{ toYaml . | nindent 0 }}{{ end }}
{{- end }}

{{- define "otelcol-cloudvision.volumes" -}}
{{- include "otelcol-cloudvision.usersVolumes" . }}
{{- if .Values.cloudvision.ca }}
- {name: cloudvision-ca, configMap: {name: {{ include "otelcol-cloudvision.name" . }}-ca}}
{{- end }}
{{- if eq (include "otelcol-cloudvision.kind" .) "StatefulSet" }}
{{- with .Values.persistence.existingClaim }}
- {name: state, persistentVolumeClaim: {claimName: {{ quote . }}}}
{{- end }}
{{- else if include "otelcol-cloudvision.hasFiles" . }}
- {name: state, emptyDir: {}}
{{- end }}
{{- end }}

{{/* A StatefulSet's claims cannot change, so they have no labels that an upgrade would. */}}
{{- define "otelcol-cloudvision.claims" -}}
- metadata: {name: state}
  spec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: {{ toJson .Values.persistence.size }}}
    {{- with .Values.persistence.storageClassName }}
    storageClassName: {{ quote . }}
    {{- end }}
{{- end }}

{{/* The ports that only some values open, as names and numbers. */}}
{{- define "otelcol-cloudvision.optionalPorts" -}}
{{- if .Values.jobMap.enabled }}
job-map: 8889
{{- end }}
{{- if .Values.page.enabled }}
page: 8901
{{- end }}
{{- if .Values.gateway.enabled }}
otlp-http: 4318
{{- end }}
{{- end }}

{{/* Two replicas are on different nodes. */}}
{{- define "otelcol-cloudvision.collectorPlacement" -}}
{{- $values := pick .Values "nodeSelector" "affinity" "tolerations" "priorityClassName" | deepCopy -}}
{{- if gt (int .Values.replicas) 1 -}}
  {{- $affinity := $values.affinity | default dict -}}
  {{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "otelcol-cloudvision.selector" . | fromYaml)) -}}
  {{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
  {{- $terms := prepend (dig "podAntiAffinity" $required list $affinity) $apart -}}
  {{- $_ := set $values "affinity" (mergeOverwrite $affinity (dict "podAntiAffinity" (dict $required $terms))) -}}
{{- end -}}
{{- include "otelcol-cloudvision.placement" $values -}}
{{- end }}

{{- define "otelcol-cloudvision.podSecurityContext" -}}
{{- with .Values.podSecurityContext -}}
{{ toYaml . }}
{{- else -}}
{{ include "otelcol-cloudvision.runAs" . }}
{{- if not .Values.openshift.enabled }}
fsGroup: 65532
{{- end }}
{{- end }}
{{- end }}

{{- define "otelcol-cloudvision.securityContext" -}}
{{- with .Values.securityContext -}}
{{ toYaml . }}
{{- else -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities: {drop: [ALL]}
{{- end }}
{{- end }}

{{/* The Operator points the probes at health_check by itself. */}}
{{- define "otelcol-cloudvision.probes" -}}
{{- $get := ternary "" "httpGet: {path: /, port: health}, " .Values.otelOperator.enabled -}}
# These say whether the pipeline is up. An outage of CloudVision or of the API server fails none of them.
startupProbe: { {{- $get }}periodSeconds: 5, failureThreshold: 60}
readinessProbe: { {{- $get }}timeoutSeconds: 5}
livenessProbe: { {{- $get }}timeoutSeconds: 5, failureThreshold: 6}
{{- end }}

{{/* The collector reads the certificate only at its start, and a pod gets its account's pull secrets and identity only when it is made. */}}
{{- define "otelcol-cloudvision.podAnnotations" -}}
{{- $checksum := print .Values.cloudvision.ca (toJson .Values.imagePullSecrets) (toJson .Values.serviceAccount) | sha256sum -}}
{{- merge (dict "checksum/inputs" $checksum) (.Values.podAnnotations | default dict) | toYaml -}}
{{- end }}

{{/* Each configuration has a ConfigMap of its own, so an upgrade that fails leaves the running pod with the one that fits it. kustomize adds such a suffix by itself. */}}
{{- define "otelcol-cloudvision.configMapName" -}}
{{ include "otelcol-cloudvision.name" . }}{{ if not .Values.forKustomize }}-{{ include "otelcol-cloudvision.config" . | sha256sum | trunc 10 }}{{ end }}
{{- end }}

{{/* A third pod would need a third node. */}}
{{- define "otelcol-cloudvision.strategy" -}}
{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
{{- end }}
