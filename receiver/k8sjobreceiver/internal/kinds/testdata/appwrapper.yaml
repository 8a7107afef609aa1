objects:
  - apiVersion: workload.codeflare.dev/v1beta2
    kind: AppWrapper
    spec:
      components:
        - template: {apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: train}}
        - template: {apiVersion: v1, kind: Service, metadata: {name: train}}
histories:
  is reset and completes:
    - want: {}
    - {status: {phase: Suspended}, want: {suspended: true}}
    - status:
        phase: Resuming
        componentStatus: &components
          - apiVersion: kubeflow.org/v1
            kind: PyTorchJob
            name: train
            podSets:
              - {path: template.spec.pytorchReplicaSpecs.Master.template}
              - {path: template.spec.pytorchReplicaSpecs.Worker.template, replicas: 3}
          - {apiVersion: v1, kind: Service, name: train, podSets: []}
      want: {pods: 4}
    - &running {status: {phase: Running, componentStatus: *components}, want: {pods: 4}}
    - status:
        phase: Resetting
        componentStatus: *components
        conditions:
          - &unhealthy {type: Unhealthy, status: "True", reason: FoundFailedPods, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {early: failed, pods: 4}
    - {status: {phase: Resuming, componentStatus: *components, conditions: [*unhealthy]}, want: {pods: 4}}
    - {status: {phase: Succeeded, componentStatus: *components}, want: {outcome: completed}}
  fails:
    - *running
    - {status: {phase: Failed, componentStatus: *components}, want: {outcome: failed}}
  is deleted:
    - *running
    - {status: {phase: Terminating, componentStatus: *components}, want: {pods: 4}}
  is deleted after it failed:
    - status:
        phase: Terminating
        conditions:
          - {type: Unhealthy, status: "True", reason: FailedComponent, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {early: failed}
  is deleted after it succeeded:
    - status:
        phase: Terminating
        conditions:
          - {type: ResourcesDeployed, status: "True", reason: Succeeded, message: "", lastTransitionTime: 2026-01-05T10:00:00Z}
      want: {early: completed}
  is moved off a bad node, and keeps its start time:
    - status:
        phase: Resetting
        conditions:
          - {type: QuotaReserved, status: "True", reason: Resuming, message: "", lastTransitionTime: 2026-01-05T10:00:00Z}
          - {type: Unhealthy, status: "True", reason: AutopilotNoExecute, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {start: 2026-01-05T10:00:00Z}
  is suspended and resumed:
    - *running
    - {spec: {suspend: true}, want: {suspended: true}}
    - {spec: {suspend: false}, status: {phase: Suspending}, want: {suspended: true}}
    - {status: {phase: Suspended}, want: {suspended: true}}
    - *running
