# interface-discovery on every node, with its CRD. Each object names its own namespace, because
# kustomize would give one to the admission policy too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - namespace.yaml
  - rbac.yaml
  - policy.yaml
  - daemonset.yaml
