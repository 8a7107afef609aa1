extensions:
  file_storage:
    directory: ${env:STORAGE_DIR}
    create_directory: true
  fabric_api: {}

receivers:
  # Each test adds the endpoint, the user and the token.
  slurm_job:
    collection_interval: 500ms

processors:
  lifecycle:
    storage: file_storage

exporters:
  cloudvision:
    endpoint: ${env:CV_ENDPOINT}
    token: ${env:CV_TOKEN}
    location: ${env:CV_LOCATION}
    storage: file_storage
  job_history:
    directory: ${env:STORAGE_DIR}

service:
  extensions: [file_storage, fabric_api]
  pipelines:
    logs:
      receivers: [slurm_job]
      processors: [lifecycle]
      exporters: [cloudvision, job_history]
