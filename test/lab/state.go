package lab

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// StateFile is the name of a component's file in the collector's storage.
type StateFile string

// The files of the shipped configuration.
const (
	ProcessorState StateFile = "processor_lifecycle_"
	ExporterState  StateFile = "exporter_cloudvision_"
)

// StatePath gives the full path of a state file.
func (c *Collector) StatePath(file StateFile) string {
	return filepath.Join(c.StorageDir(), string(file))
}

// OpenState opens and locks a state file as its component does. The collector must be stopped. Close the client afterwards.
func (c *Collector) OpenState(ctx context.Context, file StateFile) (storage.Client, error) {
	factory := filestorage.NewFactory()
	config := factory.CreateDefaultConfig().(*filestorage.Config)
	config.Directory = c.StorageDir()
	settings := extension.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: componenttest.NewNopTelemetrySettings()}
	files, err := factory.Create(ctx, settings, config)
	if err != nil {
		return nil, err
	}
	if file == ExporterState {
		return files.(storage.Extension).GetClient(ctx, component.KindExporter, component.MustNewID("cloudvision"), "")
	}
	return files.(storage.Extension).GetClient(ctx, component.KindProcessor, component.MustNewID("lifecycle"), "")
}

// ReadState gives all keys and values of a state file. The collector must be stopped.
func (c *Collector) ReadState(ctx context.Context, file StateFile) (map[string]string, error) {
	client, err := c.OpenState(ctx, file)
	if err != nil {
		return nil, err
	}
	values := map[string]string{}
	err = client.(storage.Walker).Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		values[key] = string(value)
		return nil, nil
	})
	return values, errors.Join(err, client.Close(ctx))
}
