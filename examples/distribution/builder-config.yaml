# The smallest ocb manifest that runs otelcol-config.yaml. To use the components in a distribution
# that you already have, add the entries with an `import` line, file_storage and the replaces.
# job_history and fabric_api may be left out, here and in the configuration. For a standby, add extension/postgresstorageextension.
# docs/examples.md says how Go finds the module and what to put in place of v0.3.0.
# The other entries may be of any one Collector release from v0.160.0 to v0.165.0.
dist:
  name: my-otelcol
  output_path: ./my-otelcol

receivers:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver

processors:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor

exporters:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter

extensions:
  - gomod: github.com/fabricjobs/otelcol-cloudvision v0.3.0
    import: github.com/fabricjobs/otelcol-cloudvision/extension/fabricapiextension
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0

# Go leaves a Collector module that only these components use at the oldest release. This keeps them all at yours.
replaces:
  - go.opentelemetry.io/collector/processor/processorhelper => go.opentelemetry.io/collector/processor/processorhelper v0.165.0
  - go.opentelemetry.io/collector/receiver/receiverhelper => go.opentelemetry.io/collector/receiver/receiverhelper v0.165.0
  - go.opentelemetry.io/collector/scraper => go.opentelemetry.io/collector/scraper v0.165.0
  - go.opentelemetry.io/collector/scraper/scraperhelper => go.opentelemetry.io/collector/scraper/scraperhelper v0.165.0
