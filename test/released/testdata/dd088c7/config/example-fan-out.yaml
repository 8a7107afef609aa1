# Sends the same events to CloudVision, to an OTLP backend and to a file. It needs the variables of
# otelcol-config.yaml, and:
#
#   OTLP_ENDPOINT  the backend's OTLP/HTTP URL, such as https://logs.example.com:4318

extensions:
  file_storage:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    create_directory: true
    fsync: true
  health_check:
    endpoint: ${env:LISTEN_HOST:-0.0.0.0}:13133
  fabric_api:
    endpoint: localhost:8900

receivers:
  k8s_job: {}
  node_state: {}

processors:
  lifecycle:
    storage: file_storage

exporters:
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token: ${env:CV_TOKEN:-}
    token_file: ${env:CV_TOKEN_FILE:-}
    location: ${env:CV_LOCATION}
    storage: file_storage

  # A record that one exporter refuses is offered to all of them again. With this queue, the
  # backend's outage causes no refusal, and so no repeats elsewhere.
  otlp_http:
    endpoint: ${env:OTLP_ENDPOINT}
    sending_queue:
      storage: file_storage
      queue_size: 100000
    retry_on_failure:
      max_elapsed_time: 0s

  # One line of OTLP JSON for each batch. The ten newest files of 50 MB are kept.
  file:
    path: ${env:STORAGE_DIR:-/var/lib/otelcol}/events.jsonl
    rotation:
      max_megabytes: 50
      max_backups: 9

service:
  extensions: [file_storage, health_check, fabric_api]
  pipelines:
    logs:
      receivers: [k8s_job, node_state]
      processors: [lifecycle]
      exporters: [cloudvision, otlp_http, file]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-0.0.0.0}
                port: 8888
                without_scope_info: true
                without_type_suffix: true
                without_units: true
