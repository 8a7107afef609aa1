# The collector's own metrics and its alerts, for the Prometheus Operator. It fits every overlay.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelcol-cloudvision
resources:
  - podmonitor.yaml
  - prometheusrule.yaml
