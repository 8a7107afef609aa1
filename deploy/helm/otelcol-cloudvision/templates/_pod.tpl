{{/* The collector's resources. */}}
{{- define "otelcol-cloudvision.resources" -}}
{{- $limit := get (dict "small" 256 "medium" 512 "large" 1024 "xlarge" 2048) .Values.size -}}
{{- $resources := dict "requests" (dict "cpu" "100m") "limits" (dict "memory" (printf "%dMi" $limit)) -}}
{{- $resources = mergeOverwrite $resources (deepCopy (.Values.resources | default dict)) -}}
{{- $half := div (include "otelcol-cloudvision.mebibytes" $resources.limits.memory) 2 -}}
{{- merge $resources (dict "requests" (dict "memory" (printf "%dMi" $half))) | toYaml -}}
{{- end }}

{{- define "otelcol-cloudvision.mebibytes" -}}
{{ mul (regexFind "^[0-9]+" .) (ternary 1024 1 (hasSuffix "Gi" .)) }}
{{- end }}

{{/* The rest of a memory limit is for the binary and the mapped files. */}}
{{- define "otelcol-cloudvision.goMemLimit" -}}
{{ div (mul (include "otelcol-cloudvision.mebibytes" .) 5) 8 }}MiB
{{- end }}

{{/* The collector's variables, volumes and mounts, but for its configuration, which the Operator mounts by itself. */}}
{{- define "otelcol-cloudvision.inputs" -}}
{{- $limit := (include "otelcol-cloudvision.resources" . | fromYaml).limits.memory -}}
env:
  - {name: GOMEMLIMIT, value: {{ include "otelcol-cloudvision.goMemLimit" $limit }}}
  {{- with .Values.cloudvision }}
  {{- if .endpoint }}
  - {name: CV_ENDPOINT, value: {{ quote .endpoint }}}
  - {name: CV_LOCATION, value: {{ quote .location }}}
  {{- end }}
  {{- if .existingSecret }}
  - {name: CV_TOKEN_FILE, value: {{ print "/etc/cloudvision/" .tokenKey | quote }}}
  {{- end }}
  {{- end }}
  {{- with .Values.postgres.existingSecret }}
  - name: POSTGRES_DSN
    valueFrom:
      secretKeyRef: {name: {{ quote . }}, key: {{ quote $.Values.postgres.dsnKey }}}
  {{- end }}
  {{- if eq (include "otelcol-cloudvision.kind" .) "StatefulSet" }}
  - {name: STORAGE_DIR, value: /var/lib/otelcol}
  {{- end }}
  {{- range .Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
volumes:
  {{- with .Values.cloudvision.existingSecret }}
  - {name: cloudvision, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
  {{- end }}
  {{- if .Values.cloudvision.ca }}
  - {name: cloudvision-ca, configMap: {name: {{ include "otelcol-cloudvision.name" . }}-ca}}
  {{- end }}
  {{- range .Values.extraVolumes }}
  - {{ toJson . }}
  {{- end }}
volumeMounts:
  {{- if .Values.cloudvision.existingSecret }}
  - {name: cloudvision, mountPath: /etc/cloudvision, readOnly: true}
  {{- end }}
  {{- if .Values.cloudvision.ca }}
  - {name: cloudvision-ca, mountPath: /etc/private-ca, readOnly: true}
  {{- end }}
  {{- if eq (include "otelcol-cloudvision.kind" .) "StatefulSet" }}
  - {name: state, mountPath: /var/lib/otelcol}
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* The fields that place the pods. They have the same names in a pod and in an OpenTelemetryCollector. */}}
{{- define "otelcol-cloudvision.placement" -}}
{{- $affinity := deepCopy (.Values.affinity | default dict) -}}
{{- if gt (int .Values.replicas) 1 -}}
  {{- $apart := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" (dict "matchLabels" (include "otelcol-cloudvision.selector" . | fromYaml)) -}}
  {{- $required := "requiredDuringSchedulingIgnoredDuringExecution" -}}
  {{- $terms := prepend (dig "podAntiAffinity" $required list $affinity) $apart -}}
  {{- $affinity = mergeOverwrite $affinity (dict "podAntiAffinity" (dict $required $terms)) -}}
{{- end -}}
nodeSelector: {{ merge (dict) (.Values.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toJson }}
{{- with $affinity }}
affinity: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* The collector reads its configuration and the certificate only at its start, and a pod gets its account's pull secrets only when it is made. */}}
{{- define "otelcol-cloudvision.podAnnotations" -}}
{{- $checksum := print (include "otelcol-cloudvision.config" .) .Values.cloudvision.ca (toJson .Values.imagePullSecrets) | sha256sum -}}
{{- merge (dict "checksum/config" $checksum) (.Values.podAnnotations | default dict) | toJson -}}
{{- end }}

{{/* A StatefulSet's claims cannot change, so they have no labels that an upgrade would. */}}
{{- define "otelcol-cloudvision.claims" -}}
- metadata: {name: state}
  spec:
    accessModes: [ReadWriteOnce]
    resources:
      requests: {storage: {{ quote .Values.persistence.size }}}
    {{- with .Values.persistence.storageClassName }}
    storageClassName: {{ quote . }}
    {{- end }}
{{- end }}

{{/* A third pod would need a third node. */}}
{{- define "otelcol-cloudvision.strategy" -}}
{rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
{{- end }}
