# Reports to CloudVision, and serves the map of jobs and NICs to Prometheus on port 8889.
# It needs the variables of otelcol-config.yaml. See docs/prometheus.md.
#
# For the map alone, delete the logs pipeline, lifecycle, cloudvision and file_storage.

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
  k8s_job:
    collection_interval: 15s
    # Workload labels to copy. This one becomes fabric_job_label_team on fabric_job_info.
    labels: [team]
  node_state:
    collection_interval: 1m
    metrics:
      # It has a series for every VF of every node, and the rules and the dashboard do without it.
      fabric.node.nic.info: {enabled: false}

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
  prometheus:
    endpoint: ${env:LISTEN_HOST:-0.0.0.0}:8889
    # Otherwise every series carries the collector's version, and an upgrade replaces them all.
    without_scope_info: true

service:
  extensions: [file_storage, health_check, fabric_api]
  pipelines:
    logs:
      receivers: [k8s_job, node_state]
      processors: [lifecycle]
      exporters: [cloudvision]
    metrics:
      receivers: [k8s_job, node_state]
      exporters: [prometheus]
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
