package fabricapiextension

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Config holds the settings of the fabric_api extension.
type Config struct {
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`
	// AllowUnauthenticated lets the endpoint be another address than loopback with no authenticator.
	AllowUnauthenticated bool `mapstructure:"allow_unauthenticated"`
	// AllowedHosts are the names, besides localhost and the endpoint's, under which it answers with no authenticator.
	AllowedHosts []string `mapstructure:"allowed_hosts"`

	// prevent unkeyed literal initialization
	_ struct{}
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	// In Collector v0.160.0, ServerConfig's own Unmarshal lets unknown keys pass. confmap does not look for it two levels down.
	type fields Config
	var strict struct {
		Fields fields `mapstructure:",squash"`
	}
	if err := conf.Unmarshal(&strict); err != nil {
		return setting.Explain(err)
	}
	return conf.Unmarshal(c)
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	errs := []error{c.validateEndpoint()}
	for _, host := range c.AllowedHosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			errs = append(errs, fmt.Errorf("allowed_hosts: %q must be a host name, with no scheme, port or wildcard", host))
		}
	}
	return errors.Join(errs...)
}

func (c *Config) validateEndpoint() error {
	address := c.ServerConfig.NetAddr
	if address.Transport == confignet.TransportTypeUnix {
		return nil
	}
	host, _, err := net.SplitHostPort(address.Endpoint)
	if err != nil {
		return fmt.Errorf("endpoint: must be a host and a port, such as localhost:8900, not %q", address.Endpoint)
	}
	ip, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	if host == "localhost" || ip.IsLoopback() || c.authenticates() || c.AllowUnauthenticated {
		return nil
	}
	return fmt.Errorf("endpoint: whoever reaches %q could read every job and end jobs in CloudVision; "+
		"set auth::authenticator, or allow_unauthenticated: true if that is intended", address.Endpoint)
}

func (c *Config) authenticates() bool { return c.ServerConfig.Auth.HasValue() }
