# The collector alone, for the OpenTelemetry Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelcol-cloudvision
resources:
  - ../access
  - collector.yaml
configurations:
  - fields.yaml
