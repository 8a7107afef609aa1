# Reports a cluster's jobs and node NICs to Arista CloudVision. It needs three variables:
#
#   CV_ENDPOINT  your CloudVision, such as www.arista.io
#   CV_TOKEN     a service account's token; or CV_TOKEN_FILE, a file that holds it
#   CV_LOCATION  the name under which CloudVision shows this cluster
#
# STORAGE_DIR and LISTEN_HOST are optional. Each component's README lists all of its settings;
# the ones shown here have their defaults, unless a comment says otherwise.
#
# The chart's default configuration is the same as this one, and a test keeps it so. For the
# Operator's sake, keep ports literal, and write a component without settings as `name: {}`.

extensions:
  # Remembers what was reported and what is still to be sent, so that a restart neither loses nor
  # repeats anything. Give it a persistent volume, and one collector only.
  file_storage:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    # Neither is on by default. Without fsync, state survives a crash but not a power loss.
    create_directory: true
    fsync: true

  # For probes. It says that the pipeline is up, so a CloudVision outage restarts nothing.
  health_check:
    endpoint: ${env:LISTEN_HOST:-0.0.0.0}:13133

  # Answers fabricctl, and serves the web page. Reach it with `kubectl exec` or `kubectl port-forward`.
  fabric_api:
    endpoint: localhost:8900

receivers:
  # Which nodes and NICs each job holds.
  k8s_job:
    # Outside a pod use kubeConfig, which honours KUBECONFIG.
    auth_type: serviceAccount
    # Empty means all. A list needs only Roles in those namespaces.
    namespaces: []
    # direct_owner gives the job ids that cloudvision-job-kubernetes gives.
    group_by: top_owner
    # Also report the Deployments, bare pods and other pods of no known kind that use the fabric.
    other_workloads: true

  # Which NICs each node has.
  node_state:
    auth_type: serviceAccount
    # discovery reads NodeInterfaceState objects, and sriov_operator SriovNetworkNodeState objects.
    source: discovery
    # Or only pf, or only vf.
    interface_type: all
    # Reads the agents' reports on their ports, for `fabricctl diagnose`.
    port_health: true

processors:
  # Turns snapshots into events: a job's start, update and finish, and a node's change or removal.
  lifecycle:
    # A job whose pods are all up starts at once. Any other start, and an update, waits until the
    # job's nodes and NICs have held still for this long,
    stability_delay: 10s
    # but not longer than this, however they keep changing.
    max_wait: 60s
    # How long pending pods may hold a start back.
    pending_timeout: 10m
    # How long a job may hold nothing, as after a preemption, before its run ends.
    idle_timeout: 5m
    # Not set by default.
    storage: file_storage

exporters:
  # Keeps the newest record of each job and node until CloudVision has it.
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    # Exactly one of these two. The file is read again when it changes.
    token: ${env:CV_TOKEN:-}
    token_file: ${env:CV_TOKEN_FILE:-}
    location: ${env:CV_LOCATION}
    # auto sends MACs, but node names for jobs on the host network. Or always interface, or always node.
    allocation: auto
    # Not set by default.
    storage: file_storage
    # The server's certificate is verified. For an on-premises CloudVision, name its authority:
    # tls:
    #   ca_file: /etc/cloudvision/ca.crt

  # Keeps who held which NIC and switch port, and when, for fabricctl and the web page.
  job_history:
    # No default.
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    retention: 720h
    # When it is full, the oldest history makes room. Leave as much again on the volume for the rest.
    max_size_mib: 1024
    # The health of ports has room of its own, so that a storm of faults evicts no job.
    max_health_size_mib: 128

service:
  extensions: [file_storage, health_check, fabric_api]
  pipelines:
    # List further exporters here to send the same events elsewhere. Read docs/guarantees.md before you add a processor.
    logs:
      receivers: [k8s_job, node_state]
      processors: [lifecycle]
      exporters: [cloudvision, job_history]
  telemetry:
    # The collector's own metrics, for Prometheus, at /metrics.
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-0.0.0.0}
                port: 8888
                # These keep the names as the components document them.
                without_scope_info: true
                without_type_suffix: true
                without_units: true
