{{- /* These span several values, of which a schema's error would not say what to do. */ -}}
{{- with .Values.cloudvision }}
  {{- if and .endpoint (not .location) (not $.Values.gateway.enabled) }}
    {{- fail "cloudvision.location must be set, to the name under which CloudVision shows this cluster" }}
  {{- end }}
  {{- if and .endpoint (not .existingSecret) (not .dryRun) }}
    {{- fail "cloudvision.existingSecret must name a Secret with the token, unless cloudvision.dryRun is on" }}
  {{- end }}
  {{- if and (not .endpoint) (or .location .existingSecret .ca .dryRun) }}
    {{- fail "cloudvision.endpoint must be set too; to run without CloudVision, set nothing under cloudvision" }}
  {{- end }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (ne (include "otelcol-cloudvision.kind" .) "Deployment") }}
  {{- fail "replicas: 2 needs postgres.existingSecret, and postgres.importVolume off" }}
{{- end }}
{{- if and .Values.postgres.existingSecret (not .Values.postgres.name) }}
  {{- fail "postgres.name must be set, to a name that no other cluster has in this database" }}
{{- end }}
{{- if and .Values.postgres.importVolume (not .Values.postgres.existingSecret) }}
  {{- fail "postgres.importVolume needs postgres.existingSecret" }}
{{- end }}
{{- if and .Values.dashboard.enabled (not .Values.jobMap.enabled) }}
  {{- fail "dashboard.enabled needs jobMap.enabled" }}
{{- end }}
{{- range .Values.extraEnv }}
  {{- if eq .name "GOMEMLIMIT" }}{{ fail "extraEnv must not have GOMEMLIMIT, which follows size or resources.limits.memory" }}{{ end }}
{{- end }}
{{- with .Values.sender }}
  {{- if and (or .endpoint .clusterName .tlsSecret) (not (and .endpoint .clusterName .tlsSecret)) }}
    {{- fail "a sender needs all of sender.endpoint, sender.clusterName and sender.tlsSecret" }}
  {{- end }}
{{- end }}
{{- if .Values.gateway.enabled }}
  {{- if not .Values.gateway.tlsSecret }}
    {{- fail "gateway.tlsSecret must name a Secret with tls.crt, tls.key and the senders' ca.crt" }}
  {{- end }}
  {{- if or .Values.sender.endpoint .Values.jobMap.enabled .Values.namespaces .Values.extraKinds .Values.sriovOperator.enabled (gt (int .Values.replicas) 1) }}
    {{- fail "a gateway reads no cluster and has one replica, so it takes none of sender, jobMap, namespaces, extraKinds, sriovOperator and replicas: 2" }}
  {{- end }}
{{- end }}
{{- if and .Values.page.ingress.enabled (not (and .Values.page.enabled .Values.page.ingress.host)) }}
  {{- fail "page.ingress.enabled needs page.enabled and page.ingress.host" }}
{{- end }}

{{- /* The Operator takes a larger size, and the claim stays as it is. The history would then outgrow its volume. */ -}}
{{- if and .Release.IsUpgrade .Values.otelOperator.enabled (eq (include "otelcol-cloudvision.kind" .) "StatefulSet") (not .Values.persistence.existingClaim) }}
  {{- $name := printf "state-%s-collector-0" (include "otelcol-cloudvision.operatorName" .) }}
  {{- with lookup "v1" "PersistentVolumeClaim" .Release.Namespace $name }}
    {{- $size := .spec.resources.requests.storage }}
    {{- if lt (include "otelcol-cloudvision.mebibytes" (list $name $size) | int) (include "otelcol-cloudvision.mebibytes" (list "persistence.size" $.Values.persistence.size) | int) }}
      {{- fail (printf "persistence.size is more than the %s of the claim %s; enlarge that claim first" $size $name) }}
    {{- end }}
  {{- end }}
{{- end }}
