package fabricapiextension

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/confignet"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/httpconfig"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Config holds the settings of the fabric_api extension.
type Config struct {
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`
	// ReadOnly refuses the requests that send records again or end jobs.
	ReadOnly bool `mapstructure:"read_only"`
	// AllowUnauthenticated lets the endpoint be another address than loopback with no authentication. It is then read-only.
	AllowUnauthenticated bool `mapstructure:"allow_unauthenticated"`
	// AllowedHosts are the names, besides localhost and the endpoint's, under which it answers with no authenticator.
	AllowedHosts []string `mapstructure:"allowed_hosts"`
	// ReplicasEndpoint is a host name with the address of each replica, and a port. A standby passes its requests on to the other.
	ReplicasEndpoint string `mapstructure:"replicas_endpoint"`

	// prevent unkeyed literal initialization
	_ struct{}
}

// Unmarshal implements confmap.Unmarshaler.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	type fields Config
	if err := httpconfig.CheckServerKeys[fields](conf); err != nil {
		return err
	}
	return conf.Unmarshal(c)
}

// Validate names every setting that is wrong.
func (c *Config) Validate() error {
	errs := []error{c.validateEndpoint(), c.validateReplicasEndpoint()}
	for _, host := range c.AllowedHosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			errs = append(errs, fmt.Errorf("allowed_hosts: %q must be a host name, with no scheme, port or wildcard", host))
		}
	}
	return errors.Join(errs...)
}

func (c *Config) validateEndpoint() error {
	address := c.ServerConfig.NetAddr
	if _, _, err := net.SplitHostPort(address.Endpoint); err != nil && address.Transport != confignet.TransportTypeUnix {
		return fmt.Errorf("endpoint: must be a host and a port, such as localhost:8900, not %q", address.Endpoint)
	}
	if c.open() && !c.AllowUnauthenticated {
		return fmt.Errorf("endpoint: whoever reaches %q could read every job; "+
			"set auth::authenticator, or allow_unauthenticated: true if that is intended", address.Endpoint)
	}
	return nil
}

func (c *Config) validateReplicasEndpoint() error {
	switch _, _, err := net.SplitHostPort(c.ReplicasEndpoint); {
	case c.ReplicasEndpoint == "":
	case err != nil:
		return fmt.Errorf("replicas_endpoint: must be a host and a port, such as otelcol-cloudvision:8901, not %q", c.ReplicasEndpoint)
	case c.ServerConfig.TLS.HasValue():
		return errors.New("replicas_endpoint: cannot be used with tls, as requests are passed on in plain HTTP")
	}
	return nil
}

// The parts of write_timeout that a request may take. The server drops a reply that comes later than the whole.
const (
	answerShare = 0.8
	// forwardShare lets the leader's answer arrive, and leaves the standby time for its own if none does.
	forwardShare = 0.9
)

// timeLimit gives that part of write_timeout or, if that is turned off, of its default.
func (c *Config) timeLimit(share float64) time.Duration {
	whole := c.ServerConfig.WriteTimeout
	if whole <= 0 {
		whole = confighttp.NewDefaultServerConfig().WriteTimeout
	}
	return time.Duration(float64(whole) * share)
}

func (c *Config) authenticates() bool {
	server := &c.ServerConfig
	return server.Auth.HasValue() || server.TLS.HasValue() && server.TLS.Get().ClientCAFile != ""
}

// open reports whether other machines can reach it without authentication.
func (c *Config) open() bool {
	host := hostOf(c.ServerConfig.NetAddr.Endpoint)
	local := c.ServerConfig.NetAddr.Transport == confignet.TransportTypeUnix || setting.IsLoopback(host)
	return !local && !c.authenticates()
}

func (c *Config) readOnly() bool { return c.ReadOnly || c.open() }
