# Two replicas of the collector on PostgreSQL, and the agent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../statefulset
components:
  - ../../components/postgres
  - ../../components/standby
