receivers:
  k8s_job:
    namespaces: [default]
  node_state:
    namespaces: [interface-discovery]
