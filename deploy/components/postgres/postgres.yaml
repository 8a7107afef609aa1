# Merged over otelcol-config.yaml: see docs/standby.md.
extensions:
  postgres_storage:
    dsn: ${env:POSTGRES_DSN}
    name: ${env:POSTGRES_NAME}
processors:
  lifecycle:
    storage: postgres_storage
exporters:
  cloudvision:
    storage: postgres_storage
  # A new history begins as a copy of the one in `directory`, if there is one.
  job_history:
    dsn: ${env:POSTGRES_DSN}
    # The same history takes more room there, and would otherwise be cut short by its import.
    max_size_mib: 4096
    max_health_size_mib: 512
service:
  extensions: [postgres_storage, health_check, fabric_api]
