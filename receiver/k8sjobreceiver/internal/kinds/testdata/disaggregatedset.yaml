objects:
  - apiVersion: disaggregatedset.x-k8s.io/v1
    kind: DisaggregatedSet
    spec:
      roles:
        - {name: prefill, spec: {replicas: 2, leaderWorkerTemplate: &group {size: 2, workerTemplate: {}}}}
        - {name: decode, spec: {replicas: 1, leaderWorkerTemplate: *group}}
histories:
  never ends:
    - want: {}
    - status:
        conditions:
          - {type: Available, status: "True", reason: AllRolesReady, message: "", lastTransitionTime: 2026-01-05T10:01:00Z}
      want: {}
