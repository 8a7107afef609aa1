# The ocb manifest of this distribution. `make generate` turns it into cmd/otelcol-cloudvision.
# cmd/go.mod pins what is compiled; a test keeps the versions here equal to it.
dist:
  module: github.com/fabricjobs/otelcol-cloudvision/cmd/otelcol-cloudvision
  name: otelcol-cloudvision
  description: OpenTelemetry Collector that reports Kubernetes jobs and node NICs to Arista CloudVision
  version: 0.3.0
  output_path: ./cmd/otelcol-cloudvision

receivers:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver
    path: .
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver
    path: .
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver
    path: .
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor
    path: .
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

exporters:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter
    path: .
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter
    path: .
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0

connectors:
  - gomod: go.opentelemetry.io/collector/connector/forwardconnector v0.165.0

extensions:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/extension/fabricapiextension
    path: .
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension
    path: .
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/bearertokenauthextension v0.165.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0
