# The step between the overlays statefulset and standby: one replica that copies its volume into PostgreSQL.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../statefulset
components:
  - ../../components/postgres
  - ../../components/import
