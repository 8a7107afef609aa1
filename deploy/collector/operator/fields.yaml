# Tells kustomize where an OpenTelemetryCollector names its image and its account.
images:
  - {kind: OpenTelemetryCollector, path: spec/image}
nameReference:
  - kind: ServiceAccount
    fieldSpecs:
      - {kind: OpenTelemetryCollector, path: spec/serviceAccount}
