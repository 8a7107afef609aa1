# Sends whole records to CloudVision, and the same events to a log backend with Loki's default limits:
# 64 KB of attributes and 256 KB of body. It needs the variables of otelcol-config.yaml, and:
#
#   OTLP_ENDPOINT  the backend's OTLP/HTTP URL, such as http://loki:3100/otlp
#
# An event that is too big goes without its lists, which follow as text in up to three more records.
# See docs/examples.md.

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
    # Repeats running jobs and nodes, so that any hour of logs has them all.
    refresh_interval: 30m

  transform/event:
    log_statements:
      - statements:
          # Loki's name for records that have none is unknown_service.
          - set(resource.attributes["service.name"], "fabric-jobs") where resource.attributes["service.name"] == nil
      - statements:
          - delete_matching_keys(log.attributes, "^fabric[.](job[.](macs|nodes|nics)|node[.](interfaces|ports))$") where Len(String(log.attributes)) > 60000
          # Some backends ignore the record's own event name.
          - set(log.attributes["event.name"], log.event_name)

  filter/too_big:
    log_conditions:
      - Len(String(log.attributes)) <= 60000

  transform/lists_to_body:
    log_statements:
      - set(log.cache, log.attributes)
      - keep_keys(log.cache, ["fabric.job.macs", "fabric.job.nodes", "fabric.node.interfaces"])
      - set(log.body, String(log.cache))
      - delete_matching_keys(log.attributes, "^fabric[.](job[.](macs|nodes|nics)|node[.](interfaces|ports))$")
      # A name of its own keeps a part from being counted as the event.
      - set(log.event_name, Concat([log.event_name, "part"], "."))

  # Parts overlap by 300 bytes, so that every MAC and node name is whole in one of them. The last takes all
  # the rest: past 720 KB the backend refuses it, and the exporter logs that. Add parts for bigger jobs.
  transform/part_1:
    log_statements:
      - set(log.attributes["part"], 1)
      - set(log.body, Substring(log.body, 0, 240300)) where Len(log.body) > 240300
  transform/part_2:
    log_statements:
      - conditions: ['Len(log.body) > 240000']
        statements:
          - set(log.attributes["part"], 2)
          - set(log.body, Substring(log.body, 240000, Len(log.body) - 240000))
          - set(log.body, Substring(log.body, 0, 240300)) where Len(log.body) > 240300
  transform/part_3:
    log_statements:
      - conditions: ['Len(log.body) > 480000']
        statements:
          - set(log.attributes["part"], 3)
          - set(log.body, Substring(log.body, 480000, Len(log.body) - 480000))

  filter/no_such_part:
    log_conditions:
      - log.attributes["part"] == nil

  transform/part_uid:
    log_statements:
      - set(log.attributes["log.record.uid"], Concat([log.attributes["log.record.uid"], log.attributes["part"]], "-"))

connectors:
  forward: {}

exporters:
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token: ${env:CV_TOKEN:-}
    token_file: ${env:CV_TOKEN_FILE:-}
    location: ${env:CV_LOCATION}
    storage: file_storage

  # With this queue, the backend's outage causes no refusal, and so no repeats to CloudVision.
  otlp_http:
    endpoint: ${env:OTLP_ENDPOINT}
    sending_queue:
      storage: file_storage
      queue_size: 100000
    retry_on_failure:
      max_elapsed_time: 0s

service:
  extensions: [file_storage, health_check, fabric_api]
  pipelines:
    logs:
      receivers: [k8s_job, node_state]
      processors: [lifecycle]
      exporters: [cloudvision, forward]
    logs/events:
      receivers: [forward]
      processors: [transform/event]
      exporters: [otlp_http]
    logs/part_1:
      receivers: [forward]
      processors: [filter/too_big, transform/lists_to_body, transform/part_1, filter/no_such_part, transform/part_uid, transform/event]
      exporters: [otlp_http]
    logs/part_2:
      receivers: [forward]
      processors: [filter/too_big, transform/lists_to_body, transform/part_2, filter/no_such_part, transform/part_uid, transform/event]
      exporters: [otlp_http]
    logs/part_3:
      receivers: [forward]
      processors: [filter/too_big, transform/lists_to_body, transform/part_3, filter/no_such_part, transform/part_uid, transform/event]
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
