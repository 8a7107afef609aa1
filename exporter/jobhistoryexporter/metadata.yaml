type: job_history
display_name: Job History Exporter
description: Keeps who held which NIC, node and switch port from when to when.

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [logs]

tests:
  # The generated test cannot be given a temporary directory. The package's own tests start and stop the exporter.
  skip_lifecycle: true

attributes:
  exporter:
    description: The id of the exporter.
    type: string
  result:
    description: What became of a record.
    type: string
    enum: [recorded, invalid, lost]

telemetry:
  metrics:
    exporter_job_history_records:
      enabled: true
      stability: alpha
      description: Records of jobs, holdings, nodes and coverage.
      unit: "{record}"
      sum:
        value_type: int
        monotonic: true
      attributes: [exporter, result]
    exporter_job_history_size:
      enabled: true
      stability: alpha
      description: What the history takes of `max_size_mib`.
      unit: By
      gauge:
        value_type: int
      attributes: [exporter]
