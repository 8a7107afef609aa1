objects:
  - {apiVersion: run.ai/v1alpha1, kind: ExternalWorkload, spec: {originalWorkloadName: train}}
histories:
  is degraded and completes:
    - want: {}
    - &running {status: {observedStatus: {phase: Running}}, want: {}}
    - {status: {observedStatus: {phase: Degraded}}, want: {}}
    - {status: {observedStatus: {phase: Completed}}, want: {outcome: completed}}
  fails:
    - *running
    - {status: {observedStatus: {phase: Failed, message: out of memory}}, want: {outcome: failed, reason: out of memory}}
  is stopped and resumed:
    - {status: {observedStatus: {phase: Stopping}}, want: {suspended: true}}
    - {status: {observedStatus: {phase: Stopped}}, want: {suspended: true}}
    - *running
  has its phase where other Run:ai workloads do:
    - {status: {phase: Stopped}, want: {suspended: true}}
    - {status: {phase: Completed}, want: {outcome: completed}}
