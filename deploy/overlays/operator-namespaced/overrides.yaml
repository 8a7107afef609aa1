apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: otelcol-cloudvision, namespace: otelcol-cloudvision}
spec:
  config:
    receivers:
      k8s_job:
        namespaces: [default]
      node_state:
        namespaces: [interface-discovery]
