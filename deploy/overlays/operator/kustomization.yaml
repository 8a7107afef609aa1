# The collector under the OpenTelemetry Operator, and the agent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../collector/operator
  - ../../agent
