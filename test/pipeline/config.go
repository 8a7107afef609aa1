package pipeline

import (
	"errors"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver"
)

// The exporter's token and location, unless the settings give others.
const (
	Token    = "pipeline-token"
	Location = "west"
)

const (
	storageName    = "file_storage"
	middlewareName = "cvsim"
	slurmName      = "slurmrestd"
)

// Config holds the validated settings of the components. Any number of pipelines may use it, at once too.
type Config struct {
	k8sJob, nodeState, slurmJob, lifecycle, cloudVision component.Config
}

// ParseConfig is NewConfig for YAML.
func ParseConfig(yaml string) (*Config, error) {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	if err != nil {
		return nil, err
	}
	settings, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	return NewConfig(settings)
}

// NewConfig reads receivers::k8s_job, node_state and slurm_job, processors::lifecycle and exporters::cloudvision
// from a Collector's configuration, and ignores the rest.
//
// No setting is required: endpoint, token, location and storage have defaults here. Each auth_type and
// all middlewares are always replaced, so that no request leaves the process.
func NewConfig(settings *confmap.Conf) (*Config, error) {
	merged := confmap.NewFromStringMap(map[string]any{
		"receivers::slurm_job::endpoint": "http://slurmrestd.invalid",
		"processors::lifecycle::storage": storageName,
		"exporters::cloudvision":         map[string]any{"endpoint": "cloudvision.invalid", "token": Token, "location": Location, "storage": storageName},
	})
	inMemory := confmap.NewFromStringMap(map[string]any{
		"receivers::k8s_job::auth_type":       "kubeConfig",
		"receivers::node_state::auth_type":    "kubeConfig",
		"receivers::slurm_job::middlewares":   []any{map[string]any{"id": slurmName}},
		"exporters::cloudvision::middlewares": []any{map[string]any{"id": middlewareName}},
	})
	errs := []error{merged.Merge(settings), merged.Merge(inMemory)}
	read := func(section string, factory component.Factory) component.Config {
		key, config := section+confmap.KeyDelimiter+factory.Type().String(), factory.CreateDefaultConfig()
		if err := unmarshal(merged, key, config); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", key, err))
		}
		return config
	}
	config := &Config{
		k8sJob:      read("receivers", k8sjobreceiver.NewFactory()),
		nodeState:   read("receivers", nodestatereceiver.NewFactory()),
		slurmJob:    read("receivers", slurmjobreceiver.NewFactory()),
		lifecycle:   read("processors", lifecycleprocessor.NewFactory()),
		cloudVision: read("exporters", cloudvisionexporter.NewFactory()),
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return config, nil
}

func unmarshal(settings *confmap.Conf, key string, config component.Config) error {
	own, err := settings.Sub(key)
	if err != nil {
		return err
	}
	if err := own.Unmarshal(config); err != nil {
		return err
	}
	return confmap.Validate(config)
}
