objects:
  - {apiVersion: serving.kserve.io/v1beta1, kind: InferenceService, spec: {predictor: {minReplicas: 2}}}
  - {apiVersion: serving.kserve.io/v1alpha1, kind: LLMInferenceService, spec: {replicas: 2}}
histories:
  never ends:
    - want: {}
    - {status: {conditions: [{type: Ready, status: "True"}]}, want: {}}
    - {status: {conditions: [{type: Ready, status: "False", reason: RevisionFailed}]}, want: {}}
  is stopped and resumed:
    - {metadata: {annotations: {serving.kserve.io/stop: "true"}}, want: {suspended: true}}
    - {metadata: {annotations: {serving.kserve.io/stop: "True"}}, want: {suspended: true}}
    - {metadata: {annotations: {serving.kserve.io/stop: "false"}}, want: {}}
    - {metadata: {annotations: {team: search}}, want: {}}
