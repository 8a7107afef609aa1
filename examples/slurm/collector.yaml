# A whole Slurm site, with no Kubernetes: jobs from slurmrestd, and NICs from the agent on each node. See docs/slurm.md.
#
#   SLURM_ENDPOINT  slurmrestd, such as http://slurm.example.com:6820 or unix:/run/slurmrestd.sock
#   SLURM_USER      the user whom slurm-token is for
#   CV_ENDPOINT     your CloudVision, such as www.arista.io
#   CV_LOCATION     the name under which CloudVision shows this cluster. Arista's hooks use Slurm's ClusterName
#
# CONFIG_DIR has the files slurm-token, cloudvision-token, agent-token, tls.crt and tls.key.
# CONFIG_DIR, STORAGE_DIR and LISTEN_HOST are optional.

extensions:
  file_storage:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    create_directory: true
    fsync: true
  bearertokenauth/agents:
    filename: ${env:CONFIG_DIR:-/etc/otelcol-cloudvision}/agent-token
  fabric_api:
    endpoint: localhost:8900

receivers:
  slurm_job:
    endpoint: ${env:SLURM_ENDPOINT}
    user: ${env:SLURM_USER}
    token_file: ${env:CONFIG_DIR:-/etc/otelcol-cloudvision}/slurm-token

  node_state:
    source: otlp
    otlp:
      endpoint: ${env:LISTEN_HOST:-0.0.0.0}:8902
      tls:
        cert_file: ${env:CONFIG_DIR:-/etc/otelcol-cloudvision}/tls.crt
        key_file: ${env:CONFIG_DIR:-/etc/otelcol-cloudvision}/tls.key
      auth:
        authenticator: bearertokenauth/agents
      storage: file_storage

processors:
  lifecycle:
    storage: file_storage
    # As long as the history's, so that a job id which Slurm uses again never joins an old run there.
    retention: 720h

exporters:
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token_file: ${env:CONFIG_DIR:-/etc/otelcol-cloudvision}/cloudvision-token
    location: ${env:CV_LOCATION}
    storage: file_storage
  job_history:
    directory: ${env:STORAGE_DIR:-/var/lib/otelcol}
    retention: 720h

service:
  extensions: [file_storage, bearertokenauth/agents, fabric_api]
  pipelines:
    logs:
      receivers: [slurm_job, node_state]
      processors: [lifecycle]
      exporters: [cloudvision, job_history]
