type: node_state
display_name: Node State Receiver
description: Reports which NICs each node has, from NodeInterfaceState or SriovNetworkNodeState objects, or from the reports that agents send.

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs, metrics]

# No attribute of a metric is optional for the user: without one, series that mean different things would merge.
attributes:
  fabric.cable.differs:
    description: Whether the port hears another switch or port than the plan.
    type: bool
    requirement_level: required
  fabric.cable.planned:
    description: The switch and port in the Node's cabling annotation or in `cabling_file`, with a colon between them.
    type: string
    requirement_level: conditionally_required
  fabric.cable.source:
    description: Where the switch and port come from.
    type: string
    enum: [lldp, ibnetdiscover, annotation, file, none]
    requirement_level: required
  fabric.cable.stale:
    description: Whether they are the last that the port heard, and are no longer heard.
    type: bool
    requirement_level: required
  fabric.fault.class:
    description: Who is to blame for an episode, which is `fault`, `loss` or `congestion`.
    type: string
    requirement_level: required
  fabric.fault.kind:
    description: What happens in an episode, such as `link_down`.
    type: string
    requirement_level: required
  fabric.lldp.problem:
    description: Why the port hears no switch, which is `silent` or `ambiguous`.
    type: string
    requirement_level: conditionally_required
  fabric.nic.bond:
    description: The bond that the port is a member of.
    type: string
    requirement_level: conditionally_required
  fabric.nic.guid:
    description: The GUID of an InfiniBand NIC. A VF may have none.
    type: string
    requirement_level: conditionally_required
  fabric.nic.mac:
    description: The MAC of an Ethernet NIC, in lower case with colons. A VF that was only ever seen inside a pod has none.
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
  fabric.port.index:
    description: The port's place among its node's, by name and from 0.
    type: string
    requirement_level: required
  fabric.port.link_layer:
    description: The port's link layer, which is `ethernet` or `infiniband`.
    type: string
    requirement_level: required
  fabric.port.management:
    description: Whether the port is taken to be for management, and so is inferred for no job.
    type: bool
    requirement_level: required
  fabric.switch.chassis_id:
    description: The switch's chassis id from LLDP, or its GUID.
    type: string
    requirement_level: conditionally_required
  fabric.switch.management_address:
    description: The switch's management address, from LLDP.
    type: string
    requirement_level: conditionally_required
  fabric.switch.name:
    description: The switch that the port is cabled to.
    type: string
    requirement_level: conditionally_required
  fabric.switch.port:
    description: The port of that switch.
    type: string
    requirement_level: conditionally_required
  k8s.node.name:
    description: The node's name.
    type: string
    requirement_level: required
  reason:
    description: Why the value was left out.
    type: string
    enum: [malformed, missing_name, missing_mac, not_ethernet, zero_mac, multicast_mac, over_limit, empty_status, bad_cabling]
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
      - fabric.nic.guid
      - fabric.nic.pci_address
      - fabric.nic.parent
      - fabric.nic.rdma_device
  fabric.node.port.fault:
    enabled: true
    stability: alpha
    description: An open episode on a physical port. Always 1.
    unit: "{episode}"
    gauge:
      value_type: int
    attributes:
      - k8s.node.name
      - fabric.nic.name
      - fabric.switch.name
      - fabric.switch.port
      - fabric.fault.class
      - fabric.fault.kind
      - fabric.port.management
  fabric.node.port.info:
    enabled: true
    stability: alpha
    description: A physical port of a node, with the switch port that it is cabled to. Always 1.
    unit: "{port}"
    gauge:
      value_type: int
    attributes:
      - k8s.node.name
      - fabric.nic.name
      - fabric.nic.mac
      - fabric.nic.guid
      - fabric.nic.pci_address
      - fabric.nic.rdma_device
      - fabric.nic.bond
      - fabric.port.index
      - fabric.port.link_layer
      - fabric.port.management
      - fabric.switch.name
      - fabric.switch.port
      - fabric.switch.chassis_id
      - fabric.switch.management_address
      - fabric.cable.source
      - fabric.cable.stale
      - fabric.cable.differs
      - fabric.cable.planned
      - fabric.lldp.problem

telemetry:
  metrics:
    receiver_node_state_skipped_values:
      enabled: true
      stability: alpha
      description: Values of state objects and cabling annotations that were left out. A value counts once for as long as it stays in its object.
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
