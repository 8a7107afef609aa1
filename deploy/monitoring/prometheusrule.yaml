# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: otelcol-cloudvision
  namespace: "otelcol-cloudvision"
  labels:
    app.kubernetes.io/name: otelcol-cloudvision
spec:
  groups:
    - name: otelcol-cloudvision
      rules:
      - alert: CloudVisionCollectorAbsent
        annotations:
          description: Jobs that come and go now are lost. See "The collector does not
            start".
          summary: No collector is reporting.
        expr: absent(otelcol_processor_lifecycle_unsent_records)
        for: 5m
        labels:
          severity: critical
      - alert: CloudVisionReportingNothing
        annotations:
          description: Its source or namespaces are probably wrong. Run `fabricctl check`.
          summary: The collector runs, and reports no job and no node.
        expr: sum without (type) (otelcol_processor_lifecycle_observed_objects) == 0
        for: 10m
        labels:
          severity: critical
      - alert: CloudVisionReportingNoJobs
        annotations:
          description: Unless the cluster is idle, its namespaces are wrong. Run `fabricctl
            check`.
          summary: The collector has seen no job for 6 hours.
        expr: otelcol_processor_lifecycle_observed_objects{type="job"} == 0
        for: 6h
        labels:
          severity: warning
      - alert: CloudVisionDeliveryStalled
        annotations:
          description: It is kept and tried again. Run `fabricctl check`.
          summary: A record has waited {{ $value | humanizeDuration }} for CloudVision.
        expr: otelcol_exporter_cloudvision_outbox_oldest_age > 600
        for: 5m
        labels:
          severity: warning
      - alert: CloudVisionSetupError
        annotations:
          description: Run `fabricctl check`.
          summary: The token, endpoint or certificate is wrong.
        expr: increase(otelcol_exporter_cloudvision_calls{result="setup_error"}[3m]) >
          0
        for: 5m
        labels:
          severity: critical
      - alert: CloudVisionRefusedRecords
        annotations:
          description: Run `fabricctl check` for the job or node, and `fabricctl explain`
            for the reply.
          summary: CloudVision refused a record for good.
        expr: increase(otelcol_exporter_cloudvision_calls{result="refused"}[30m]) > 0
          or (otelcol_exporter_cloudvision_calls{result="refused"} > 0 unless otelcol_exporter_cloudvision_calls{result="refused"}
          offset 30m) or (otelcol_exporter_cloudvision_calls{result="refused"} > 0 and
          on (job, instance) otelcol_process_uptime < 1800)
        labels:
          severity: warning
      - alert: CloudVisionPipelineRefusing
        annotations:
          description: They are kept and sent again. Run `fabricctl check`.
          summary: A component after the lifecycle processor refuses records.
        expr: otelcol_processor_lifecycle_unsent_records > 0
        for: 10m
        labels:
          severity: warning
      - alert: CloudVisionStorageFailing
        annotations:
          description: Changes wait in memory, and a restart may lose them. Run `fabricctl
            check`.
          summary: The collector cannot save its state.
        expr: increase(otelcol_processor_lifecycle_storage_errors[3m]) > 0
        for: 5m
        labels:
          severity: critical
      - alert: CloudVisionDatabaseFailing
        annotations:
          description: It sends nothing meanwhile. Run `fabricctl check` on it.
          summary: A replica cannot use PostgreSQL.
        expr: increase(otelcol_extension_postgres_storage_lease_errors[3m]) > 0
        for: 5m
        labels:
          severity: critical
      - alert: CloudVisionJobWatchFailing
        annotations:
          description: Run `fabricctl check`.
          summary: The k8s_job receiver cannot read {{ $labels.resource }}.
        expr: increase(otelcol_receiver_k8s_job_watch_errors[3m]) > 0
        for: 10m
        labels:
          severity: warning
      - alert: CloudVisionNodeWatchFailing
        annotations:
          description: Run `fabricctl check`.
          summary: The node_state receiver cannot read {{ $labels.resource }}.
        expr: increase(otelcol_receiver_node_state_watch_errors{resource!="nodes"}[3m])
          > 0
        for: 10m
        labels:
          severity: warning
