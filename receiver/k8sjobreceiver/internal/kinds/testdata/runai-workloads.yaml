objects:
  - {apiVersion: run.ai/v2alpha1, kind: TrainingWorkload, spec: &spec {image: {value: trainer}}}
  - {apiVersion: run.ai/v2alpha1, kind: InteractiveWorkload, spec: *spec}
  - {apiVersion: run.ai/v2alpha1, kind: DistributedWorkload, spec: *spec}
  - {apiVersion: run.ai/v2alpha1, kind: InferenceWorkload, spec: *spec}
  - {apiVersion: run.ai/v1alpha1, kind: DistributedInferenceWorkload, spec: *spec}
histories:
  is degraded and completes:
    - want: {}
    - {status: {phase: Creating}, want: {}}
    - {status: {phase: Pending}, want: {}}
    - {status: {phase: Initializing}, want: {}}
    - &running {status: {phase: Running}, want: {}}
    - {status: {phase: Degraded}, want: {}}
    - {status: {phase: Completed}, want: {outcome: completed}}
  fails:
    - *running
    - {status: {phase: Failed}, want: {outcome: failed}}
  is deleted:
    - *running
    - {status: {phase: Deleting}, want: {}}
  is stopped and resumed:
    - *running
    - {spec: {active: {value: false}}, want: {suspended: true}}
    - {status: {phase: Stopped}, want: {suspended: true}}
    - {spec: {active: {value: true}}, want: {suspended: true}}
    - *running
