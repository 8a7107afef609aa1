{{/* The collector's configuration: what the chart makes, then extraExporters, and then the value config. */}}
{{- define "otelcol-cloudvision.config" -}}
{{- $config := include "otelcol-cloudvision.ownConfig" . | fromYaml -}}
{{- range $id, $exporter := .Values.extraExporters -}}
  {{- if kindIs "invalid" $exporter }}{{ fail (printf "extraExporters.%s is null; for an exporter with its default settings, write {}" $id) }}{{ end -}}
  {{- $settings := dict -}}
  {{- if include "otelcol-cloudvision.getsQueue" (list $id $exporter) }}{{ $settings = include "otelcol-cloudvision.queue" $ | fromYaml }}{{ end -}}
  {{- include "otelcol-cloudvision.merge" (list $settings $exporter) -}}
  {{- $_ := set $config.exporters $id $settings -}}
  {{- $_ := set $config.service.pipelines.logs "exporters" (append $config.service.pipelines.logs.exporters $id | uniq) -}}
{{- end -}}

{{- $changes := deepCopy (.Values.config | default dict) -}}
{{- $removed := dict -}}
{{- range $class := list "extensions" "receivers" "processors" "exporters" "connectors" -}}
  {{- range $id, $settings := get $changes $class | default dict -}}
    {{- if not (kindIs "invalid" $settings) -}}
    {{- else if hasKey (get $config $class | default dict) $id -}}
      {{- $_ := set $removed $class (append (get $removed $class | default list) $id) -}}
    {{- else if contains (quote $id) (toJson $changes.service) -}}
      {{- /* A component that the value itself adds and lists has its default settings, as in any Collector. */ -}}
      {{- $_ := set (get $changes $class) $id dict -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- include "otelcol-cloudvision.merge" (list $config $changes) -}}

{{- range $lists := append (values ($config.service.pipelines | default dict)) $config.service -}}
  {{- range $class, $ids := $removed -}}
    {{- range $ids -}}
      {{- if hasKey $lists $class }}{{ $_ := set $lists $class (without (get $lists $class) .) }}{{ end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- include "otelcol-cloudvision.startNeededExtensions" (list $config .Values.page.enabled) -}}
{{- toYaml $config -}}
{{- end }}

{{/*
Adds to service.extensions those that the pod cannot do without, as the value config may have replaced that list.
The collector's `validate` does not notice that one is missing. It takes the configuration, and whether the page is shared.
*/}}
{{- define "otelcol-cloudvision.startNeededExtensions" -}}
{{- $config := first . -}}
{{- $started := $config.service.extensions | default list -}}
{{- $needed := dict -}}
{{- if not (contains `"health_check` (toJson $started)) }}{{ $_ := set $needed "health_check" "the pod's probes need it" }}{{ end -}}
{{- if last . }}{{ $_ := set $needed "fabric_api/page" "page.enabled needs it" }}{{ end -}}
{{- range list "file_storage" "postgres_storage" -}}
  {{- if contains (printf `"storage":%q` .) (toJson $config) }}{{ $_ := set $needed . "a component names it as its storage" }}{{ end -}}
{{- end -}}
{{- range $id, $why := $needed -}}
  {{- if not (hasKey ($config.extensions | default dict) $id) }}{{ fail (printf "config removes the extension %s, but %s" $id $why) }}{{ end -}}
  {{- $started = append $started $id | uniq -}}
{{- end -}}
{{- $_ := set $config.service "extensions" $started -}}
{{- end }}

{{/* Merges the second of two maps into the first. A null removes its key, and a list replaces the whole list. */}}
{{- define "otelcol-cloudvision.merge" -}}
{{- $into := first . -}}
{{- range $key, $value := last . -}}
  {{- if kindIs "invalid" $value -}}
    {{- $_ := unset $into $key -}}
  {{- else if and (kindIs "map" $value) (kindIs "map" (get $into $key)) -}}
    {{- include "otelcol-cloudvision.merge" (list (get $into $key) $value) -}}
  {{- else -}}
    {{- $_ := set $into $key $value -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* Gives "true" for an exporter that takes the queue's settings. It takes an id and the settings. */}}
{{- define "otelcol-cloudvision.getsQueue" -}}
{{- $hasQueue := has (splitList "/" (first .) | first) (list "otlp" "otlp_grpc" "otlp_http" "otlphttp") -}}
{{- /* A queue that waits for results cannot be on disk. */ -}}
{{- if and $hasQueue (not ((last . | default dict).sending_queue | default dict).wait_for_result) }}true{{ end -}}
{{- end }}

{{- define "otelcol-cloudvision.queue" -}}
sending_queue: {storage: file_storage, queue_size: 100000}
# The default drops a record after five minutes.
retry_on_failure: {max_elapsed_time: 0s}
{{- end }}

{{/* Gives "true" if anything is kept in files: the state, or else an exporter's queue. */}}
{{- define "otelcol-cloudvision.hasFiles" -}}
{{- $hasFiles := eq (include "otelcol-cloudvision.kind" .) "StatefulSet" -}}
{{- range $id, $exporter := .Values.extraExporters }}{{ $hasFiles = or $hasFiles (include "otelcol-cloudvision.getsQueue" (list $id $exporter)) }}{{ end -}}
{{- if $hasFiles }}true{{ end -}}
{{- end }}

{{/* With the default values, this is otelcol-config.yaml, which explains each setting. A test keeps the two equal. */}}
{{- define "otelcol-cloudvision.ownConfig" -}}
{{- $name := include "otelcol-cloudvision.name" . -}}
{{- $postgres := .Values.postgres.existingSecret -}}
{{- $storage := ternary "file_storage" "postgres_storage" (not $postgres) -}}
{{- $hasFiles := include "otelcol-cloudvision.hasFiles" . -}}
{{- $sender := .Values.sender.endpoint -}}
{{- $gateway := .Values.gateway.enabled -}}
{{- $host := "${env:LISTEN_HOST:-0.0.0.0}" -}}
extensions:
  {{- if $hasFiles }}
  file_storage:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    create_directory: true
    fsync: true
  {{- end }}
  {{- if $postgres }}
  postgres_storage:
    dsn: ${env:POSTGRES_DSN}
    name: {{ quote .Values.postgres.name }}
    {{- if .Values.postgres.importVolume }}
    import_from: file_storage
    {{- end }}
  {{- end }}
  health_check:
    endpoint: {{ $host }}:13133
  fabric_api:
    endpoint: localhost:8900
  {{- if .Values.page.enabled }}
  fabric_api/page:
    endpoint: {{ $host }}:8901
    allow_unauthenticated: true
    read_only: true
    allowed_hosts:
      - {{ $name }}-page
      {{- range list "" ".svc" ".svc.cluster.local" }}
      - {{ $name }}-page.{{ $.Release.Namespace }}{{ . }}
      {{- end }}
      {{- range append (.Values.page.allowedHosts | default list) .Values.page.ingress.host | compact }}
      - {{ quote . }}
      {{- end }}
    {{- if gt (int .Values.replicas) 1 }}
    replicas_endpoint: {{ $name }}:8901
    {{- end }}
  {{- end }}

{{- if $gateway }}
receivers:
  otlp:
    protocols:
      http:
        endpoint: {{ $host }}:4318
        tls: {cert_file: /etc/gateway-tls/tls.crt, key_file: /etc/gateway-tls/tls.key, client_ca_file: /etc/gateway-tls/ca.crt, reload_interval: 1m}
{{- else }}
receivers:
  k8s_job:
    auth_type: serviceAccount
    namespaces: {{ .Values.namespaces | default list | toJson }}
    group_by: top_owner
    other_workloads: true
    {{- with .Values.extraKinds }}
    kinds:
      {{- range . }}
      - {{ omit . "resource" | toJson }}
      {{- end }}
    {{- end }}
  node_state:
    auth_type: serviceAccount
    source: {{ ternary "sriov_operator" "discovery" .Values.sriovOperator.enabled }}
    interface_type: all
    port_health: {{ .Values.agent.portHealth.enabled }}
    {{- if include "otelcol-cloudvision.cablingConfigMap" . }}
    cabling_file: /etc/cabling/{{ ternary .Values.cabling.key "cabling.csv" (not .Values.cabling.plan) }}
    {{- end }}
    {{- if .Values.ibnetdiscover.existingConfigMap }}
    ibnetdiscover_file: /etc/ibnetdiscover/{{ .Values.ibnetdiscover.key }}
    {{- end }}
    {{- if .Values.namespaces }}
    namespaces: {{ include "otelcol-cloudvision.nicNamespaces" . }}
    {{- end }}
processors:
  lifecycle:
    stability_delay: 10s
    max_wait: 60s
    pending_timeout: 10m
    idle_timeout: 5m
    storage: {{ $storage }}
  {{- if $sender }}
    refresh_interval: 1h
  transform/cluster:
    log_statements:
      - {{ printf "set(resource.attributes[\"k8s.cluster.name\"], %q)" .Values.sender.clusterName | quote }}
  {{- end }}
{{- end }}

exporters:
  {{- if .Values.cloudvision.endpoint }}
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token: ${env:CV_TOKEN:-}
    token_file: ${env:CV_TOKEN_FILE:-}
    {{- if .Values.cloudvision.location }}
    location: ${env:CV_LOCATION}
    {{- end }}
    allocation: auto
    storage: {{ $storage }}
    {{- if .Values.cloudvision.ca }}
    tls: {ca_file: /etc/private-ca/ca.crt}
    {{- end }}
    {{- if .Values.cloudvision.dryRun }}
    dry_run: true
    {{- end }}
    {{- if and $gateway .Values.gateway.qualifyNodeNames }}
    qualify_node_names: true
    {{- end }}
  {{- end }}
  {{- /* The other half of the volume is for the health of ports and the state. The same history takes more room in PostgreSQL. */}}
  {{- $historyMiB := div (include "otelcol-cloudvision.mebibytes" (list "persistence.size" .Values.persistence.size)) 2 }}
  {{- if $postgres }}{{ $historyMiB = max 4096 (mul 4 $historyMiB) }}{{ end }}
  job_history:
    {{- if eq (include "otelcol-cloudvision.kind" .) "StatefulSet" }}
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    {{- end }}
    {{- if $postgres }}
    dsn: ${env:POSTGRES_DSN}
    {{- end }}
    retention: 720h
    max_size_mib: {{ $historyMiB }}
    max_health_size_mib: {{ max 1 (div $historyMiB 8) }}
  {{- if $sender }}
  {{- /* Helm renders this before validate.yaml, so an error from the queue below would hide a refusal there. */}}
  {{- if $postgres }}{{ fail "a sender cannot use postgres.existingSecret: its queue for the gateway needs a volume, or jobs would be lost with its pod" }}{{ end }}
  otlp_http/gateway:
    endpoint: {{ quote $sender }}
    tls: {cert_file: /etc/sender-tls/tls.crt, key_file: /etc/sender-tls/tls.key, ca_file: /etc/sender-tls/ca.crt, reload_interval: 1m}
    {{- include "otelcol-cloudvision.queue" . | nindent 4 }}
  {{- end }}
  {{- if .Values.jobMap.enabled }}
  prometheus:
    endpoint: {{ $host }}:8889
    without_scope_info: true
  {{- end }}

service:
  extensions: [{{ if $hasFiles }}file_storage, {{ end }}{{ if $postgres }}postgres_storage, {{ end }}health_check, fabric_api{{ if .Values.page.enabled }}, fabric_api/page{{ end }}]
  pipelines:
    logs:
      {{- if $gateway }}
      receivers: [otlp]
      {{- else }}
      receivers: [k8s_job, node_state]
      processors: [lifecycle{{ if $sender }}, transform/cluster{{ end }}]
      {{- end }}
      exporters: [{{ if .Values.cloudvision.endpoint }}cloudvision, {{ end }}job_history{{ if $sender }}, otlp_http/gateway{{ end }}]
    {{- if .Values.jobMap.enabled }}
    metrics:
      receivers: [k8s_job, node_state]
      exporters: [prometheus]
    {{- end }}
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: {{ $host }}
                port: 8888
                without_scope_info: true
                without_type_suffix: true
                without_units: true
{{- end }}
