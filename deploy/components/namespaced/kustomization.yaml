# Takes away the collector's cluster-wide access. The overlay adds RoleBindings, and names their namespaces to the receivers.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |-
      $patch: delete
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata:
        name: otelcol-cloudvision
