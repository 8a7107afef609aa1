objects:
  - apiVersion: kubeflow.org/v2beta1
    kind: MPIJob
    spec: &spec
      mpiReplicaSpecs:
        Launcher: {template: &pod {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}}
        Worker: {replicas: 3, template: *pod}
  - {apiVersion: kubeflow.org/v1, kind: MPIJob, spec: *spec}
helpers:
  - {training.kubeflow.org/job-role: launcher}
  - {training.kubeflow.org/job-role: master, training.kubeflow.org/replica-type: launcher}
workers:
  - {training.kubeflow.org/job-role: worker}
  - {training.kubeflow.org/replica-type: worker}
histories:
  completes after an eviction:
    - want: {pods: 4}
    - &running
      status:
        startTime: 2026-01-05T10:00:00Z
        conditions:
          - {type: Running, status: "True", reason: MPIJobRunning, message: "", lastTransitionTime: 2026-01-05T10:01:00Z}
      want: {pods: 4, start: 2026-01-05T10:00:00Z}
    - &eviction
      status:
        startTime: 2026-01-05T10:00:00Z
        conditions:
          - &evicted {type: Failed, status: "True", reason: MPIJobEvicted, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {early: failed, reason: MPIJobEvicted, pods: 4, start: 2026-01-05T10:00:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        conditions:
          - *evicted
          - {type: Running, status: "True", reason: MPIJobRunning, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {pods: 4, start: 2026-01-05T10:00:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        completionTime: 2026-01-05T10:09:00Z
        conditions:
          - *evicted
          - {type: Succeeded, status: "True", reason: MPIJobSucceeded, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
      want: {outcome: completed, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  fails after an eviction:
    - *running
    - *eviction
    - status: {startTime: 2026-01-05T10:00:00Z, completionTime: 2026-01-05T10:09:00Z, conditions: [*evicted]}
      want: {outcome: failed, reason: MPIJobEvicted, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  fails:
    - *running
    - status:
        startTime: 2026-01-05T10:00:00Z
        completionTime: 2026-01-05T10:09:00Z
        conditions:
          - {type: Failed, status: "True", reason: BackoffLimitExceeded, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
      want: {outcome: failed, reason: BackoffLimitExceeded, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  is suspended after an eviction, and resumed in a queue:
    - *eviction
    - spec: {runPolicy: {suspend: true, schedulingPolicy: {queue: research}}}
      status:
        conditions:
          - *evicted
          - {type: Suspended, status: "True", reason: MPIJobSuspended, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {early: failed, reason: MPIJobEvicted, suspended: true, end: 2026-01-05T10:03:00Z, queue: research}
    - spec: {runPolicy: {suspend: false, schedulingPolicy: {queue: research}}}
      status:
        startTime: 2026-01-05T10:05:00Z
        conditions:
          - {type: Suspended, status: "False", reason: MPIJobResumed, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {pods: 4, start: 2026-01-05T10:05:00Z, queue: research}
  has no workers unless it gives their number:
    - spec: {mpiReplicaSpecs: {Launcher: {template: *pod}, Worker: {template: *pod}}}
      want: {pods: 1}
    - spec: {mpiReplicaSpecs: {Launcher: {template: *pod}}}
      want: {pods: 1}
