package lifecycleprocessor

import (
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Config is the configuration of the lifecycle processor.
type Config struct {
	// StabilityDelay is how long an allocation must hold still before it is reported.
	StabilityDelay time.Duration `mapstructure:"stability_delay"`
	// MaxWait is the longest that churn can put off a report.
	MaxWait time.Duration `mapstructure:"max_wait"`
	// PendingTimeout is the longest that pending pods can put off a start. 0 waits for ever.
	PendingTimeout time.Duration `mapstructure:"pending_timeout"`
	// IdleTimeout is how long a run may hold nothing before it ends. 0 ends it only when another job takes its NICs.
	IdleTimeout time.Duration `mapstructure:"idle_timeout"`
	// ImagePullTimeout is how long pulls must fail before the job counts as blocked.
	ImagePullTimeout time.Duration `mapstructure:"image_pull_timeout"`
	// NodeGracePeriod is how long a node stays without a state object while its Node exists.
	NodeGracePeriod time.Duration `mapstructure:"node_grace_period"`
	// Retention is how long a job or node is remembered once its objects are gone.
	Retention time.Duration `mapstructure:"retention"`
	// RefreshInterval, if set, is how often running jobs and nodes are repeated.
	RefreshInterval time.Duration `mapstructure:"refresh_interval"`
	// Holdings turns on the holdings, the coverage and the numbers of the records, which only a history needs.
	Holdings bool `mapstructure:"holdings"`
	// Storage names the extension that keeps the state over restarts.
	Storage *component.ID `mapstructure:"storage"`

	_ struct{} // Prevents unkeyed literals.
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error { return setting.Explain(conf.Unmarshal(c)) }

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	errs := []error{
		setting.CheckDuration("stability_delay", c.StabilityDelay),
		setting.CheckDuration("max_wait", c.MaxWait),
		setting.CheckDuration("pending_timeout", c.PendingTimeout),
		setting.CheckDuration("idle_timeout", c.IdleTimeout),
		setting.CheckDuration("image_pull_timeout", c.ImagePullTimeout),
		setting.CheckDuration("node_grace_period", c.NodeGracePeriod),
		setting.CheckDuration("retention", c.Retention),
		setting.CheckDuration("refresh_interval", c.RefreshInterval),
	}
	if c.MaxWait < c.StabilityDelay {
		errs = append(errs, fmt.Errorf("max_wait (%s) must be at least stability_delay (%s)", c.MaxWait, c.StabilityDelay))
	}
	if c.Retention == 0 {
		errs = append(errs, errors.New("retention must be more than 0"))
	}
	return errors.Join(errs...)
}
