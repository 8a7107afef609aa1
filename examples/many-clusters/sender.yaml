# Runs in each cluster, and sends its events to the gateway. It holds no CloudVision token.
#
#   CLUSTER_NAME      the name under which CloudVision shows this cluster
#   GATEWAY_ENDPOINT  the gateway's URL, such as https://gateway.example.com:4318
#   TLS_DIR           a folder with this cluster's client certificate (tls.crt, tls.key), and the
#                     authority of the gateway's certificate (ca.crt)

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
    # The gateway's history cannot ask for a repeat. After it has lost a record, this cluster is not known until the next.
    refresh_interval: 1h
  # The gateway takes each record's location from this attribute. The default's stray quote makes an unset
  # CLUSTER_NAME fail validation. One that is set but empty passes, and the gateway refuses its records.
  transform/cluster:
    log_statements:
      - set(resource.attributes["k8s.cluster.name"], "${env:CLUSTER_NAME:-CLUSTER_NAME is not set"}")

exporters:
  otlp_http:
    endpoint: ${env:GATEWAY_ENDPOINT}
    tls:
      ca_file: ${env:TLS_DIR}/ca.crt
      cert_file: ${env:TLS_DIR}/tls.crt
      key_file: ${env:TLS_DIR}/tls.key
      reload_interval: 1m
    # The queue may reorder records, which the gateway mends by their timestamps. If it fills up,
    # lifecycle keeps what it refuses.
    sending_queue:
      storage: file_storage
      queue_size: 100000
    # Never give up. The default drops a record after five minutes.
    retry_on_failure:
      max_elapsed_time: 0s

service:
  extensions: [file_storage, health_check, fabric_api]
  pipelines:
    logs:
      receivers: [k8s_job, node_state]
      processors: [lifecycle, transform/cluster]
      exporters: [otlp_http]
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
