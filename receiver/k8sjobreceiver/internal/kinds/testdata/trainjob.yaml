objects:
  - apiVersion: trainer.kubeflow.org/v1alpha1
    kind: TrainJob
    spec: {runtimeRef: {name: torch-distributed}, trainer: {numNodes: 4}}
helpers:
  - {jobset.sigs.k8s.io/replicatedjob-name: launcher}
  - {jobset.sigs.k8s.io/replicatedjob-name: dataset-initializer}
  - {jobset.sigs.k8s.io/replicatedjob-name: model-initializer}
workers:
  - {jobset.sigs.k8s.io/replicatedjob-name: node, batch.kubernetes.io/job-name: train-node-0}
histories:
  completes after a failed Job:
    - want: {}
    - status: {jobsStatus: [{name: node, active: 0, failed: 1}]}
      want: {}
    - status:
        conditions:
          - {type: Complete, status: "True", reason: AllJobsCompleted, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails:
    - want: {}
    - status:
        conditions:
          - {type: Failed, status: "True", reason: FailedJobs, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: FailedJobs, end: 2026-01-05T10:09:00Z}
  is suspended and resumed:
    - spec: {suspend: true}
      status:
        conditions:
          - {type: Suspended, status: "True", reason: Suspended, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, end: 2026-01-05T10:03:00Z}
    - spec: {suspend: false}
      status:
        conditions:
          - {type: Suspended, status: "False", reason: Resumed, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {start: 2026-01-05T10:05:00Z}
  has a start time that only a resume moves:
    - metadata: {creationTimestamp: 2026-01-05T10:00:00Z}
      want: {start: 2026-01-05T10:00:00Z}
    - spec: {suspend: true}
      status:
        conditions:
          - {type: Suspended, status: "True", reason: Suspended, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:03:00Z}
    - spec: {suspend: false}
      want: {start: 2026-01-05T10:00:00Z}
    - status:
        conditions:
          - {type: Suspended, status: "False", reason: Resumed, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
          - {type: Failed, status: "True", reason: FailedJobs, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: FailedJobs, start: 2026-01-05T10:05:00Z, end: 2026-01-05T10:09:00Z}
