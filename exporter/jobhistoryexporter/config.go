package jobhistoryexporter

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Config is the configuration of the job_history exporter.
type Config struct {
	// Directory holds the SQLite database, and is made if it is missing. With a DSN, that database is only imported.
	Directory string `mapstructure:"directory"`
	// DSN leads to PostgreSQL, as a URL or key=value pairs. What it leaves out comes from the PG* variables.
	DSN configopaque.String `mapstructure:"dsn"`
	// Name tells apart the collectors that share a PostgreSQL database. It defaults to that of postgres_storage.
	Name string `mapstructure:"name"`
	// Retention is how long a run is kept after its end, and an inventory after it was replaced.
	Retention time.Duration `mapstructure:"retention"`
	// MaxSizeMiB bounds the database. The oldest history makes room.
	MaxSizeMiB int64 `mapstructure:"max_size_mib"`
	// MaxHealthSizeMiB bounds the health of ports, which MaxSizeMiB leaves out.
	MaxHealthSizeMiB int64 `mapstructure:"max_health_size_mib"`

	// This prevents unkeyed literals.
	_ struct{}
}

// largestSizeMiB is a tebibyte. A larger number is most likely meant as bytes.
const largestSizeMiB = 1 << 20

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return setting.Explain(conf.Unmarshal(c)) }

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	errs := []error{setting.CheckDuration("retention", c.Retention), postgres.CheckName(c.Name)}
	if c.DSN != "" {
		_, err := postgres.ParseDSN(c.DSN)
		errs = append(errs, err)
	} else if c.Directory == "" {
		errs = append(errs, errors.New("directory must be set, to a folder that outlasts a restart; or dsn, for PostgreSQL"))
	}
	if c.Retention == 0 {
		errs = append(errs, errors.New("retention must be more than 0"))
	}
	if c.MaxSizeMiB < 1 || c.MaxSizeMiB > largestSizeMiB {
		errs = append(errs, fmt.Errorf("max_size_mib must be from 1 to %d, but is %d", largestSizeMiB, c.MaxSizeMiB))
	}
	if c.MaxHealthSizeMiB < 1 || c.MaxHealthSizeMiB > largestSizeMiB {
		errs = append(errs, fmt.Errorf("max_health_size_mib must be from 1 to %d, but is %d", largestSizeMiB, c.MaxHealthSizeMiB))
	}
	return errors.Join(errs...)
}

func (c *Config) maxSize() int64 { return c.MaxSizeMiB << 20 }

func (c *Config) maxHealthSize() int64 { return c.MaxHealthSizeMiB << 20 }

// threshold is the size from which the oldest history makes room.
func (c *Config) threshold() int64 { return c.maxSize() - c.maxSize()/20 }
