package slurmjobreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
)

func parseConfig(t *testing.T, yaml string) (*Config, error) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	config := createDefaultConfig().(*Config)
	if err := conf.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func TestConfig(t *testing.T) {
	config, err := parseConfig(t, `{endpoint: "https://slurm.example.com:6820/", user: monitor, token: "SLURM_JWT=abc\n", partitions: [gpu], timeout: 5s}`)
	require.NoError(t, err)
	credentials, err := config.credentials()
	require.NoError(t, err)
	assert.Equal(t, "abc", credentials.Token)
	assert.Equal(t, []time.Duration{15 * time.Second, 5 * time.Second}, []time.Duration{config.CollectionInterval, config.ClientConfig.Timeout})
	assert.Equal(t, []string{"gpu"}, config.Partitions)
}

func TestAWrongSettingIsNamed(t *testing.T) {
	const endpoint = `endpoint: "http://slurm:6820", `
	for yaml, want := range map[string]string{
		`user: monitor`:                       "endpoint: must be slurmrestd's URL or socket",
		`endpoint: "slurm:6820"`:              "endpoint: must be slurmrestd's URL or socket",
		`endpoint: "unix:"`:                   "endpoint: must be slurmrestd's URL or socket",
		`endpoint: "http://me:s3cret@slurm"`:  "endpoint: must have no user name",
		endpoint + `token: a, token_file: b`:  "token and token_file: set only one",
		endpoint + `token: Bearer s3cret`:     "token: must be one word",
		endpoint + `collection_interval: 15`:  "collection_interval is 15ns; give it a unit",
		endpoint + `collection_interval: 0s`:  "collection_interval: must be positive",
		endpoint + `timeout: 0s`:              "timeout: must be positive",
		endpoint + `partitions: ["gpu, cpu"]`: "partitions: must be a list of names",
		endpoint + `partition: gpu`:           "partition",
	} {
		_, err := parseConfig(t, "{"+yaml+"}")
		require.ErrorContains(t, err, want, yaml)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
