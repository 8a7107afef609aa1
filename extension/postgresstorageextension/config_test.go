package postgresstorageextension

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/fabricjobs/otelcol-cloudvision/extension/postgresstorageextension/internal/metadata"
)

type settings = map[string]any

func loadConfig(raw settings) (*Config, error) {
	config := createDefaultConfig().(*Config)
	if err := confmap.NewFromStringMap(raw).Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

func TestValidation(t *testing.T) {
	for want, raw := range map[string]settings{
		"lease_duration is 15ns; give it a unit": {"lease_duration": 15},
		"lease_duration must be at least 1s":     {"lease_duration": "500ms"},
		"timeout must be at least 1s":            {"timeout": "0s"},
		`name must be at most 40`:                {"name": "cluster west"},
		"dsn has keepalives,":                    {"dsn": "host=db keepalives=1"},
		"dsn has gssencmode,":                    {"dsn": "postgres://db/fabric?gssencmode=disable"},
		"dsn has hostaddr,":                      {"dsn": "host=db hostaddr=192.0.2.1"},
		"/no/such/ca.crt":                        {"dsn": "host=db sslmode=verify-full sslrootcert=/no/such/ca.crt"},
	} {
		_, err := loadConfig(raw)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnIDThatStandsInForTheNameKeepsItsRules(t *testing.T) {
	given := extensiontest.NewNopSettings(metadata.Type)
	given.ID = component.NewIDWithName(metadata.Type, "West")
	_, err := create(t.Context(), given, createDefaultConfig())
	assert.ErrorContains(t, err, "set `name`")
}

func TestADSNThatIsWrongIsNotQuoted(t *testing.T) {
	for _, dsn := range []string{
		"postgres://user:top/secret@db/fabric", "postgres://user:12/secret@db/fabric", "postgres://user:secret%zz@db/fabric",
		"postgres://user:secret@db:port/fabric", "host=db password=top secret", "host=db password='secret", "mysql://user:secret@db",
		"host=db user= password=secret", "host=db dbname= password=secret", "user=u;password=secret", "host=db;user=u;password=secret",
	} {
		_, err := loadConfig(settings{"dsn": dsn})
		require.ErrorContains(t, err, "dsn", dsn)
		assert.NotContains(t, err.Error(), "secret")
	}
}

func TestTheNameDefaultsToThatInTheID(t *testing.T) {
	for want, tc := range map[string]struct{ id, name string }{"default": {}, "west": {id: "west"}, "east": {"west", "east"}} {
		config, err := loadConfig(settings{"name": tc.name})
		require.NoError(t, err)
		set := extensiontest.NewNopSettings(metadata.Type)
		set.ID = component.NewIDWithName(metadata.Type, tc.id)
		created, err := NewFactory().Create(t.Context(), set, config)
		require.NoError(t, err)
		assert.Equal(t, want, created.(*postgresStorage).Name())
	}
}
