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

{{/* The namespaces of the objects about the nodes' NICs, as a JSON list. The agent's have the switch ports and their health in any case. */}}
{{- define "otelcol-cloudvision.nicNamespaces" -}}
{{- $sriov := .Values.sriovOperator -}}
{{- $agent := ternary (include "otelcol-cloudvision.agent.namespace" .) "" (or .Values.agent.enabled (not $sriov.enabled)) -}}
{{ list (ternary $sriov.namespace "" $sriov.enabled) $agent | compact | uniq | toJson }}
{{- end }}
