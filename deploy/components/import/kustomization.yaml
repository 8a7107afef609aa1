# Has the StatefulSet copy the state on its volume into PostgreSQL, once. It comes right after the component postgres.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: StatefulSet, name: otelcol-cloudvision}
    patch: |-
      - {op: test, path: /spec/template/spec/containers/0/args/1, value: --config=/etc/otelcol/postgres.yaml}
      - op: add
        path: /spec/template/spec/containers/0/args/2
        value: >-
          --config=yaml:{extensions::postgres_storage::import_from: file_storage,
          service::extensions: [file_storage, postgres_storage, health_check, fabric_api]}
