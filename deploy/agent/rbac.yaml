# Rendered from the chart by deploy/generate. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: interface-discovery
  namespace: "interface-discovery"
  labels:
    app.kubernetes.io/name: interface-discovery
---
# The Node's UID goes into the object's owner reference.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: interface-discovery
  labels:
    app.kubernetes.io/name: interface-discovery
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: interface-discovery
  labels:
    app.kubernetes.io/name: interface-discovery
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: interface-discovery}
subjects:
  - {kind: ServiceAccount, name: interface-discovery, namespace: "interface-discovery"}
---
# The admission policy narrows the writes to the object of the agent's own node.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: interface-discovery
  namespace: "interface-discovery"
  labels:
    app.kubernetes.io/name: interface-discovery
rules:
  - apiGroups: [cloudvision.arista.io]
    resources: [nodeinterfacestates]
    verbs: [get, create, update]
  - apiGroups: [cloudvision.arista.io]
    resources: [nodeinterfacestates/status]
    verbs: [update]
  - apiGroups: [fabricjobs.github.io]
    resources: [nodeporthealths]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: interface-discovery
  namespace: "interface-discovery"
  labels:
    app.kubernetes.io/name: interface-discovery
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: interface-discovery}
subjects:
  - {kind: ServiceAccount, name: interface-discovery, namespace: "interface-discovery"}
