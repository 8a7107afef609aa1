package nodestatereceiver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/httpconfig"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// OTLPConfig holds the settings of the server to which the agents of nodes without Kubernetes send.
type OTLPConfig struct {
	ServerConfig confighttp.ServerConfig `mapstructure:",squash"`
	// Storage keeps each node's newest report.
	Storage *component.ID `mapstructure:"storage"`
	// RemoveAfter is how long a node may be silent while others report. 0 keeps it for ever.
	RemoveAfter time.Duration `mapstructure:"remove_after"`

	// prevent unkeyed literal initialization
	_ struct{}
}

func defaultOTLPConfig() OTLPConfig {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "localhost:8902"
	// That is room for as many NICs as a node may have, and a full report on their health.
	server.MaxRequestBodySize, server.ReadTimeout = 2<<20, 30*time.Second
	return OTLPConfig{ServerConfig: server, RemoveAfter: 7 * 24 * time.Hour}
}

// Unmarshal implements confmap.Unmarshaler.
func (c *OTLPConfig) Unmarshal(conf *confmap.Conf) error {
	type fields OTLPConfig
	if err := httpconfig.CheckServerKeys[fields](conf); err != nil {
		return err
	}
	return conf.Unmarshal(c)
}

// validate is not exported, or the Collector would call it whatever the source.
func (c *OTLPConfig) validate() error {
	var errs []error
	endpoint := c.ServerConfig.NetAddr.Endpoint
	host, _, err := net.SplitHostPort(endpoint)
	if err != nil {
		errs = append(errs, fmt.Errorf("otlp::endpoint: must be a host and a port, such as 0.0.0.0:8902, not %q", endpoint))
	} else if !setting.IsLoopback(host) && !c.ServerConfig.Auth.HasValue() {
		errs = append(errs, fmt.Errorf("otlp::endpoint: whoever reaches %q could change any node's NICs; set otlp::auth::authenticator", endpoint))
	}
	if c.Storage == nil {
		errs = append(errs, errors.New("otlp::storage: must name a storage extension, such as file_storage, or a restart would lose reports that were acknowledged"))
	}
	if c.RemoveAfter != 0 && c.RemoveAfter < time.Hour {
		errs = append(errs, fmt.Errorf("otlp::remove_after: must be 0 or at least 1h, so that a reboot removes no node, but is %s", c.RemoveAfter))
	}
	return errors.Join(errs...)
}

// verify finds what would keep a standby from serving, and opens no port.
func (c *OTLPConfig) verify(ctx context.Context, host component.Host, telemetry component.TelemetrySettings) error {
	_, err := c.ServerConfig.ToServer(ctx, host.GetExtensions(), telemetry, http.NotFoundHandler())
	if err == nil && c.ServerConfig.TLS.HasValue() {
		_, err = c.ServerConfig.TLS.Get().LoadTLSConfig(ctx)
	}
	if err = errors.Join(err, statestore.VerifyShared(host, c.Storage)); err != nil {
		return fmt.Errorf("otlp: %w", err)
	}
	return nil
}
