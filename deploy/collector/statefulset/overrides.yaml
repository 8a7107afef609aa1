# Merged over otelcol-config.yaml. An overlay replaces this file with its own settings: see docs/deploy.md.
{}
