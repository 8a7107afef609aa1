package postgresstorageextension

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Config is the configuration of the postgres_storage extension.
type Config struct {
	// DSN is a URL or key=value pairs. What it leaves out comes from the PG* variables.
	DSN configopaque.String `mapstructure:"dsn"`
	// Name is the same for a collector's replicas, and differs between collectors that share a database.
	// It defaults to the name in the extension's id.
	Name string `mapstructure:"name"`
	// Replica is what the other replicas call this one. It defaults to the host's name, which is the pod's.
	Replica string `mapstructure:"replica"`
	// LeaseDuration is how long a leader may be silent before a standby takes over.
	LeaseDuration time.Duration `mapstructure:"lease_duration"`
	// Timeout is the longest that a read or write of the state may take.
	Timeout time.Duration `mapstructure:"timeout"`
	// ImportFrom names a storage extension whose state is copied for each component that has none in the database.
	ImportFrom *component.ID `mapstructure:"import_from"`

	_ struct{} // Prevents unkeyed literals.
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return setting.Explain(conf.Unmarshal(c)) }

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	_, dsnErr := postgres.ParseDSN(c.DSN)
	return errors.Join(dsnErr, postgres.CheckName(c.Name), atLeastASecond("lease_duration", c.LeaseDuration), atLeastASecond("timeout", c.Timeout))
}

func atLeastASecond(key string, value time.Duration) error {
	if err := setting.CheckDuration(key, value); err != nil || value >= time.Second {
		return err
	}
	return fmt.Errorf("%s must be at least 1s, but is %s", key, value)
}
