{{/* Gives "true" if there is an agent. A gateway reads no cluster, and so has none. */}}
{{- define "otelcol-cloudvision.agent.enabled" -}}
{{ if and .Values.agent.enabled (not .Values.gateway.enabled) }}true{{ end }}
{{- end }}

{{/* The admission policy knows the agent by this suffix of its account. */}}
{{- define "otelcol-cloudvision.agent.name" -}}
{{ if not .Values.forKustomize }}{{ include "otelcol-cloudvision.name" . }}-{{ end }}interface-discovery
{{- end }}

{{- define "otelcol-cloudvision.agent.clusterName" -}}
{{ if not .Values.forKustomize }}{{ include "otelcol-cloudvision.clusterName" . }}-{{ end }}interface-discovery
{{- end }}

{{- define "otelcol-cloudvision.agent.namespace" -}}
{{ .Values.agent.namespace | default .Release.Namespace }}
{{- end }}

{{- define "otelcol-cloudvision.agent.labels" -}}
{{ include "otelcol-cloudvision.labelsOf" (list . "interface-discovery") }}
{{- end }}

{{- define "otelcol-cloudvision.agent.metadata" -}}
name: {{ include "otelcol-cloudvision.agent.name" . }}
namespace: {{ include "otelcol-cloudvision.agent.namespace" . | quote }}
labels: {{- include "otelcol-cloudvision.agent.labels" . | nindent 2 }}
{{- end }}

{{- define "otelcol-cloudvision.agent.clusterMetadata" -}}
name: {{ include "otelcol-cloudvision.agent.clusterName" . }}
labels: {{- include "otelcol-cloudvision.agent.labels" . | nindent 2 }}
{{- end }}

{{/* The namespace of the objects that list the nodes' NICs. */}}
{{- define "otelcol-cloudvision.nicNamespace" -}}
{{ ternary .Values.sriovOperator.namespace (include "otelcol-cloudvision.agent.namespace" .) .Values.sriovOperator.enabled }}
{{- end }}
