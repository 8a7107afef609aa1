display_name: Kubernetes Job Receiver
type: k8s_job

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs]

tests:
  # Starting needs credentials for a cluster; receiver_test.go covers it.
  skip_lifecycle: true

attributes:
  job_skip_reason:
    name_override: reason
    description: Why the job was left out.
    type: string
    enum: [forbidden_kind, ignored, missing_owner, unknown_owner_kind]
  resource:
    description: The Kubernetes resource, with its API group.
    type: string
  value_skip_reason:
    name_override: reason
    description: Why the value was left out.
    type: string
    enum: [invalid_mac, malformed_annotation, non_ethernet_mac, too_many_nics, too_many_pod_events, unusable_field]

telemetry:
  metrics:
    receiver_k8s_job_skipped_jobs:
      enabled: true
      stability: alpha
      description: Jobs that were left out.
      unit: "{job}"
      attributes: [job_skip_reason]
      sum:
        value_type: int
        monotonic: true
    receiver_k8s_job_skipped_values:
      enabled: true
      stability: alpha
      description: Values of pods, claims and workloads that were left out.
      unit: "{value}"
      attributes: [value_skip_reason]
      sum:
        value_type: int
        monotonic: true
    receiver_k8s_job_watch_errors:
      enabled: true
      stability: alpha
      description: Attempts to list or watch that failed.
      unit: "{error}"
      attributes: [resource]
      sum:
        value_type: int
        monotonic: true
