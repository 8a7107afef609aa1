objects:
  - {apiVersion: apps.nvidia.com/v1alpha1, kind: NIMService, spec: {replicas: 2}}
histories:
  never ends:
    - {status: {state: Pending}, want: {}}
    - {status: {state: Ready}, want: {}}
    - {status: {state: Failed}, want: {}}
    - {status: {state: NotReady}, want: {}}
