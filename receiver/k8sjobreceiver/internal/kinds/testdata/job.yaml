objects:
  - apiVersion: batch/v1
    kind: Job
    spec:
      parallelism: 4
      completions: 6
      template: {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}
histories:
  completes in two waves:
    - want: {pods: 4}
    - &running
      status: {startTime: 2026-01-05T10:00:00Z, active: 4}
      want: {pods: 4, start: 2026-01-05T10:00:00Z}
    - status: {startTime: 2026-01-05T10:00:00Z, active: 2, succeeded: 4, failed: 1}
      want: {pods: 2, start: 2026-01-05T10:00:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        succeeded: 6
        failed: 1
        conditions:
          - &met {type: SuccessCriteriaMet, status: "True", reason: CompletionsReached, message: "", lastTransitionTime: 2026-01-05T10:08:00Z}
      want: {outcome: completed, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:08:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        completionTime: 2026-01-05T10:09:00Z
        succeeded: 6
        failed: 1
        conditions:
          - *met
          - {type: Complete, status: "True", reason: CompletionsReached, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
      want: {outcome: completed, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  fails, with no completionTime:
    - *running
    - status:
        startTime: 2026-01-05T10:00:00Z
        failed: 7
        conditions:
          - &target {type: FailureTarget, status: "True", reason: BackoffLimitExceeded, message: "", lastTransitionTime: 2026-01-05T10:08:00Z}
      want: {outcome: failed, reason: BackoffLimitExceeded, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:08:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        failed: 7
        conditions:
          - *target
          - {type: Failed, status: "True", reason: BackoffLimitExceeded, message: "", lastTransitionTime: 2026-01-05T10:09:00Z}
      want: {outcome: failed, reason: BackoffLimitExceeded, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  is suspended and resumed:
    - *running
    - spec: {suspend: true}
      want: {suspended: true, start: 2026-01-05T10:00:00Z}
    - status:
        conditions:
          - {type: Suspended, status: "True", reason: JobSuspended, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, end: 2026-01-05T10:03:00Z}
    # Until the controller has written the resume, this is all that shows of a suspension that was missed.
    - spec: {suspend: false}
      want: {suspended: true, end: 2026-01-05T10:03:00Z}
    - status:
        startTime: 2026-01-05T10:05:00Z
        conditions:
          - {type: Suspended, status: "False", reason: JobResumed, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {pods: 4, start: 2026-01-05T10:05:00Z}
  is a work queue:
    - spec: {completions: null}
      want: {pods: 4}
  has only defaults:
    - spec: {completions: null, parallelism: null}
      want: {pods: 1}
