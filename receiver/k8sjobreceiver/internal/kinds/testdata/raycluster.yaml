objects:
  - apiVersion: ray.io/v1
    kind: RayCluster
    spec:
      headGroupSpec: {template: &pod {spec: {restartPolicy: Never, containers: [{name: main, image: trainer}]}}}
      workerGroupSpecs:
        - {groupName: gpu, replicas: 2, numOfHosts: 4, template: *pod}
        - {groupName: idle, replicas: 5, suspend: true, template: *pod}
helpers:
  - {ray.io/node-type: redis-cleanup}
workers:
  - {ray.io/node-type: head}
  - {ray.io/node-type: worker}
histories:
  never ends:
    - want: {pods: 9}
    - {status: {state: ready}, want: {pods: 9}}
    - status:
        state: failed
        conditions:
          - {type: ReplicaFailure, status: "True", reason: FailedCreateWorkerPod, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {pods: 9}
  is scaled within its bounds:
    - spec: {workerGroupSpecs: [{groupName: gpu, replicas: 1, minReplicas: 2, maxReplicas: 4, template: *pod}]}
      want: {pods: 3}
    - spec: {workerGroupSpecs: [{groupName: gpu, replicas: 9, minReplicas: 2, maxReplicas: 4, template: *pod}]}
      want: {pods: 5}
    - {spec: {workerGroupSpecs: null}, want: {pods: 1}}
  is suspended and resumed:
    - {spec: {suspend: true}, want: {suspended: true}}
    - spec: {suspend: false}
      status:
        conditions:
          - {type: RayClusterSuspending, status: "True", reason: RayClusterSuspending, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {suspended: true}
    - status:
        conditions:
          - {type: RayClusterSuspended, status: "True", reason: RayClusterSuspended, message: "", lastTransitionTime: 2026-01-05T10:03:00Z}
      want: {suspended: true}
    - status:
        conditions:
          - {type: RayClusterSuspended, status: "False", reason: RayClusterSuspended, message: "", lastTransitionTime: 2026-01-05T10:05:00Z}
      want: {pods: 9, start: 2026-01-05T10:05:00Z}
