package postgresstorageextension

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension"

	"github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

// NewFactory gives the factory of the postgres_storage extension.
func NewFactory() extension.Factory {
	return extension.NewFactory(metadata.Type, createDefaultConfig, create, metadata.ExtensionStability)
}

func createDefaultConfig() component.Config {
	return &Config{LeaseDuration: 10 * time.Second, Timeout: 10 * time.Second}
}

func create(_ context.Context, settings extension.Settings, given component.Config) (extension.Extension, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	config := *given.(*Config)
	config.Name = cmp.Or(config.Name, settings.ID.Name(), postgres.DefaultName)
	if err := postgres.CheckName(config.Name); err != nil {
		return nil, fmt.Errorf("set `name`, as the extension's id cannot stand in for it: %w", err)
	}
	if config.Replica == "" {
		config.Replica, err = os.Hostname()
	}
	return &postgresStorage{settings: settings, config: &config, telemetry: telemetry}, err
}
