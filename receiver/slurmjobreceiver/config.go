package slurmjobreceiver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/httpconfig"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// Config holds the settings of the slurm_job receiver. README.md describes them.
type Config struct {
	ClientConfig confighttp.ClientConfig `mapstructure:",squash"`

	// User is the one that the token is for.
	User string `mapstructure:"user"`
	// Token is a JWT. At most one of Token and TokenFile is set.
	Token configopaque.String `mapstructure:"token"`
	// TokenFile is a file that holds the token, and may change.
	TokenFile string `mapstructure:"token_file"`
	// CollectionInterval is the time between two polls.
	CollectionInterval time.Duration `mapstructure:"collection_interval"`
	// Partitions are those whose jobs are reported. Empty means all.
	Partitions []string `mapstructure:"partitions"`

	_ struct{} // Prevents unkeyed literals.
}

// configFields is Config without its methods.
type configFields Config

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	return httpconfig.UnmarshalClient(conf, (*configFields)(c), func(fields *configFields) *confighttp.ClientConfig { return &fields.ClientConfig })
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	_, err := parseEndpoint(c.ClientConfig.Endpoint)
	errs := []error{err, httpconfig.ValidateClient(&c.ClientConfig), setting.CheckDuration("collection_interval", c.CollectionInterval)}
	if c.CollectionInterval == 0 {
		errs = append(errs, errors.New("collection_interval: must be positive"))
	}
	if c.Token != "" && c.TokenFile != "" {
		errs = append(errs, errors.New("token and token_file: set only one of them"))
	} else if _, err := slurmrest.ParseToken(string(c.Token)); err != nil && c.Token != "" {
		errs = append(errs, fmt.Errorf("token: %w", err))
	}
	if slices.ContainsFunc(c.Partitions, func(name string) bool { return name == "" || strings.ContainsAny(name, ", ") }) {
		errs = append(errs, errors.New("partitions: must be a list of names, such as [gpu, debug]"))
	}
	return errors.Join(errs...)
}

// credentials needs a valid Config. It fails if token_file cannot be read.
func (c *Config) credentials() (credentials slurmrest.Credentials, err error) {
	credentials = slurmrest.Credentials{User: strings.TrimSpace(c.User), TokenFile: c.TokenFile}
	if c.TokenFile != "" {
		credentials.Token, err = slurmrest.ReadToken(c.TokenFile)
	} else if c.Token != "" {
		credentials.Token, err = slurmrest.ParseToken(string(c.Token))
	}
	return credentials, err
}
