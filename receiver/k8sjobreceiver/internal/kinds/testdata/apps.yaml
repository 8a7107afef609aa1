objects:
  - apiVersion: apps/v1
    kind: Deployment
    spec: &spec
      selector: {matchLabels: {app: serve}}
      template: {metadata: {labels: {app: serve}}, spec: {containers: [{name: main, image: server}]}}
  - {apiVersion: apps/v1, kind: StatefulSet, spec: *spec}
histories:
  is scaled:
    - want: {pods: 1}
    - {spec: {replicas: 8}, want: {pods: 8}}
    - {spec: {replicas: 0}, want: {}}
