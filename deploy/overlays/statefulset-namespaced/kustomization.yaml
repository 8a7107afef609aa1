# The collector as a plain StatefulSet, and the agent. The collector sees only the jobs of the namespace "default".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../collector/statefulset
  - ../../agent
  - rolebindings.yaml
components:
  - ../../components/namespaced
configMapGenerator:
  - {name: otelcol-cloudvision, namespace: otelcol-cloudvision, behavior: merge, files: [overrides.yaml]}
