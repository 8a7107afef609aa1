# Turns the StatefulSet into a Deployment of two replicas with no volume. It needs the component postgres, and comes last.
# Unlike a StatefulSet, a Deployment replaces a pod whose node has died, so there is soon a standby again.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - disruptionbudget.yaml
patches:
  - target: {kind: StatefulSet, name: otelcol-cloudvision}
    options: {allowKindChange: true}
    patch: |-
      - {op: replace, path: /kind, value: Deployment}
      - {op: remove, path: /spec/serviceName}
      - {op: remove, path: /spec/podManagementPolicy}
      - {op: remove, path: /spec/volumeClaimTemplates}
      - {op: test, path: /spec/template/spec/containers/0/volumeMounts/2/name, value: state}
      - {op: remove, path: /spec/template/spec/containers/0/volumeMounts/2}
      - {op: replace, path: /spec/replicas, value: 2}
      # A third pod would need a third node.
      - {op: add, path: /spec/strategy, value: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}
      - op: add
        path: /spec/template/spec/affinity
        value:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              - topologyKey: kubernetes.io/hostname
                labelSelector: {matchLabels: {app.kubernetes.io/name: otelcol-cloudvision}}
