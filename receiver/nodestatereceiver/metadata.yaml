type: node_state
display_name: Node State Receiver
description: Reports which NICs each Kubernetes node has, from NodeInterfaceState or SriovNetworkNodeState objects.

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs, metrics]

# No attribute of a metric is optional for the user: without one, series that mean different things would merge.
attributes:
  fabric.nic.mac:
    description: The NIC's MAC, in lower case with colons. A VF that was only ever seen inside a pod has none.
    type: string
    requirement_level: conditionally_required
  fabric.nic.name:
    description: The interface's name on the host. A VF that was only ever seen inside a pod has none.
    type: string
    requirement_level: conditionally_required
  fabric.nic.parent:
    description: The PF of a VF.
    type: string
    requirement_level: conditionally_required
  fabric.nic.pci_address:
    description: The NIC's PCI address, if known.
    type: string
    requirement_level: conditionally_required
  fabric.nic.rdma_device:
    description: The NIC's RDMA device, if known.
    type: string
    requirement_level: conditionally_required
  k8s.node.name:
    description: The node's name.
    type: string
    requirement_level: required
  reason:
    description: Why the value was left out.
    type: string
    enum: [malformed, missing_name, missing_mac, not_ethernet, zero_mac, multicast_mac, over_limit, empty_status]
  receiver:
    description: The id of the receiver.
    type: string
  resource:
    description: The Kubernetes resource that could not be read.
    type: string

metrics:
  fabric.node.nic.info:
    enabled: true
    stability: alpha
    description: A NIC of a node. Always 1.
    unit: "{nic}"
    gauge:
      value_type: int
    attributes:
      - k8s.node.name
      - fabric.nic.name
      - fabric.nic.mac
      - fabric.nic.pci_address
      - fabric.nic.parent
      - fabric.nic.rdma_device

telemetry:
  metrics:
    receiver_node_state_skipped_values:
      enabled: true
      stability: alpha
      description: Values of state objects that were left out. A value counts once for as long as it stays in its object.
      unit: "{value}"
      attributes: [receiver, reason]
      sum:
        value_type: int
        monotonic: true
    receiver_node_state_watch_errors:
      enabled: true
      stability: alpha
      description: Failed attempts to discover, list or watch a Kubernetes resource.
      unit: "{error}"
      attributes: [receiver, resource]
      sum:
        value_type: int
        monotonic: true

tests:
  # Start needs credentials for an API server; receiver_test.go covers the lifecycle.
  skip_lifecycle: true
