type: cloudvision
display_name: CloudVision Exporter
description: Makes Arista CloudVision match the newest record of each job and node.

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [logs]

tests:
  config:
    endpoint: https://127.0.0.1:1
    location: test
    dry_run: true

attributes:
  exporter:
    description: The id of the exporter.
    type: string
  reason:
    description: Why a job was left out.
    type: string
    enum: [no_fabric_nic, unresolved_nics, no_nodes]
  record_reason:
    name_override: reason
    description: Why a record did not enter the outbox.
    type: string
    enum: [invalid, outbox_full, stale]
  result:
    description: What became of a call.
    type: string
    enum: [delivered, refused, setup_error, retry, dry_run]
  value_reason:
    name_override: reason
    description: Why an item of a list was left out.
    type: string
    enum: [invalid, over_limit]

telemetry:
  metrics:
    exporter_cloudvision_calls:
      enabled: true
      stability: alpha
      description: Calls to CloudVision.
      unit: "{call}"
      sum:
        value_type: int
        monotonic: true
      attributes: [exporter, result]
    exporter_cloudvision_outbox_oldest_age:
      enabled: true
      stability: alpha
      description: The longest time for which a job or node has been waiting to be delivered; 0 if none is.
      unit: s
      gauge:
        value_type: double
        async: true
      attributes: [exporter]
    exporter_cloudvision_outbox_size:
      enabled: true
      stability: alpha
      description: Jobs and nodes whose newest record is still to be delivered.
      unit: "{key}"
      gauge:
        value_type: int
        async: true
      attributes: [exporter]
    exporter_cloudvision_skipped_jobs:
      enabled: true
      stability: alpha
      description: Jobs left out because they lack the list that `allocation` asks for, each counted once.
      unit: "{job}"
      sum:
        value_type: int
        monotonic: true
      attributes: [exporter, reason]
    exporter_cloudvision_skipped_records:
      enabled: true
      stability: alpha
      description: Job and node records that did not enter the outbox.
      unit: "{record}"
      sum:
        value_type: int
        monotonic: true
      attributes: [exporter, record_reason]
    exporter_cloudvision_skipped_values:
      enabled: true
      stability: alpha
      description: MACs, addresses, interfaces and node names left out of records that were otherwise used.
      unit: "{value}"
      sum:
        value_type: int
        monotonic: true
      attributes: [exporter, value_reason]
