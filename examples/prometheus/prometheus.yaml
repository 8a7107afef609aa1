# Scrape jobs for rules.yaml. Change the names to those of your pods.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yaml]

scrape_configs:
  - job_name: fabric-jobs
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_name]
        regex: otelcol-cloudvision-.*
        action: keep
      - source_labels: [__meta_kubernetes_pod_ip]
        target_label: __address__
        replacement: $1:8889

  # The collector's own metrics, for deploy/alerts.yaml.
  - job_name: otelcol-cloudvision
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_name]
        regex: otelcol-cloudvision-.*
        action: keep
      - source_labels: [__meta_kubernetes_pod_ip]
        target_label: __address__
        replacement: $1:8888

  # The rules need the `instance` label of these exporters to be the node's name.
  - job_name: node-counters
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_name]
        regex: .*(node-exporter|dcgm-exporter).*
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
      # Tells the exporters of one node apart.
      - source_labels: [__meta_kubernetes_pod_container_name]
        target_label: job

  # sriov-network-metrics-exporter from its own manifest, whose pods declare no port.
  - job_name: sriov-exporter
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_name]
        regex: sriov-metrics-exporter
        action: keep
      - source_labels: [__meta_kubernetes_pod_ip]
        target_label: __address__
        replacement: $1:9808
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance

  # The same as the SR-IOV Network Operator runs it, behind kube-rbac-proxy. Prometheus's account needs `get` on the
  # non-resource URL /metrics.
  - job_name: sriov-operator-exporter
    scheme: https
    authorization:
      credentials_file: /var/run/secrets/kubernetes.io/serviceaccount/token
    # Each cluster issues the proxy's certificate in its own way. With its authority at hand, set ca_file and
    # `server_name: sriov-network-metrics-exporter-service.<namespace>.svc` in place of this.
    tls_config:
      insecure_skip_verify: true
    kubernetes_sd_configs:
      - role: pod
        # Every target gets the token, so name only the operator's namespace.
        namespaces:
          names: [sriov-network-operator]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_name, __meta_kubernetes_pod_container_port_name]
        regex: sriov-network-metrics-exporter-.*;https-metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
