# The collector alone, as a plain StatefulSet.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: otelcol-cloudvision
resources:
  - ../access
  - statefulset.yaml
configMapGenerator:
  - name: otelcol-cloudvision
    files:
      # kustomize reads no file outside this folder, so `make generate` copies this one from the top of the checkout.
      - otelcol-config.yaml
      - overrides.yaml
