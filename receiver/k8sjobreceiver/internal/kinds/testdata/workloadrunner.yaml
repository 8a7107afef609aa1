objects:
  - {apiVersion: run.ai/v1alpha1, kind: WorkloadRunner, spec: {template: {apiVersion: batch/v1, kind: Job}}}
histories:
  restarts and completes:
    - want: {}
    - &running {status: {phase: Running, resourcePhase: Running}, want: {}}
    - {status: {phase: Restarting}, want: {}}
    - {status: {phase: Completed, resourcePhase: Completed}, want: {outcome: completed}}
  fails:
    - *running
    - {status: {phase: Failed, resourcePhase: Failed}, want: {outcome: failed}}
  cannot read what it wraps:
    - *running
    - {status: {phase: Failed, resourcePhase: Unknown}, want: {}}
  wraps a service that is unwell:
    - spec: {template: {apiVersion: apps.nvidia.com/v1alpha1, kind: NIMService}}
      status: {phase: Failed, resourcePhase: Failed}
      want: {}
  is suspended and resumed:
    - *running
    - {status: {phase: Suspending}, want: {suspended: true}}
    - {status: {phase: Suspended}, want: {suspended: true}}
    - {status: {phase: Resuming}, want: {}}
    - {status: {phase: Stopped}, want: {suspended: true}}
