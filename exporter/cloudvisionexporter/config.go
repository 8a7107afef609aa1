package cloudvisionexporter

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/internal/httpconfig"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

const maxConcurrentRequests = 1024

// Config holds the exporter's settings. README.md describes them.
type Config struct {
	ClientConfig confighttp.ClientConfig `mapstructure:",squash"`

	// Token is a service account's token. Exactly one of Token, TokenFile and auth is set.
	Token configopaque.String `mapstructure:"token"`
	// TokenFile is a file that holds the token, and may change.
	TokenFile string `mapstructure:"token_file"`
	// Location is used for records whose resource names no cluster.
	Location string `mapstructure:"location"`
	// Allocation chooses whether jobs are sent with MACs or with node names.
	Allocation outbox.Allocation `mapstructure:"allocation"`
	// Storage is the extension that keeps the outbox over restarts.
	Storage *component.ID `mapstructure:"storage"`
	// MaxConcurrentRequests bounds the calls in flight.
	MaxConcurrentRequests int `mapstructure:"max_concurrent_requests"`
	// MaxOutboxKeys bounds the jobs and nodes that wait to be delivered.
	MaxOutboxKeys int `mapstructure:"max_outbox_keys"`
	// Retention is how long a finished key is remembered, to keep late records from reviving it.
	Retention time.Duration `mapstructure:"retention"`
	// IncludeIPv6 sends a node's IPv6 addresses too.
	IncludeIPv6 bool `mapstructure:"include_ipv6"`
	// QualifyNodeNames sends each node's name as <location>/<name>.
	QualifyNodeNames bool `mapstructure:"qualify_node_names"`
	// DryRun logs calls in place of making them.
	DryRun bool `mapstructure:"dry_run"`

	// locationGiven tells an unset environment variable from a gateway that needs no location.
	locationGiven bool
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	c.locationGiven = conf.IsSet("location")
	return httpconfig.UnmarshalClient(conf, (*configFields)(c), func(fields *configFields) *confighttp.ClientConfig { return &fields.ClientConfig })
}

// configFields is Config without its methods.
type configFields Config

// outboxSettings needs a valid Config.
func (c *Config) outboxSettings() outbox.Settings {
	endpoint, _ := computejob.URL(c.ClientConfig.Endpoint)
	return outbox.Settings{
		SentSettings:     outbox.SentSettings{Endpoint: endpoint, Location: strings.TrimSpace(c.Location), Allocation: c.Allocation},
		QualifyNodeNames: c.QualifyNodeNames, IncludeIPv6: c.IncludeIPv6, DryRun: c.DryRun, MaxKeys: c.MaxOutboxKeys, Retention: c.Retention,
	}
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	_, err := computejob.URL(c.ClientConfig.Endpoint)
	errs := []error{err, c.validateCredentials(), httpconfig.ValidateClient(&c.ClientConfig), setting.CheckDuration("retention", c.Retention)}
	if c.Retention < time.Second {
		errs = append(errs, errors.New("retention: must be at least 1s"))
	}
	if c.locationGiven && strings.TrimSpace(c.Location) == "" {
		errs = append(errs, errors.New("location: is empty (is its environment variable set?); name the cluster, or leave the key out in a gateway"))
	}
	if len(c.Location) > outbox.MaxTextBytes {
		errs = append(errs, fmt.Errorf("location: must be at most %d bytes long", outbox.MaxTextBytes))
	}
	if c.MaxConcurrentRequests < 1 || c.MaxConcurrentRequests > maxConcurrentRequests {
		errs = append(errs, fmt.Errorf("max_concurrent_requests: must be from 1 to %d", maxConcurrentRequests))
	}
	if c.MaxOutboxKeys < 1 {
		errs = append(errs, errors.New("max_outbox_keys: must be at least 1"))
	}
	return errors.Join(errs...)
}

func (c *Config) hasCredentials() bool {
	return strings.TrimSpace(string(c.Token)) != "" || c.TokenFile != "" || c.ClientConfig.Auth.HasValue()
}

func (c *Config) validateCredentials() error {
	var given []string
	if strings.TrimSpace(string(c.Token)) != "" {
		given = append(given, "token")
		if _, err := setting.ParseToken(string(c.Token)); err != nil {
			return fmt.Errorf("token: %w", err)
		}
	}
	if c.TokenFile != "" {
		given = append(given, "token_file")
	}
	if c.ClientConfig.Auth.HasValue() {
		given = append(given, "auth")
	}
	switch {
	case len(given) > 1:
		return fmt.Errorf("%s: set only one of them", strings.Join(given, " and "))
	case len(given) == 0 && !c.DryRun:
		return errors.New("token: is missing or empty (is its environment variable set?); set one of token, token_file and auth")
	}
	return nil
}
