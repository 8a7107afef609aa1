# A collector for nodes without Kubernetes. The test adds its ports.
extensions:
  file_storage: {directory: "${env:STORAGE_DIR}", create_directory: true}
  bearertokenauth: {filename: "${env:AGENT_TOKEN_FILE}"}
  fabric_api: {}

receivers:
  node_state:
    source: otlp
    otlp:
      endpoint: ${env:AGENT_ADDRESS}
      tls: {cert_file: "${env:TLS_DIR}/tls.crt", key_file: "${env:TLS_DIR}/tls.key"}
      auth: {authenticator: bearertokenauth}
      storage: file_storage
    cabling_file: ${env:CABLING_FILE}

processors:
  lifecycle: {storage: file_storage}

exporters:
  cloudvision: {endpoint: "${env:CV_ENDPOINT}", token: "${env:CV_TOKEN}", location: "${env:CV_LOCATION}", storage: file_storage}
  job_history: {directory: "${env:STORAGE_DIR}"}

service:
  extensions: [file_storage, bearertokenauth, fabric_api]
  pipelines:
    logs: {receivers: [node_state], processors: [lifecycle], exporters: [cloudvision, job_history]}
