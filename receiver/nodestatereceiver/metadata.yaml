type: node_state
display_name: Node State Receiver
description: Reports which NICs each Kubernetes node has, from NodeInterfaceState or SriovNetworkNodeState objects.

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs]

attributes:
  reason:
    description: Why the value was left out.
    type: string
    enum: [malformed, missing_name, missing_mac, not_ethernet, zero_mac, multicast_mac, over_limit, empty_status]
  resource:
    description: The Kubernetes resource that could not be read.
    type: string

telemetry:
  metrics:
    receiver_node_state_skipped_values:
      enabled: true
      stability: alpha
      description: Values of state objects that were left out. A value counts once for as long as it stays in its object.
      unit: "{value}"
      attributes: [reason]
      sum:
        value_type: int
        monotonic: true
    receiver_node_state_watch_errors:
      enabled: true
      stability: alpha
      description: Failed attempts to discover, list or watch a Kubernetes resource.
      unit: "{error}"
      attributes: [resource]
      sum:
        value_type: int
        monotonic: true

tests:
  # Start needs credentials for an API server; receiver_test.go covers the lifecycle.
  skip_lifecycle: true
