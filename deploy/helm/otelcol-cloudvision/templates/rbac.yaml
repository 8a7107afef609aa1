{{- $account := dict "root" . "account" (include "otelcol-cloudvision.name" .) "accountNamespace" .Release.Namespace }}
{{- $name := include "otelcol-cloudvision.clusterName" . }}
{{- $rules := (include "otelcol-cloudvision.shipped" (list . "collector-rbac.yaml" "ClusterRole") | fromYaml).rules }}
{{- range .Values.extraKinds }}
  {{- $rules = append $rules (dict "apiGroups" (list .group) "resources" (list .resource) "verbs" (list "list" "watch")) }}
{{- end }}
{{- include "otelcol-cloudvision.account" $account }}

{{- if not .Values.namespaces }}
  {{- include "otelcol-cloudvision.grant" (merge (dict "name" $name "rules" $rules) $account) }}
{{- else }}
  {{- $forNICs := list }}
  {{- range $rules }}
    {{- if or (has "nodeinterfacestates" .resources) (has "sriovnetworknodestates" .resources) }}{{ $forNICs = append $forNICs . }}{{ end }}
  {{- end }}
  {{- include "otelcol-cloudvision.grant" (merge (dict "name" (print $name "-nics") "namespace" (include "otelcol-cloudvision.nicNamespace" .) "rules" $forNICs) $account) }}
  {{- range .Values.namespaces }}
    {{- include "otelcol-cloudvision.grant" (merge (dict "name" $name "namespace" . "rules" $rules) $account) }}
  {{- end }}
{{- end }}
