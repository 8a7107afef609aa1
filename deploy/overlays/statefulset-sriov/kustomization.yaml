# The collector as a plain StatefulSet, in a cluster that has the SR-IOV Network Operator.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../collector/statefulset
components:
  - ../../components/sriov
