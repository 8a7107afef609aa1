objects:
  - apiVersion: grove.io/v1alpha1
    kind: PodCliqueSet
    spec: &spec
      replicas: 1
      template:
        cliques: &cliques
          - {name: router, spec: {roleName: router, replicas: 2, podSpec: &pod {containers: [{name: main, image: server}]}}}
          - {name: leader, spec: {roleName: leader, podSpec: *pod}}
          - {name: worker, spec: {roleName: worker, replicas: 3, podSpec: *pod}}
  - {apiVersion: grove.io/v1alpha1, kind: PodGangSet, spec: *spec}
histories:
  is scaled:
    - want: {pods: 6}
    - spec: {template: {cliques: *cliques, podCliqueScalingGroups: [{name: decode, cliqueNames: [leader, worker]}]}}
      want: {pods: 6}
    - spec: {template: {cliques: *cliques, podCliqueScalingGroups: [{name: decode, cliqueNames: [leader, worker], replicas: 3}]}}
      want: {pods: 14}
    - {spec: {replicas: 2}, want: {pods: 28}}
    - {spec: {template: null}, want: {}}
