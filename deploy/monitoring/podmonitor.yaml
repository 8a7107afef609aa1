apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: otelcol-cloudvision
spec:
  selector:
    matchExpressions:
      # The second is what the OpenTelemetry Operator calls its pods.
      - {key: app.kubernetes.io/name, operator: In, values: [otelcol-cloudvision, otelcol-cloudvision-collector]}
  podMetricsEndpoints:
    - port: metrics
