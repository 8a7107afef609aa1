objects:
  - apiVersion: run.ai/v1
    kind: RunaiJob
    spec:
      parallelism: 2
      template: {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}
histories:
  completes after a failed pod:
    - want: {pods: 2}
    - &running {status: {startTime: 2026-01-05T10:00:00Z, active: 2, failed: 1}, want: {pods: 2}}
    - status:
        completionTime: 2026-01-05T10:09:00Z
        conditions:
          - {type: Complete, status: "True", reason: Completed, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails:
    - *running
    - status:
        conditions:
          - {type: Failed, status: "True", reason: BackoffLimitExceeded, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: BackoffLimitExceeded, end: 2026-01-05T10:09:00Z}
  is suspended and resumed:
    - *running
    - {spec: {suspend: true}, want: {suspended: true}}
    - {spec: {suspend: false}, want: {pods: 2}}
