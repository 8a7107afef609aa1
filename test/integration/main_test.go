package integration

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/goleak"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// configure gives the valid configuration of a receiver that reads the kubeconfig's cluster.
func configure(t *testing.T, factory receiver.Factory, kubeconfig string, settings map[string]any) component.Config {
	t.Helper()
	t.Setenv("KUBECONFIG", kubeconfig)
	settings["auth_type"] = "kubeConfig"
	config := factory.CreateDefaultConfig()
	require.NoError(t, confmap.NewFromStringMap(settings).Unmarshal(config))
	require.NoError(t, confmap.Validate(config))
	return config
}

func newSettings(factory receiver.Factory, telemetry *componenttest.Telemetry) receiver.Settings {
	return receiver.Settings{ID: component.NewID(factory.Type()), TelemetrySettings: telemetry.NewTelemetrySettings()}
}

// start runs a component until the test ends.
func start(t *testing.T, c component.Component) {
	t.Helper()
	require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { assert.NoError(t, c.Shutdown(context.Background())) })
}

func observationsIn(t *testing.T, sink *consumertest.LogsSink) []record.Observation {
	t.Helper()
	var observations []record.Observation
	for _, logs := range sink.AllLogs() {
		for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			observation, err := record.ReadObservation(log)
			require.NoError(t, err)
			if observation.Watermark == nil && observation.Sightings == nil {
				observations = append(observations, observation)
			}
		}
	}
	return observations
}
