package k8sjobreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

func loadConfig(text string) (*Config, error) {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	if err != nil {
		return nil, err
	}
	settings, err := retrieved.AsConf()
	if err != nil {
		return nil, err
	}
	config := createDefaultConfig().(*Config)
	if err := settings.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func TestConfigDefaults(t *testing.T) {
	config, err := loadConfig("{}")
	require.NoError(t, err)
	assert.Equal(t, kube.AuthServiceAccount, config.AuthType)
	assert.Empty(t, config.Namespaces)
	assert.Equal(t, groupByTopOwner, config.GroupBy)
	assert.True(t, config.HonorAnnotations)
	assert.False(t, config.NICDetails)
	assert.False(t, config.PodEvents)
	assert.Equal(t, 30*time.Second, config.ControllerConfig.CollectionInterval)
}

func TestConfigAsPeopleTypeIt(t *testing.T) {
	config, err := loadConfig(`
auth_type: kubeconfig
namespaces: research, ml
group_by: Direct_Owner
labels: team
kinds: [{group: ray.io, kind: RayService, enabled: false}]
networks:
  include: [fabric/rail-*]
  dra_drivers: [nics.example.com]
  rdma_resources: [example.com/hca]
accelerators: []
collection_interval: 1m
metrics:
  fabric.job.pods: {enabled: false}
`)
	require.NoError(t, err)
	assert.Equal(t, kube.AuthKubeConfig, config.AuthType)
	assert.Equal(t, []string{"ml", "research"}, config.Namespaces.Names())
	assert.Equal(t, groupByDirectOwner, config.GroupBy)
	assert.Equal(t, []string{"team"}, config.Labels)
	assert.Equal(t, new(false), config.Kinds[0].Enabled)
	assert.Equal(t, NetworksConfig{Include: []string{"fabric/rail-*"}, DRADrivers: []string{"nics.example.com"}, RDMAResources: []string{"example.com/hca"}}, config.Networks)
	assert.Empty(t, config.Accelerators, "a list replaces the default one")
	assert.Equal(t, time.Minute, config.ControllerConfig.CollectionInterval)
	assert.False(t, config.MetricsBuilderConfig.Metrics.FabricJobPods.Enabled)
	assert.True(t, config.MetricsBuilderConfig.Metrics.FabricJobInfo.Enabled)
}

func TestConfigErrorsNameTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"auth_type: password":                     `auth_type.*"password" is not one of serviceAccount, kubeConfig`,
		"namespaces: ['*']":                       `namespaces: "\*" is not a namespace's name`,
		"namespace: ml":                           `invalid keys: namespace`,
		"group_by: owner":                         `group_by.*"owner" is not one of top_owner, direct_owner`,
		"kinds: [{group: example.com}]":           `kinds`,
		"labels: [team=a]":                        `labels: "team=a" is not a label's key`,
		"networks: {include: ['rail-[']}":         `networks::include: "rail-\[" is not a pattern`,
		"networks: {exclude: ['']}":               `networks::exclude: "" is not a pattern`,
		"accelerators: [a b]":                     `accelerators: "a b" is not a pattern`,
		"nic_details: perhaps":                    `nic_details`,
		"collection_interval: 0s":                 `collection_interval`,
		"collection_interval: 30":                 `collection_interval is 30ns; give it a unit, as in 30s`,
		"metrics: {fabric.jobs: {enabled: true}}": `metrics.*fabric\.jobs`,
		"{labels: ['?'], accelerators: ['']}":     `(?s)accelerators: .*labels: `,
	} {
		t.Run(text, func(t *testing.T) {
			_, err := loadConfig(text)
			require.Error(t, err)
			assert.Regexp(t, want, err.Error())
		})
	}
}
