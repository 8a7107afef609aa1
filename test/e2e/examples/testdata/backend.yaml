# An OTLP backend. The lab adds a file exporter.
receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:BACKEND_ADDRESS}
exporters:
  debug: {}
service:
  pipelines:
    logs: {receivers: [otlp], exporters: [debug]}
