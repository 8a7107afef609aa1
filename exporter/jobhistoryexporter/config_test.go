package jobhistoryexporter

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
)

func TestDefaults(t *testing.T) {
	config, err := loadConfig(settings{"directory": "state"})
	require.NoError(t, err)
	assert.Equal(t, &Config{Directory: "state", Retention: 720 * time.Hour, MaxSizeMiB: 1024, MaxHealthSizeMiB: 128}, config)
}

func TestValidation(t *testing.T) {
	for want, changes := range map[string]settings{
		"directory must be set":              {"directory": ""},
		"retention must be more than 0":      {"retention": "0s"},
		"retention must not be negative":     {"retention": "-1h"},
		"retention is 720ns; give it a unit": {"retention": 720},
		"max_size_mib must be from 1":        {"max_size_mib": 0},
		"but is 1073741824":                  {"max_size_mib": 1 << 30},
		"dsn, or a PG* variable, is not":     {"dsn": "postgres://user:pa/ss@host"},
		"name must be at most 40":            {"name": "West"},
		"sending_queue":                      {"sending_queue": settings{}},
	} {
		raw := settings{"directory": "state"}
		maps.Copy(raw, changes)
		_, err := loadConfig(raw)
		assert.ErrorContains(t, err, want)
	}
}

func TestEachExporterHasItsOwnFileInTheDirectory(t *testing.T) {
	assert.Equal(t, "state/job_history.db", database.SQLite("state", component.MustNewID("job_history")).String())
	assert.Equal(t, "state/job_history_..%2Flong.db", database.SQLite("state", component.MustNewIDWithName("job_history", "../long")).String())
}
