{{- if .Values.agent.enabled }}
{{- /* The admission policy knows the agent by this suffix of its account. */}}
{{- $name := print (include "otelcol-cloudvision.name" .) "-interface-discovery" }}
{{- $clusterName := print (include "otelcol-cloudvision.clusterName" .) "-interface-discovery" }}
{{- $namespace := include "otelcol-cloudvision.agentNamespace" . }}
{{- $labels := merge (dict "app.kubernetes.io/name" "interface-discovery") (include "otelcol-cloudvision.labels" . | fromYaml) }}
{{- $account := dict "root" . "account" $name "accountNamespace" $namespace }}

{{- include "otelcol-cloudvision.account" $account }}
{{- $role := include "otelcol-cloudvision.shipped" (list . "agent-rbac.yaml" "Role") | fromYaml }}
{{- include "otelcol-cloudvision.grant" (merge (dict "name" $name "namespace" $namespace "rules" $role.rules) $account) }}
{{- $clusterRole := include "otelcol-cloudvision.shipped" (list . "agent-rbac.yaml" "ClusterRole") | fromYaml }}
{{- include "otelcol-cloudvision.grant" (merge (dict "name" $clusterName "rules" $clusterRole.rules) $account) }}

{{- range list "ValidatingAdmissionPolicy" "ValidatingAdmissionPolicyBinding" }}
{{- $object := include "otelcol-cloudvision.shipped" (list $ "agent-policy.yaml" .) | fromYaml }}
{{- $_ := set $object "metadata" (dict "name" $clusterName "labels" $labels) }}
{{- if $object.spec.policyName }}{{ $_ := set $object.spec "policyName" $clusterName }}{{ end }}
---
{{ toYaml $object }}
{{- end }}

{{- if and .Values.agent.createNamespace (ne $namespace .Release.Namespace) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $namespace }}
  labels: {{- (include "otelcol-cloudvision.shipped" (list . "agent-namespace.yaml" "Namespace") | fromYaml).metadata.labels | toYaml | nindent 4 }}
  # It holds the pull secrets, and the last known addresses of the NICs that pods have taken.
  annotations: {helm.sh/resource-policy: keep}
{{- end }}

{{- $set := include "otelcol-cloudvision.shipped" (list . "agent-daemonset.yaml" "DaemonSet") | fromYaml }}
{{- $pod := $set.spec.template.spec }}
{{- $agent := first $pod.containers }}
{{- $_ := set $set "metadata" (dict "name" $name "namespace" $namespace "labels" $labels) }}
{{- $_ := set $set.spec.selector "matchLabels" $labels }}
{{- $_ := set $set.spec.template.metadata "labels" $labels }}
{{- $_ := mergeOverwrite $pod (dict "serviceAccountName" $name) (pick (deepCopy .Values.agent) "nodeSelector") }}
{{- with .Values.agent.affinity }}{{ $_ := set $pod "affinity" . }}{{ end }}
{{- with .Values.imagePullSecrets }}{{ $_ := set $pod "imagePullSecrets" . }}{{ end }}
{{- $_ := set $pod "tolerations" .Values.agent.tolerations }}
{{- with .Values.agent.priorityClassName }}{{ $_ := set $pod "priorityClassName" . }}{{ end }}
{{- $_ := mergeOverwrite $agent (dict "image" (include "otelcol-cloudvision.image" .) "imagePullPolicy" .Values.image.pullPolicy) (pick (deepCopy .Values.agent) "resources") }}
{{- range $agent.env }}
{{- if eq .name "GOMEMLIMIT" }}{{ $_ := set . "value" (include "otelcol-cloudvision.goMemLimit" $agent.resources.limits.memory) }}{{ end }}
{{- end }}
{{- if not .Values.agent.lldp }}{{ $_ := unset $agent.securityContext.capabilities "add" }}{{ end }}
---
{{ toYaml $set }}
{{- end }}
