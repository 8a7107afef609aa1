# The collector's namespace, its account, and what that may read.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelcol-cloudvision
resources:
  - namespace.yaml
  - rbac.yaml
