objects:
  - apiVersion: batch.volcano.sh/v1alpha1
    kind: Job
    spec:
      queue: research
      minAvailable: 3
      tasks:
        - {name: master, replicas: 1, template: &pod {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}}
        - {name: worker, replicas: 4, template: *pod}
histories:
  restarts and completes:
    - want: {pods: 5, queue: research}
    - status: {state: {phase: Pending, lastTransitionTime: 2026-01-05T10:00:00Z}}
      want: {pods: 5, queue: research}
    - &running
      status:
        state: {phase: Running, lastTransitionTime: 2026-01-05T10:01:00Z}
        # Its conditions have no type, and a phase for a status.
        conditions: [{status: Pending, lastTransitionTime: 2026-01-05T10:00:00Z}, {status: Running, lastTransitionTime: 2026-01-05T10:01:00Z}]
      want: {pods: 5, queue: research}
    - status: {state: {phase: Restarting, lastTransitionTime: 2026-01-05T10:02:00Z}}
      want: {pods: 5, queue: research}
    - status: {state: {phase: Completing, lastTransitionTime: 2026-01-05T10:08:00Z}}
      want: {outcome: completed, end: 2026-01-05T10:08:00Z, queue: research}
    - status: {state: {phase: Completed, lastTransitionTime: 2026-01-05T10:09:00Z}}
      want: {outcome: completed, end: 2026-01-05T10:09:00Z, queue: research}
  fails:
    - *running
    - status: {state: {phase: Failed, reason: PodFailed, lastTransitionTime: 2026-01-05T10:09:00Z}}
      want: {outcome: failed, reason: PodFailed, end: 2026-01-05T10:09:00Z, queue: research}
  runs out of retries:
    - status: {retryCount: 2, state: {phase: Restarting, lastTransitionTime: 2026-01-05T10:02:00Z}}
      want: {pods: 5, queue: research}
    - status: {retryCount: 3, state: {phase: Restarting, lastTransitionTime: 2026-01-05T10:08:00Z}}
      want: {outcome: failed, end: 2026-01-05T10:08:00Z, queue: research}
  has more retries than the default:
    - spec: {maxRetry: 5}
      status: {retryCount: 3, state: {phase: Restarting, lastTransitionTime: 2026-01-05T10:08:00Z}}
      want: {pods: 5, queue: research}
  is terminated:
    - *running
    - status: {state: {phase: Terminating, lastTransitionTime: 2026-01-05T10:08:00Z}}
      want: {outcome: cancelled, end: 2026-01-05T10:08:00Z, queue: research}
    - status: {state: {phase: Terminated, lastTransitionTime: 2026-01-05T10:09:00Z}}
      want: {outcome: cancelled, end: 2026-01-05T10:09:00Z, queue: research}
  is aborted and resumed:
    - *running
    - status: {state: {phase: Aborting, lastTransitionTime: 2026-01-05T10:02:00Z}}
      want: {suspended: true, end: 2026-01-05T10:02:00Z, queue: research}
    - status: {state: {phase: Aborted, lastTransitionTime: 2026-01-05T10:03:00Z}}
      want: {suspended: true, end: 2026-01-05T10:03:00Z, queue: research}
    - status: {state: {phase: Restarting, lastTransitionTime: 2026-01-05T10:05:00Z}}
      want: {pods: 5, queue: research}
