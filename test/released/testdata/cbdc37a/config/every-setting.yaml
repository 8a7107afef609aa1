# Every setting of the four components, away from its default where it has one. Of the Collector's own
# HTTP client settings, it has those that the exporter's README names or its validation checks.

extensions:
  file_storage/state:
    directory: ${env:STORAGE_DIR}
  bearertokenauth:
    token: a-token

receivers:
  k8s_job:
    auth_type: kubeConfig
    namespaces: [research, production]
    group_by: direct_owner
    kinds:
      - group: example.com
        kind: Experiment
        enabled: true
        link: false
        part_of: [AppWrapper.workload.codeflare.dev]
        helper_pods: [example.com/role=launcher]
        outcome: "'Done' in conditions ? 'completed' : ''"
        reason: status.?reason.orValue('')
        suspended: spec.?paused.orValue(false)
        start_time: status.?startTime.orValue('')
        end_time: status.?endTime.orValue('')
        expected_pods: spec.?workers.orValue(1)
        queue: spec.?queue.orValue('')
      - {group: example.com, kind: Trial, link: true, part_of: [Experiment.example.com]}
      - {group: argoproj.io, kind: Workflow, enabled: false}
      - {group: batch, kind: Job, reason: ''}
    labels: [team, example.com/project]
    honor_annotations: false
    networks:
      include: [fabric/rail-*]
      exclude: [fabric/rail-storage]
      dra_drivers: [nic.example.com]
    accelerators: [example.com/*]
    nic_details: true
    pod_events: true
    collection_interval: 15s
    initial_delay: 2s
    timeout: 5s
    metrics:
      fabric.job.info: {enabled: true}
      fabric.job.nic.info: {enabled: true}
      fabric.job.pod.info: {enabled: true}
      fabric.job.pods: {enabled: false}
  k8s_job/one_string:
    auth_type: serviceAccount
    namespaces: research, production
    group_by: top_owner

  node_state:
    auth_type: kubeConfig
    namespaces: [sriov-network-operator]
    source: sriov_operator
    interface_type: vf
    collection_interval: 15s
    initial_delay: 2s
    timeout: 5s
    metrics:
      fabric.node.nic.info: {enabled: false}
  node_state/pf:
    source: discovery
    interface_type: pf

processors:
  lifecycle:
    stability_delay: 5s
    max_wait: 30s
    pending_timeout: 0s
    image_pull_timeout: 5m
    node_grace_period: 1h
    retention: 24h
    refresh_interval: 10m
    storage: file_storage/state

exporters:
  cloudvision:
    endpoint: https://cloudvision.invalid
    token: a-token
    location: west
    allocation: interface
    storage: file_storage/state
    max_concurrent_requests: 8
    max_outbox_keys: 5000
    retention: 24h
    include_ipv6: true
    qualify_node_names: true
    timeout: 10s
    proxy_url: http://proxy.invalid:3128
    headers:
      X-Tenant: research
    tls:
      ca_file: ${env:TLS_DIR}/ca.crt
      min_version: "1.3"
      reload_interval: 1h
    http2_read_idle_timeout: 30s
    http2_ping_timeout: 10s
    keepalive:
      idle_conn_timeout: 1m
  cloudvision/token_file:
    endpoint: cloudvision.invalid
    token_file: ${env:CV_TOKEN_FILE}
    allocation: node
  cloudvision/auth:
    endpoint: cloudvision.invalid
    auth: {authenticator: bearertokenauth}
    allocation: auto
  cloudvision/dry_run:
    endpoint: cloudvision.invalid
    dry_run: true
  debug: {}

service:
  extensions: [file_storage/state, bearertokenauth]
  pipelines:
    logs:
      receivers: [k8s_job, k8s_job/one_string, node_state, node_state/pf]
      processors: [lifecycle]
      exporters: [cloudvision, cloudvision/token_file, cloudvision/auth, cloudvision/dry_run]
    metrics:
      receivers: [k8s_job, node_state]
      exporters: [debug]
