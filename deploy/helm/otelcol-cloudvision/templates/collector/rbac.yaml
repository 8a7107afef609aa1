apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "otelcol-cloudvision.metadata" (list . "") | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- with .Values.imagePullSecrets }}
# They are the account's, since the Operator's resource has no field for them.
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}

{{- $name := include "otelcol-cloudvision.clusterName" . }}
{{- $rules := include "otelcol-cloudvision.rules" . }}
{{- if .Values.gateway.enabled }}
{{- else if .Values.namespaces }}
  {{- range include "otelcol-cloudvision.nicNamespaces" . | fromJsonArray }}
    {{- include "otelcol-cloudvision.grant" (dict "root" $ "name" (print $name "-nics") "namespace" . "rules" (include "otelcol-cloudvision.nicRules" $)) }}
  {{- end }}
  {{- range .Values.namespaces }}
    {{- include "otelcol-cloudvision.grant" (dict "root" $ "name" $name "namespace" . "rules" $rules) }}
  {{- end }}
{{- else }}
  {{- include "otelcol-cloudvision.grant" (dict "root" . "name" $name "rules" $rules) }}
{{- end }}
