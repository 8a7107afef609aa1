# Prometheus rules for the collector's own metrics, which it serves on port 8888.
# docs/troubleshooting.md goes on from each description.
groups:
  - name: otelcol-cloudvision
    rules:
      # One collector satisfies this rule. If a Prometheus scrapes several, repeat it for each with a
      # label matcher. For a gateway, which has no lifecycle processor, use the outbox's size.
      - alert: CloudVisionCollectorAbsent
        expr: absent(otelcol_processor_lifecycle_unsent_records)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No collector is reporting.
          description: Jobs that come and go now are lost. See "The collector does not start".

      # A cluster with no jobs is only idle. One with no nodes either is not being seen.
      - alert: CloudVisionReportingNothing
        expr: sum without (type) (otelcol_processor_lifecycle_observed_objects) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The collector runs, and reports no job and no node.
          description: Its source or namespaces are probably wrong. Run `fabricctl check`.

      - alert: CloudVisionReportingNoJobs
        expr: otelcol_processor_lifecycle_observed_objects{type="job"} == 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The collector has seen no job for 6 hours.
          description: Unless the cluster is idle, its namespaces are wrong. Run `fabricctl check`.

      - alert: CloudVisionDeliveryStalled
        expr: otelcol_exporter_cloudvision_outbox_oldest_age > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A record has waited {{ $value | humanizeDuration }} for CloudVision.
          description: It is kept and tried again. Run `fabricctl check`.

      - alert: CloudVisionSetupError
        expr: increase(otelcol_exporter_cloudvision_calls{result="setup_error"}[3m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The token, endpoint or certificate is wrong.
          description: Run `fabricctl check`.

      - alert: CloudVisionRefusedRecords
        # increase() misses what a new series, or a restarted collector, counted before its first scrape.
        expr: >-
          increase(otelcol_exporter_cloudvision_calls{result="refused"}[30m]) > 0
          or (otelcol_exporter_cloudvision_calls{result="refused"} > 0 unless otelcol_exporter_cloudvision_calls{result="refused"} offset 30m)
          or (otelcol_exporter_cloudvision_calls{result="refused"} > 0 and on (job, instance) otelcol_process_uptime < 1800)
        labels: {severity: warning}
        annotations:
          summary: CloudVision refused a record for good.
          description: Run `fabricctl check` for the job or node, and `fabricctl explain` for the reply.

      - alert: CloudVisionPipelineRefusing
        expr: otelcol_processor_lifecycle_unsent_records > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A component after the lifecycle processor refuses records.
          description: They are kept and sent again. Run `fabricctl check`.

      - alert: CloudVisionStorageFailing
        expr: increase(otelcol_processor_lifecycle_storage_errors[3m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The collector cannot save its state.
          description: Changes wait in memory, and a restart may lose them. Run `fabricctl check`.

      # A standby has this counter too, and is of no use while it rises.
      - alert: CloudVisionDatabaseFailing
        expr: increase(otelcol_extension_postgres_storage_lease_errors[3m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A replica cannot use PostgreSQL.
          description: It sends nothing meanwhile. Run `fabricctl check` on it.

      - alert: CloudVisionJobWatchFailing
        expr: increase(otelcol_receiver_k8s_job_watch_errors[3m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The k8s_job receiver cannot read {{ $labels.resource }}.
          description: Run `fabricctl check`.

      - alert: CloudVisionNodeWatchFailing
        # The receiver can do without the right to read Nodes.
        expr: increase(otelcol_receiver_node_state_watch_errors{resource!="nodes"}[3m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The node_state receiver cannot read {{ $labels.resource }}.
          description: Run `fabricctl check`.
