objects:
  - apiVersion: kubeflow.org/v1
    kind: PyTorchJob
    spec:
      pytorchReplicaSpecs:
        Master: {template: &pod {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}}
        Worker: {replicas: 3, template: *pod}
  - apiVersion: kubeflow.org/v1
    kind: TFJob
    spec: {tfReplicaSpecs: {Chief: {template: *pod}, PS: {replicas: 1, template: *pod}, Worker: {replicas: 2, template: *pod}}}
  - apiVersion: kubeflow.org/v1
    kind: XGBoostJob
    spec: {xgbReplicaSpecs: {Master: {replicas: 1, template: *pod}, Worker: {replicas: 3, template: *pod}}}
  - apiVersion: kubeflow.org/v1
    kind: PaddleJob
    spec: {paddleReplicaSpecs: {Worker: {replicas: 4, template: *pod}}}
  - apiVersion: kubeflow.org/v1
    kind: JAXJob
    spec: {jaxReplicaSpecs: {Worker: {replicas: 4, template: *pod}}}
workers:
  - {training.kubeflow.org/job-role: master, training.kubeflow.org/replica-type: master}
histories:
  restarts and completes:
    - want: {pods: 4}
    - &running
      status:
        startTime: 2026-01-05T10:00:00Z
        conditions:
          - &created {type: Created, status: "True", reason: JobCreated, message: "", lastTransitionTime: 2026-01-05T10:00:00Z}
          - {type: Running, status: "True", reason: JobRunning, message: "", lastTransitionTime: 2026-01-05T10:01:00Z}
      want: {pods: 4, start: 2026-01-05T10:00:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        replicaStatuses: {Worker: {active: 2, failed: 1}}
        conditions:
          - *created
          - {type: Restarting, status: "True", reason: JobRestarting, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {pods: 4, start: 2026-01-05T10:00:00Z}
    - status:
        startTime: 2026-01-05T10:00:00Z
        completionTime: 2026-01-05T10:09:00Z
        conditions:
          - *created
          - &stopped {type: Running, status: "False", reason: JobRunning, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
          - {type: Succeeded, status: "True", reason: JobSucceeded, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
      want: {outcome: completed, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  fails:
    - *running
    - status:
        startTime: 2026-01-05T10:00:00Z
        completionTime: 2026-01-05T10:09:00Z
        conditions:
          - *created
          - *stopped
          - {type: Failed, status: "True", reason: JobFailed, message: "", lastTransitionTime: 2026-01-05T10:10:00Z}
      want: {outcome: failed, reason: JobFailed, start: 2026-01-05T10:00:00Z, end: 2026-01-05T10:09:00Z}
  is suspended and resumed in a queue:
    - *running
    - spec: {runPolicy: {suspend: true, schedulingPolicy: {queue: research}}}
      status:
        conditions:
          - *created
          - {type: Suspended, status: "True", reason: JobSuspended, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true, end: 2026-01-05T10:03:00Z, queue: research}
    - spec: {runPolicy: {suspend: false, schedulingPolicy: {queue: research}}}
      status:
        startTime: 2026-01-05T10:05:00Z
        conditions:
          - *created
          - {type: Suspended, status: "False", reason: JobResumed, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {pods: 4, start: 2026-01-05T10:05:00Z, queue: research}
