# The collector as a plain StatefulSet, and the agent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../collector/statefulset
  - ../../agent
