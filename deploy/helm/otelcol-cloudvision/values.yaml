# docs/helm.md in the repository is the guide to these.

# The name of the objects, and so of the volume's claim. Empty takes it from the release's.
fullnameOverride: ""

image:
  # Required: where `make image` pushed it.
  repository: ""
  # Empty is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
# As in [{name: registry}]. They must be in the agent's namespace too.
imagePullSecrets: []

# With no endpoint, nothing is sent: the history, fabricctl and the page work alone.
cloudvision:
  # Such as www.arista.io.
  endpoint: ""
  # The name under which CloudVision shows this cluster.
  location: ""
  # A Secret in the release's namespace, with a service account's token under tokenKey.
  existingSecret: ""
  tokenKey: token
  # The PEM certificate of a private authority, as from --set-file cloudvision.ca=ca.crt.
  ca: ""
  # Logs each call in place of making it. It needs no Secret.
  dryRun: false

# The memory limit: small 256Mi, medium 512Mi, large 1Gi or xlarge 2Gi. GOMEMLIMIT is five eighths of it.
size: medium
# Merged over what size gives. GOMEMLIMIT follows a memory limit that is set here too, in whole Mi or Gi.
resources: {}

otelOperator:
  # Makes an OpenTelemetryCollector for the OpenTelemetry Operator, in place of the chart's own workload.
  enabled: false

# The namespaces whose jobs are reported. Empty is all; with a list, the collector gets a Role in each, and no ClusterRole.
namespaces: []
# Entries of k8s_job's `kinds`, each with the `resource` that the collector must be allowed to read, as in
# [{group: example.com, kind: Trainer, resource: trainers, outcome: "status.?outcome.orValue('')"}].
extraKinds: []

agent:
  # A DaemonSet on the host network, which lists each node's NICs.
  enabled: true
  # Gives it NET_RAW, to learn the switch ports from LLDP.
  lldp: true
  # Empty is the release's. The host network needs the Pod Security level privileged there.
  namespace: ""
  # Makes that other namespace, at that level.
  createNamespace: false
  resources: {}
  nodeSelector: {}
  affinity: {}
  # GPU nodes are usually tainted.
  tolerations: [{operator: Exists}]
  priorityClassName: ""

sriovOperator:
  # Takes the NICs from the SR-IOV Network Operator. The agent is then needed only for LLDP.
  enabled: false
  # Used only with `namespaces`.
  namespace: sriov-network-operator

# The volume for the state and the history, which outlasts the release. The history may take half. Neither value can be changed by an upgrade.
persistence:
  size: 2Gi
  storageClassName: ""

# 2 needs postgres. The pods are then on different nodes, and one is a standby.
replicas: 1
postgres:
  # A Secret with a DSN under dsnKey. The state and the history are then in PostgreSQL, and there is no volume.
  existingSecret: ""
  dsnKey: dsn
  # Required with it. Collectors of one name in one database are replicas of each other, and a new name starts with no state.
  name: ""
  # For one upgrade with one replica: keeps the volume, and copies it into the database.
  importVolume: false

jobMap:
  # Serves the jobs' and nodes' NICs as gauges, on the Service's port job-map. It needs more memory.
  enabled: false
serviceMonitor:
  enabled: false
  # kube-prometheus-stack looks for {release: <its release's name>}.
  labels: {}
  interval: 30s
prometheusRules:
  # The alerts and, with the job map, the recording rules.
  enabled: false
  labels: {}
dashboard:
  # A ConfigMap for Grafana's sidecar. It needs the job map and the recording rules.
  enabled: false
  labels: {grafana_dashboard: "1"}

# Further exporters of the events, by id, as in {otlp_grpc: {endpoint: "logs.example.net:4317"}}.
extraExporters: {}
# Merged last over the collector's configuration. A list replaces the whole list.
config: {}

extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
# If set, it replaces the chart's, which names the user 65532.
podSecurityContext: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
