package fabricapiextension

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/extension"

	"github.com/fabricjobs/otelcol-cloudvision/extension/fabricapiextension/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// NewFactory gives the factory of the fabric_api extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func createDefaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = fabricapi.DefaultEndpoint
	return &Config{ServerConfig: server}
}

func create(_ context.Context, settings extension.Settings, config component.Config) (extension.Extension, error) {
	return &server{registry: newRegistry(), settings: settings, config: config.(*Config)}, nil
}
