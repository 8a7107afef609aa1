# The collector under the OpenTelemetry Operator, and the agent. The collector sees only the jobs of the namespace "default".
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../collector/operator
  - ../../agent
  - rolebindings.yaml
components:
  - ../../components/namespaced
patches:
  - path: overrides.yaml
