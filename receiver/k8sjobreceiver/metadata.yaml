display_name: Kubernetes Job Receiver
type: k8s_job
description: Reports which nodes and NICs each Kubernetes job holds.

status:
  disable_codecov_badge: true
  class: receiver
  stability:
    alpha: [logs, metrics]

tests:
  # Starting needs credentials for a cluster; receiver_test.go covers it.
  skip_lifecycle: true

# No attribute of a metric is optional for the user: without one, series that mean different things would merge.
attributes:
  fabric.job.api_group:
    description: The workload's API group. A group of pods without an owner has none.
    type: string
    requirement_level: conditionally_required
  fabric.job.host_network:
    description: Whether the pod uses the host's network and asks for GPUs or RDMA devices.
    type: bool
    requirement_level: required
  fabric.job.key:
    description: Joins a job's series. It is the workload's UID or, for a group of pods without an owner, kind/namespace/name.
    type: string
    requirement_level: required
  fabric.job.kind:
    description: The workload's kind.
    type: string
    requirement_level: required
  fabric.job.name:
    description: The job's name.
    type: string
    requirement_level: required
  fabric.job.queue:
    description: The queue that the job was submitted to, if any.
    type: string
    requirement_level: conditionally_required
  fabric.job.uid:
    description: The workload's UID. A group of pods without an owner has none.
    type: string
    requirement_level: conditionally_required
  fabric.nic.guid:
    description: The GUID of an InfiniBand NIC, if known.
    type: string
    requirement_level: conditionally_required
  fabric.nic.mac:
    description: The MAC of an Ethernet NIC, in lower case with colons, if known.
    type: string
    requirement_level: conditionally_required
  fabric.nic.master:
    description: The node's interface that a macvlan, ipvlan or VLAN is made on, if its NetworkAttachmentDefinition names one.
    type: string
    requirement_level: conditionally_required
  fabric.nic.name:
    description: The interface's name inside the pod, if known. In fabric.job.port.info, this attribute names the host's port instead.
    type: string
    requirement_level: conditionally_required
  fabric.nic.parent:
    description: The PF of a VF, if the node's inventory has it.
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
  fabric.pod.state:
    description: The pods' phase.
    type: string
    enum: [pending, running, succeeded, failed]
    requirement_level: required
  fabric.port.inferred:
    description: Whether the job is given the port only because it is on the port's node, as on the host network.
    type: bool
    requirement_level: required
  fabric.switch.name:
    description: The switch that the port is cabled to, if known.
    type: string
    requirement_level: conditionally_required
  fabric.switch.port:
    description: The port of that switch.
    type: string
    requirement_level: conditionally_required
  job_skip_reason:
    name_override: reason
    description: Why the job was left out.
    type: string
    enum: [daemon_pod, forbidden_kind, ignored, missing_owner, unknown_owner_kind]
  k8s.namespace.name:
    description: The job's namespace.
    type: string
    requirement_level: required
  k8s.node.name:
    description: The pod's node.
    type: string
    requirement_level: required
  k8s.pod.name:
    description: The pod's name.
    type: string
    requirement_level: required
  k8s.pod.uid:
    description: The pod's UID.
    type: string
    requirement_level: required
  port_name:
    name_override: fabric.nic.name
    description: The port's name on the host. In fabric.job.nic.info, this attribute names the interface inside the pod instead.
    type: string
    requirement_level: required
  receiver:
    description: The id of the receiver.
    type: string
  resource:
    description: The Kubernetes resource, with its API group.
    type: string
  value_skip_reason:
    name_override: reason
    description: Why the value was left out.
    type: string
    enum: [invalid_mac, malformed_annotation, not_ethernet, over_limit, unusable_field]

metrics:
  fabric.job.info:
    enabled: true
    stability: alpha
    description: A job that has not ended, or still has a pod that has not. Always 1. Each chosen label adds an attribute, fabric.job.label.KEY.
    unit: "{job}"
    gauge:
      value_type: int
    attributes:
      - fabric.job.key
      - fabric.job.name
      - fabric.job.kind
      - k8s.namespace.name
      - fabric.job.api_group
      - fabric.job.uid
      - fabric.job.queue
  fabric.job.nic.info:
    enabled: true
    stability: alpha
    description: A NIC that a job holds now. Always 1.
    unit: "{nic}"
    gauge:
      value_type: int
    attributes:
      - fabric.job.key
      - fabric.job.name
      - fabric.job.kind
      - k8s.namespace.name
      - k8s.pod.name
      - k8s.node.name
      - fabric.nic.mac
      - fabric.nic.guid
      - fabric.nic.name
      - fabric.nic.pci_address
      - fabric.nic.rdma_device
      - fabric.nic.master
      - fabric.nic.parent
  fabric.job.pod.info:
    enabled: true
    stability: alpha
    description: A pod, and so a node, that a job holds now. Always 1.
    unit: "{pod}"
    gauge:
      value_type: int
    attributes:
      - fabric.job.key
      - fabric.job.name
      - fabric.job.kind
      - k8s.namespace.name
      - k8s.pod.name
      - k8s.pod.uid
      - k8s.node.name
      - fabric.job.host_network
  fabric.job.pods:
    enabled: true
    stability: alpha
    description: The number of a job's pods in each phase.
    unit: "{pod}"
    gauge:
      value_type: int
    attributes:
      - fabric.job.key
      - fabric.job.name
      - fabric.job.kind
      - k8s.namespace.name
      - fabric.pod.state
  fabric.job.port.info:
    enabled: true
    stability: alpha
    description: A physical port that a job uses now. Always 1. It needs a node_state receiver in a metrics pipeline of the same collector.
    unit: "{port}"
    gauge:
      value_type: int
    attributes:
      - fabric.job.key
      - fabric.job.name
      - fabric.job.kind
      - k8s.namespace.name
      - k8s.node.name
      - port_name
      - fabric.port.inferred
      - fabric.switch.name
      - fabric.switch.port

telemetry:
  metrics:
    receiver_k8s_job_skipped_jobs:
      enabled: true
      stability: alpha
      description: Jobs that were left out.
      unit: "{job}"
      attributes: [receiver, job_skip_reason]
      sum:
        value_type: int
        monotonic: true
    receiver_k8s_job_skipped_values:
      enabled: true
      stability: alpha
      description: Values of pods, claims and workloads that were left out.
      unit: "{value}"
      attributes: [receiver, value_skip_reason]
      sum:
        value_type: int
        monotonic: true
    receiver_k8s_job_watch_errors:
      enabled: true
      stability: alpha
      description: Attempts to list or watch that failed.
      unit: "{error}"
      attributes: [receiver, resource]
      sum:
        value_type: int
        monotonic: true
