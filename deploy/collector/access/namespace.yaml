apiVersion: v1
kind: Namespace
metadata:
  name: otelcol-cloudvision
  labels:
    pod-security.kubernetes.io/enforce: restricted
