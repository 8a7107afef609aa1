apiVersion: v2
name: otelcol-cloudvision
description: Tells Arista CloudVision and other backends which nodes, NICs and switch ports each Kubernetes job holds
type: application
version: 0.3.0
appVersion: 0.3.0
kubeVersion: ">=1.30.0-0"
