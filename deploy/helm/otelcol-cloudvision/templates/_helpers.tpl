{{/* The name leaves room for the suffixes of this chart, the Operator and a StatefulSet's revisions. */}}
{{- define "otelcol-cloudvision.name" -}}
{{- $chart := "otelcol-cloudvision" -}}
{{- $name := .Values.fullnameOverride | default (ternary .Release.Name (print .Release.Name "-" $chart) (contains $chart .Release.Name)) -}}
{{- if gt (len $name) 32 }}{{ $name = print (trunc 25 $name | trimSuffix "-") "-" (sha256sum $name | trunc 6) }}{{ end -}}
{{- if not (regexMatch "^[a-z]([-a-z0-9]*[a-z0-9])?$" $name) -}}
  {{- fail (printf "%q cannot name a Service; set fullnameOverride to lower-case letters, digits and dashes that begin with a letter" $name) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* Objects outside the release's namespace must not clash with those of a release of the same name in another. */}}
{{- define "otelcol-cloudvision.clusterName" -}}
{{- list (include "otelcol-cloudvision.name" .) .Release.Namespace | uniq | join "-" -}}
{{- end }}

{{/* StatefulSet while there is a volume, else Deployment, which replaces a pod whose node has died. */}}
{{- define "otelcol-cloudvision.kind" -}}
{{ if and .Values.postgres.existingSecret (not .Values.postgres.importVolume) }}Deployment{{ else }}StatefulSet{{ end }}
{{- end }}

{{/* The Operator cannot change a resource's mode, so each mode has a name of its own. */}}
{{- define "otelcol-cloudvision.operatorName" -}}
{{ include "otelcol-cloudvision.name" . }}{{ if eq (include "otelcol-cloudvision.kind" .) "Deployment" }}-postgres{{ end }}
{{- end }}

{{/* The labels that no value changes. It takes the root and a program's name. */}}
{{- define "otelcol-cloudvision.identity" -}}
app.kubernetes.io/name: {{ last . }}
{{- if not (first .).Values.forKustomize }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- end }}
{{- end }}

{{/* The labels of an object. It takes the root, a program's name and further labels, of which the earlier win. */}}
{{- define "otelcol-cloudvision.labelsOf" -}}
{{- $labels := include "otelcol-cloudvision.identity" (slice . 0 2) | fromYaml -}}
{{- range append (slice . 2) (first .).Values.commonLabels }}{{ $labels = merge $labels (. | default dict) }}{{ end -}}
{{- toYaml $labels -}}
{{- end }}

{{- define "otelcol-cloudvision.labels" -}}
{{ include "otelcol-cloudvision.labelsOf" (list . "otelcol-cloudvision") }}
{{- end }}

{{/* The labels that select the collector's pods. The Operator replaces app.kubernetes.io/instance, and copies other labels as they are. */}}
{{- define "otelcol-cloudvision.selector" -}}
{{- if .Values.otelOperator.enabled -}}
fabric-jobs/collector: {{ include "otelcol-cloudvision.operatorName" . | quote }}
{{- else -}}
{{ include "otelcol-cloudvision.identity" (list . "otelcol-cloudvision") }}
{{- end }}
{{- end }}

{{- define "otelcol-cloudvision.podLabels" -}}
{{ include "otelcol-cloudvision.labelsOf" (list . "otelcol-cloudvision" (include "otelcol-cloudvision.selector" . | fromYaml) .Values.podLabels) }}
{{- end }}

{{/* The metadata of one of the collector's objects. It takes the root and a suffix for the name. */}}
{{- define "otelcol-cloudvision.metadata" -}}
name: {{ include "otelcol-cloudvision.name" (first .) }}{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "otelcol-cloudvision.labels" (first .) | nindent 2 }}
{{- end }}

{{- define "otelcol-cloudvision.image" -}}
{{ .Values.image.repository }}{{ with .Values.image.digest }}@{{ . }}{{ else }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ end }}
{{- end }}

{{/* Gives a Kubernetes quantity in whole MiB. It takes the value's name and the value. */}}
{{- define "otelcol-cloudvision.mebibytes" -}}
{{- $text := toString (last .) -}}
{{- $suffix := regexFind "[a-zA-Z]*$" $text -}}
{{- $factors := dict "" 1 "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18 "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 -}}
{{- $mebibytes := divf (mulf (trimSuffix $suffix $text) (get $factors $suffix)) 0x1p20 | int64 -}}
{{- if lt $mebibytes 16 }}{{ fail (printf "%s is %s, which is less than 16Mi" (first .) $text) }}{{ end -}}
{{- $mebibytes -}}
{{- end }}

{{/* The rest of a memory limit is for the binary and the mapped files. It takes the value's name and the limit. */}}
{{- define "otelcol-cloudvision.goMemLimit" -}}
{{ div (mul (include "otelcol-cloudvision.mebibytes" .) 5) 8 }}MiB
{{- end }}

{{/* What both programs' pods have. OpenShift refuses a pod that names its user, and gives it one from its namespace's range. */}}
{{- define "otelcol-cloudvision.runAs" -}}
runAsNonRoot: true
{{- if not .Values.openshift.enabled }}
runAsUser: 65532
runAsGroup: 65532
{{- end }}
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* The fields that place a pod, from values of the same names. An OpenTelemetryCollector has them too. */}}
{{- define "otelcol-cloudvision.placement" -}}
nodeSelector: {{- merge (dict) (.nodeSelector | default dict) (dict "kubernetes.io/os" "linux") | toYaml | nindent 2 }}
{{- range $field, $value := pick . "affinity" "tolerations" "priorityClassName" }}
{{- if $value }}{{ dict $field $value | toYaml | nindent 0 }}{{ end }}
{{- end }}
{{- end }}
