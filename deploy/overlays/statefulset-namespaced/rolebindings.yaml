# One for each namespace of jobs. A RoleBinding grants a ClusterRole's rules in its own namespace only.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: otelcol-cloudvision, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: otelcol-cloudvision}
subjects: [{kind: ServiceAccount, name: otelcol-cloudvision, namespace: otelcol-cloudvision}]
---
# And one for the namespace of the node states.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: otelcol-cloudvision, namespace: interface-discovery}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: otelcol-cloudvision}
subjects: [{kind: ServiceAccount, name: otelcol-cloudvision, namespace: otelcol-cloudvision}]
