objects:
  - apiVersion: leaderworkerset.x-k8s.io/v1
    kind: LeaderWorkerSet
    spec:
      replicas: 2
      leaderWorkerTemplate:
        size: 4
        workerTemplate: &pod {spec: {containers: [{name: main, image: server}]}}
workers:
  - {leaderworkerset.sigs.k8s.io/worker-index: "0"}
histories:
  never ends:
    - want: {pods: 8}
    - status:
        conditions:
          - {type: Available, status: "True", reason: AllGroupsReady, message: "", lastTransitionTime: 2026-01-05T10:01:00Z}
      want: {pods: 8}
    - status:
        conditions:
          - {type: Available, status: "False", reason: AllGroupsReady, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
          - {type: Progressing, status: "True", reason: GroupsProgressing, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
          - {type: UpdateInProgress, status: "True", reason: GroupsUpdating, message: "", lastTransitionTime: 2026-01-05T10:02:00Z}
      want: {pods: 8}
  has only defaults:
    - spec: {replicas: null, leaderWorkerTemplate: {workerTemplate: *pod}}
      want: {pods: 1}
