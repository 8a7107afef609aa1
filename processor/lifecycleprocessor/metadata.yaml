display_name: Lifecycle Processor
type: lifecycle

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [logs]

attributes:
  event:
    description: The record's event name.
    type: string
  processor:
    description: The id of the processor.
    type: string
  reason:
    description: Why the value was left out.
    type: string
    enum: [over_limit, refused_holdings, replaced_record, unreadable_observation]
  state:
    description: Where the job stands.
    type: string
    enum: [finished, running, waiting]
  type:
    description: What is counted.
    type: string
    enum: [job, node]

telemetry:
  metrics:
    processor_lifecycle_jobs:
      enabled: true
      stability: alpha
      description: Jobs that the processor remembers.
      unit: "{job}"
      attributes: [processor, state]
      gauge:
        value_type: int
        async: true
    processor_lifecycle_observed_objects:
      enabled: true
      stability: alpha
      description: Jobs that exist and nodes that have an inventory, of those that a receiver has passed on since the start.
      unit: "{object}"
      attributes: [processor, type]
      gauge:
        value_type: int
        async: true
    processor_lifecycle_records:
      enabled: true
      stability: alpha
      description: Events that the processor has made.
      unit: "{record}"
      attributes: [processor, event]
      sum:
        value_type: int
        monotonic: true
    processor_lifecycle_skipped_values:
      enabled: true
      stability: alpha
      description: Values that were left out.
      unit: "{value}"
      attributes: [processor, reason]
      sum:
        value_type: int
        monotonic: true
    processor_lifecycle_storage_errors:
      enabled: true
      stability: alpha
      description: Writes to the storage extension that failed.
      unit: "{error}"
      attributes: [processor]
      sum:
        value_type: int
        monotonic: true
    processor_lifecycle_unsent_records:
      enabled: true
      stability: alpha
      description: Events that the next component has not accepted yet.
      unit: "{record}"
      attributes: [processor]
      gauge:
        value_type: int
        async: true
