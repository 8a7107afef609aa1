objects:
  - {apiVersion: nvidia.com/v1alpha1, kind: DynamoGraphDeployment, spec: {services: {Frontend: {replicas: 1}}}}
  - {apiVersion: nvidia.com/v1alpha1, kind: DynamoComponentDeployment, spec: {replicas: 2}}
histories:
  never ends:
    - want: {}
    - {status: {state: pending}, want: {}}
    - {status: {state: successful}, want: {}}
    - {status: {state: failed}, want: {}}
