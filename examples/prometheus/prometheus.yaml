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
        regex: .*(node-exporter|sriov-(network-)?metrics-exporter|dcgm-exporter).*
        action: keep
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
      # Tells the exporters of one node apart.
      - source_labels: [__meta_kubernetes_pod_container_name]
        target_label: job
