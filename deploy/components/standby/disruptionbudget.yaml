# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: otelcol-cloudvision
  namespace: "otelcol-cloudvision"
  labels:
    app.kubernetes.io/name: otelcol-cloudvision
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: otelcol-cloudvision
