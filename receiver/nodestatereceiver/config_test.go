package nodestatereceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

func loadConfig(settings map[string]any) (*Config, error) {
	config := createDefaultConfig().(*Config)
	if err := confmap.NewFromStringMap(settings).Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func TestConfigDefaults(t *testing.T) {
	config, err := loadConfig(nil)
	require.NoError(t, err)
	want := &Config{AuthType: "serviceAccount", Source: "discovery", OTLP: defaultOTLPConfig(), InterfaceType: "all", PortHealth: true}
	want.ControllerConfig.CollectionInterval, want.ControllerConfig.InitialDelay = 30*time.Second, time.Second
	want.MetricsBuilderConfig.Metrics.FabricNodeNicInfo.Enabled = true
	want.MetricsBuilderConfig.Metrics.FabricNodePortFault.Enabled = true
	want.MetricsBuilderConfig.Metrics.FabricNodePortInfo.Enabled = true
	require.Equal(t, want, config)
}

func TestConfigAsPeopleTypeIt(t *testing.T) {
	config, err := loadConfig(map[string]any{"auth_type": "kubeconfig", "namespaces": "b, a", "source": "SRIOV_Operator", "interface_type": "VF"})
	require.NoError(t, err)
	require.Equal(t, kube.AuthKubeConfig, config.AuthType)
	require.Equal(t, []string{"a", "b"}, config.Namespaces.Names())
	require.Equal(t, sourceSRIOVOperator, config.Source)
	require.Equal(t, interfacesVF, config.InterfaceType)
}

func TestDurationsNeedAUnit(t *testing.T) {
	for _, key := range []string{"collection_interval", "initial_delay", "timeout"} {
		_, err := loadConfig(map[string]any{key: 15})
		require.ErrorContains(t, err, key+" is 15ns; give it a unit, as in 15s")
	}
}

func TestConfigErrorsNameTheKey(t *testing.T) {
	for _, key := range []string{"auth_type", "namespaces", "source", "interface_type"} {
		t.Run(key, func(t *testing.T) {
			_, err := loadConfig(map[string]any{key: "no such value"})
			require.ErrorContains(t, err, key)
			require.ErrorContains(t, err, `"no such value"`)
		})
	}
}
