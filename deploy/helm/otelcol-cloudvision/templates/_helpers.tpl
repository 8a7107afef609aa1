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

{{- define "otelcol-cloudvision.labels" -}}
app.kubernetes.io/name: otelcol-cloudvision
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "otelcol-cloudvision.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{- define "otelcol-cloudvision.agentNamespace" -}}
{{ .Values.agent.namespace | default .Release.Namespace }}
{{- end }}

{{/* The namespace of the objects that list the nodes' NICs. */}}
{{- define "otelcol-cloudvision.nicNamespace" -}}
{{ ternary .Values.sriovOperator.namespace (include "otelcol-cloudvision.agentNamespace" .) .Values.sriovOperator.enabled }}
{{- end }}

{{/* StatefulSet while there is a volume, else Deployment, which replaces a pod whose node has died. */}}
{{- define "otelcol-cloudvision.kind" -}}
{{ if and .Values.postgres.existingSecret (not .Values.postgres.importVolume) }}Deployment{{ else }}StatefulSet{{ end }}
{{- end }}

{{/* The Operator cannot change a resource's mode, so each mode has a name of its own. */}}
{{- define "otelcol-cloudvision.operatorName" -}}
{{ include "otelcol-cloudvision.name" . }}{{ if eq (include "otelcol-cloudvision.kind" .) "Deployment" }}-postgres{{ end }}
{{- end }}

{{/* The labels that select the collector's pods. */}}
{{- define "otelcol-cloudvision.selector" -}}
{{- if .Values.otelOperator.enabled -}}
app.kubernetes.io/component: opentelemetry-collector
app.kubernetes.io/instance: {{ printf "%s.%s" .Release.Namespace (include "otelcol-cloudvision.operatorName" .) | trunc 63 | trimAll "-." | quote }}
{{- else -}}
{{ include "otelcol-cloudvision.labels" . }}
{{- end }}
{{- end }}

{{/* Gives the object of one kind from a manifest in files/. It takes the root, the file's name and the kind. */}}
{{- define "otelcol-cloudvision.shipped" -}}
{{- $kind := index . 2 -}}
{{- range (index . 0).Files.Get (print "files/" (index . 1)) | splitList "\n---\n" -}}
{{- if eq (fromYaml .).kind $kind }}{{ . }}{{ end -}}
{{- end -}}
{{- end }}
