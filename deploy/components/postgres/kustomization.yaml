# Keeps the StatefulSet's state and history in PostgreSQL. The Secret "postgres" has the keys "dsn" and "name".
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - {name: otelcol-cloudvision, namespace: otelcol-cloudvision, behavior: merge, files: [postgres.yaml]}
patches:
  # Before overrides.yaml, which has the last word.
  - target: {kind: StatefulSet, name: otelcol-cloudvision}
    patch: |-
      - {op: add, path: /spec/template/spec/containers/0/args/1, value: --config=/etc/otelcol/postgres.yaml}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: POSTGRES_DSN, valueFrom: {secretKeyRef: {name: postgres, key: dsn}}}
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: POSTGRES_NAME, valueFrom: {secretKeyRef: {name: postgres, key: name}}}
