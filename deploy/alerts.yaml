# Prometheus rules for the collector's own metrics, which it serves on port 8888.
# Each description names a section of docs/troubleshooting.md.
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

      - alert: CloudVisionDeliveryStalled
        expr: otelcol_exporter_cloudvision_outbox_oldest_age > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A record has waited {{ $value | humanizeDuration }} for CloudVision.
          description: It is kept and tried again. See "Nothing reaches CloudVision".

      - alert: CloudVisionSetupError
        expr: increase(otelcol_exporter_cloudvision_calls{result="setup_error"}[3m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The token, endpoint or certificate is wrong.
          description: The collector's log says what to fix. See "Nothing reaches CloudVision".

      - alert: CloudVisionRefusedRecords
        # increase() misses what a new series, or a restarted collector, counted before its first scrape.
        expr: >-
          increase(otelcol_exporter_cloudvision_calls{result="refused"}[30m]) > 0
          or (otelcol_exporter_cloudvision_calls{result="refused"} > 0 unless otelcol_exporter_cloudvision_calls{result="refused"} offset 30m)
          or (otelcol_exporter_cloudvision_calls{result="refused"} > 0 and on (job, instance) otelcol_process_uptime < 1800)
        labels: {severity: warning}
        annotations:
          summary: CloudVision refused a record for good.
          description: The collector's log names the job or node. See "My job is not in CloudVision".

      - alert: CloudVisionPipelineRefusing
        expr: otelcol_processor_lifecycle_unsent_records > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A component after the lifecycle processor refuses records.
          description: They are kept and sent again. See "Records are refused in the pipeline".

      - alert: CloudVisionStorageFailing
        expr: increase(otelcol_processor_lifecycle_storage_errors[3m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The collector cannot save its state.
          description: Changes wait in memory, and a restart may lose them. See "Records are refused in the pipeline".

      - alert: CloudVisionJobWatchFailing
        expr: increase(otelcol_receiver_k8s_job_watch_errors[3m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The k8s_job receiver cannot read {{ $labels.resource }}.
          description: See "The API server cannot be read".

      - alert: CloudVisionNodeWatchFailing
        # The receiver can do without the right to read Nodes.
        expr: increase(otelcol_receiver_node_state_watch_errors{resource!="nodes"}[3m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The node_state receiver cannot read {{ $labels.resource }}.
          description: See "The API server cannot be read".
