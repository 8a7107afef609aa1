# docs/helm.md in the repository is the guide to these.

# The name of the objects, and so of the volume's claim. Empty takes it from the release's.
fullnameOverride: ""

# Labels for every object and pod.
commonLabels: {}

image:
  # Required: where `make image` pushed it.
  repository: ""
  # Empty is the chart's appVersion.
  tag: ""
  # As in sha256:1f2e…. It is used in place of the tag.
  digest: ""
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
size: large
# Merged over what size gives. GOMEMLIMIT follows a memory limit that is set here too.
resources: {}

otelOperator:
  # Makes an OpenTelemetryCollector for the OpenTelemetry Operator, in place of the chart's own workload.
  enabled: false

openshift:
  # Lets OpenShift choose both programs' user, and gives the agent SecurityContextConstraints of its own.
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
  portHealth:
    # Watches each port's link and counters, for `fabricctl diagnose`.
    enabled: true
    # Rows that add to the built-in table or replace its own: see docs/port-health.md. As in
    # [{source: net, name: statistics/rx_crc_errors, kind: corrupt_frames, per_minute: 50}].
    counters: []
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
  podLabels: {}
  podAnnotations: {}
  # If set, each replaces the chart's. LLDP needs NET_RAW in the second.
  podSecurityContext: {}
  securityContext: {}
  serviceAccount:
    annotations: {}

sriovOperator:
  # Takes the NICs from the SR-IOV Network Operator. The agent is then needed only for LLDP and the health of ports.
  enabled: false
  # Used only with `namespaces`.
  namespace: sriov-network-operator

# The switch port that is planned for each NIC: see docs/switch-ports.md. A change needs no restart.
cabling:
  # A CSV file with the columns node, nic, switch and port, as in --set-file cabling.plan=cabling.csv
  plan: ""
  # A ConfigMap of your own to use in its place, and the file's key in that. A key that ends in .gz is unpacked.
  existingConfigMap: ""
  key: cabling.csv

# The output of `ibnetdiscover -p`, which gives InfiniBand ports their switch ports: see docs/infiniband.md. A change needs no restart.
ibnetdiscover:
  # A ConfigMap of your own, and the file's key in that. A key that ends in .gz is unpacked.
  existingConfigMap: ""
  key: ports.txt.gz

# The volume for the state and the history, which outlasts the release. An upgrade alone changes none of these: see docs/helm.md.
persistence:
  # The history may take half of it, and the health of ports a sixteenth. With existingClaim, give that claim's size.
  # With postgres there is no volume, but the size still limits the history: to twice the size, and to no less than 4 GiB.
  size: 2Gi
  storageClassName: ""
  # A claim to use in place of the StatefulSet's own.
  existingClaim: ""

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

# Sends the events to a gateway, which holds the only CloudVision token. All three are needed. A sender cannot use postgres.
sender:
  # Such as https://gateway.example.net:4318.
  endpoint: ""
  # The name under which CloudVision shows this cluster.
  clusterName: ""
  # A Secret with this cluster's client certificate as tls.crt and tls.key, and the gateway's authority as ca.crt.
  tlsSecret: ""

gateway:
  # Takes the events of senders, in place of this cluster's own. There is then no agent, and cloudvision.location is not needed.
  enabled: false
  # A Secret with the gateway's certificate as tls.crt and tls.key, and the senders' authority as ca.crt.
  tlsSecret: ""
  # Sends west/gpu-1 and east/gpu-1 in place of gpu-1 twice. Turn it off if no two clusters share a node name.
  qualifyNodeNames: true
  service:
    # Senders in other clusters need LoadBalancer or NodePort.
    type: ClusterIP
    port: 4318
    annotations: {}

page:
  # Serves the web page and the questions, read-only and with no log-in, behind a Service.
  enabled: false
  # The names under which it answers, besides the Service's, the Ingress's and IP addresses.
  allowedHosts: []
  service:
    type: ClusterIP
    port: 80
    annotations: {}
  ingress:
    enabled: false
    # Required with it, such as fabric.example.net.
    host: ""
    className: ""
    # A Secret with that host's certificate.
    tlsSecret: ""
    annotations: {}

jobMap:
  # Serves the jobs' and nodes' NICs as gauges, on the Service's port job-map. It needs more memory.
  enabled: false
serviceMonitor:
  enabled: false
  # kube-prometheus-stack looks for {release: <its release's name>}.
  labels: {}
  interval: 30s
  relabelings: []
  metricRelabelings: []
prometheusRules:
  # The alerts and, with the job map, the recording rules.
  enabled: false
  labels: {}
dashboard:
  # A ConfigMap for Grafana's sidecar. It needs the job map and the recording rules.
  enabled: false
  labels: {grafana_dashboard: "1"}

# Further exporters of the events, by id, as in {otlp_grpc: {endpoint: "logs.example.net:4317"}}.
# An OTLP exporter gets a queue on the volume and retries for ever, unless its own settings say otherwise.
extraExporters: {}
# Merged last over the collector's configuration. A list replaces the whole list, and null removes a component or a setting.
config: {}
# If config, extraExporters or extraKinds is set, a pod checks the configuration before Helm changes anything.
# Turn it off if that pod would need a Secret or a volume that the same install or upgrade makes.
validateConfig: true

# Further objects of the release. One that is given as a string is a template.
extraObjects: []
serviceAccount:
  annotations: {}

extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podAnnotations: {}
podLabels: {}
# If set, each replaces the chart's. The chart's first names the user and the fsGroup 65532.
podSecurityContext: {}
securityContext: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
