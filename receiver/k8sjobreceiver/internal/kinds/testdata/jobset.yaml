objects:
  - apiVersion: jobset.x-k8s.io/v1alpha2
    kind: JobSet
    spec:
      replicatedJobs:
        - name: driver
          template: {spec: {template: &pod {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}}}
        - name: workers
          replicas: 2
          template: {spec: {parallelism: 4, completions: 3, template: *pod}}
        - name: readers
          template: {spec: {parallelism: 2, template: *pod}}
histories:
  restarts and completes:
    - &new
      want: {pods: 9}
    - status:
        restarts: 0
        conditions:
          - {type: StartupPolicyCompleted, status: "True", reason: InOrderStartupPolicyCompleted, message: "", lastTransitionTime: 2026-01-05T10:01:00Z}
        replicatedJobsStatus: [{name: workers, active: 1, ready: 1, failed: 1, succeeded: 0, suspended: 0}]
      want: {pods: 9}
    - status:
        restarts: 1
        conditions:
          - {type: RestartingJobSet, status: "True", reason: RestartJobSetFailurePolicyAction, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {pods: 9}
    - status:
        restarts: 1
        terminalState: Completed
        conditions:
          - {type: Completed, status: "True", reason: AllJobsCompleted, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z}
  fails, in a release without terminalState:
    - *new
    - status:
        restarts: 3
        conditions:
          - {type: Failed, status: "True", reason: ReachedMaxRestarts, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: ReachedMaxRestarts, end: 2026-01-05T10:09:00Z}
  is suspended and resumed:
    - *new
    - spec: {suspend: true}
      status:
        restarts: 0
        conditions:
          - {type: Suspended, status: "True", reason: SuspendedJobs, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, end: 2026-01-05T10:03:00Z}
    - spec: {suspend: false}
      status:
        restarts: 0
        conditions:
          - {type: Suspended, status: "False", reason: ResumeJobs, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {pods: 9, start: 2026-01-05T10:05:00Z}
  has a start time that only a resume moves:
    - metadata: {creationTimestamp: 2026-01-05T10:00:00Z}
      want: {pods: 9, start: 2026-01-05T10:00:00Z}
    - spec: {suspend: true}
      status:
        restarts: 0
        conditions:
          - {type: Suspended, status: "True", reason: SuspendedJobs, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:03:00Z}
    - spec: {suspend: false}
      want: {pods: 9, start: 2026-01-05T10:00:00Z}
    - status:
        restarts: 0
        conditions:
          - {type: Suspended, status: "False", reason: ResumeJobs, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
          - {type: Failed, status: "True", reason: FailedJobs, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: FailedJobs, start: 2026-01-05T10:05:00Z, end: 2026-01-05T10:09:00Z}
