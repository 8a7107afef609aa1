type: postgres_storage
display_name: PostgreSQL Storage Extension
description: Elects one of a collector's replicas, and keeps its components' state in PostgreSQL.

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

tests:
  config:
    dsn: host=127.0.0.1

telemetry:
  metrics:
    extension_postgres_storage_leader:
      enabled: true
      stability: alpha
      description: 1 while this replica holds the lease and runs its components, else 0.
      unit: "{replica}"
      gauge:
        value_type: int
        async: true
    extension_postgres_storage_lease_errors:
      enabled: true
      stability: alpha
      description: Attempts to read, take or renew the lease that failed.
      unit: "{error}"
      sum:
        value_type: int
        monotonic: true
