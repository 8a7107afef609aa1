# Takes events from every cluster's sender, and holds the only CloudVision token. Run one replica.
#
#   CV_ENDPOINT    your CloudVision, such as www.arista.io
#   CV_TOKEN_FILE  a file with a service account's token
#   TLS_DIR        a folder with the gateway's certificate (tls.crt, tls.key), and the authority of
#                  the senders' certificates (ca.crt)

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
  otlp:
    protocols:
      http:
        endpoint: ${env:LISTEN_HOST:-0.0.0.0}:4318
        # Senders prove who they are with certificates, not tokens. A sender retries a failed
        # handshake, but drops for good a record that is answered with 401.
        tls:
          cert_file: ${env:TLS_DIR}/tls.crt
          key_file: ${env:TLS_DIR}/tls.key
          client_ca_file: ${env:TLS_DIR}/ca.crt
          reload_interval: 1m

exporters:
  # It has no location, so a record without k8s.cluster.name is refused.
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token_file: ${env:CV_TOKEN_FILE}
    storage: file_storage
    # Sends west/gpu-1 and east/gpu-1 in place of gpu-1 twice. Leave it out if no two clusters share a node name.
    qualify_node_names: true
  # One history of all the clusters.
  job_history:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}

service:
  extensions: [file_storage, health_check, fabric_api]
  pipelines:
    # No processor: a sender must hear that a record is taken only once both exporters have it on disk.
    logs:
      receivers: [otlp]
      exporters: [cloudvision, job_history]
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
