# Rendered from the chart by deploy/generate. Do not edit.
# All agents share one account, so RBAC cannot tell them apart. A pod's token names its node, and this does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: interface-discovery-own-node
  labels:
    app.kubernetes.io/name: interface-discovery
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [cloudvision.arista.io]
        apiVersions: ["*"]
        resources: [nodeinterfacestates, nodeinterfacestates/status]
        operations: [CREATE, UPDATE]
      - apiGroups: [fabricjobs.github.io]
        apiVersions: ["*"]
        resources: [nodeporthealths]
        operations: [CREATE, UPDATE]
  matchConditions:
    # kustomize cannot rewrite an expression, so this one holds in any namespace and under any prefix or suffix.
    - name: is-the-agent
      expression: request.userInfo.username.matches('^system:serviceaccount:[^:]+:.*interface-discovery')
  validations:
    - expression: >-
        object.metadata.name in request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
      message: interface-discovery may write only the object of the node that its pod runs on
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: interface-discovery-own-node
  labels:
    app.kubernetes.io/name: interface-discovery
spec:
  policyName: interface-discovery-own-node
  validationActions: [Deny]
