# Takes nodes' NICs from the SR-IOV Network Operator, in place of the agent. It fits either form of the collector.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  # Before overrides.yaml, which has the last word.
  - target: {kind: StatefulSet, name: otelcol-cloudvision}
    patch: |-
      - op: add
        path: /spec/template/spec/containers/0/args/1
        value: "--config=yaml:receivers::node_state::source: sriov_operator"
  - target: {kind: OpenTelemetryCollector, name: otelcol-cloudvision}
    patch: |-
      - {op: replace, path: /spec/config/receivers/node_state/source, value: sriov_operator}
