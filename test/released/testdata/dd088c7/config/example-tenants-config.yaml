# Takes tenants' allocations from a scheduler, over OTLP/HTTP. It needs no Kubernetes.
#
#   CV_ENDPOINT            your CloudVision, such as www.arista.io
#   CV_TOKEN_FILE          a file with a service account's token
#   CV_LOCATION            the name under which CloudVision shows this site
#   SCHEDULER_TOKENS_FILE  a file with the tokens that schedulers may use, one a line
#   TLS_DIR                a folder with this collector's certificate (tls.crt, tls.key)

extensions:
  file_storage:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    create_directory: true
    fsync: true
  health_check:
    endpoint: ${env:LISTEN_HOST:-0.0.0.0}:13133
  bearertokenauth:
    filename: ${env:SCHEDULER_TOKENS_FILE}

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_HOST:-0.0.0.0}:4318
        auth:
          authenticator: bearertokenauth
        tls:
          cert_file: ${env:TLS_DIR}/tls.crt
          key_file: ${env:TLS_DIR}/tls.key
          reload_interval: 1m

exporters:
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token_file: ${env:CV_TOKEN_FILE}
    location: ${env:CV_LOCATION}
    storage: file_storage

service:
  extensions: [file_storage, health_check, bearertokenauth]
  pipelines:
    # No processor: the scheduler must hear whether its record was refused, or is on disk.
    logs:
      receivers: [otlp]
      exporters: [cloudvision]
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
