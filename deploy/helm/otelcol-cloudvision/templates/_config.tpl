{{/* The collector's configuration: the shipped one, with the values applied. */}}
{{- define "otelcol-cloudvision.config" -}}
{{- $config := .Files.Get "files/otelcol-config.yaml" | fromYaml -}}
{{- $logs := $config.service.pipelines.logs -}}

{{- with .Values.namespaces -}}
  {{- $_ := set $config.receivers.k8s_job "namespaces" . -}}
  {{- $_ := set $config.receivers.node_state "namespaces" (list (include "otelcol-cloudvision.nicNamespace" $)) -}}
{{- end -}}
{{- range .Values.extraKinds -}}
  {{- $_ := set $config.receivers.k8s_job "kinds" (append ($config.receivers.k8s_job.kinds | default list) (omit . "resource")) -}}
{{- end -}}
{{- if .Values.sriovOperator.enabled -}}
  {{- $_ := set $config.receivers.node_state "source" "sriov_operator" -}}
{{- end -}}

{{- /* The other half of the volume is for the state. */ -}}
{{- $historyMiB := div (include "otelcol-cloudvision.mebibytes" .Values.persistence.size) 2 -}}
{{- $_ := set $config.exporters.job_history "max_size_mib" $historyMiB -}}
{{- if .Values.postgres.existingSecret -}}
  {{- $config = mergeOverwrite $config (.Files.Get "files/postgres.yaml" | fromYaml) -}}
  {{- $_ := set $config.exporters.job_history "max_size_mib" (max $config.exporters.job_history.max_size_mib (mul 4 $historyMiB)) -}}
  {{- $_ := set $config.extensions.postgres_storage "name" .Values.postgres.name -}}
  {{- if .Values.postgres.importVolume -}}
    {{- $_ := set $config.extensions.postgres_storage "import_from" "file_storage" -}}
    {{- $_ := set $config.service "extensions" (prepend $config.service.extensions "file_storage") -}}
  {{- else -}}
    {{- $_ := unset $config.extensions "file_storage" -}}
    {{- $_ := unset $config.exporters.job_history "directory" -}}
  {{- end -}}
{{- end -}}

{{- if .Values.cloudvision.ca -}}
  {{- $_ := set $config.exporters.cloudvision "tls" (dict "ca_file" "/etc/private-ca/ca.crt") -}}
{{- end -}}
{{- if .Values.cloudvision.dryRun -}}
  {{- $_ := set $config.exporters.cloudvision "dry_run" true -}}
{{- end -}}
{{- if not .Values.cloudvision.endpoint -}}
  {{- $_ := unset $config.exporters "cloudvision" -}}
  {{- $_ := set $logs "exporters" (without $logs.exporters "cloudvision") -}}
{{- end -}}
{{- range $id, $exporter := .Values.extraExporters -}}
  {{- $_ := set $config.exporters $id (deepCopy $exporter) -}}
  {{- $_ := set $logs "exporters" (append $logs.exporters $id | uniq) -}}
{{- end -}}

{{- if .Values.jobMap.enabled -}}
  {{- $example := .Files.Get "files/job-map.yaml" | fromYaml -}}
  {{- $_ := set $config.exporters "prometheus" $example.exporters.prometheus -}}
  {{- $_ := set $config.service.pipelines "metrics" $example.service.pipelines.metrics -}}
{{- end -}}

{{- mergeOverwrite $config (deepCopy (.Values.config | default dict)) | toYaml -}}
{{- end }}
