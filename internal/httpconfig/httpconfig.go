// Package httpconfig has what the components that call or serve an HTTP API share in reading their settings.
package httpconfig

import (
	"errors"
	"fmt"
	"net/url"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// UnmarshalClient decodes a component's settings, in which the client's are squashed. The type F must have no Unmarshal method.
//
// In Collector v0.160.0, ClientConfig has an Unmarshal of its own, which lets unknown keys pass and moves
// `keepalive` into fields that later releases lack. Decoding once more without it makes all releases agree.
func UnmarshalClient[F any](conf *confmap.Conf, fields *F, client func(*F) *confighttp.ClientConfig) error {
	direct := fieldByField[F]{*fields}
	if err := conf.Unmarshal(fields); err != nil {
		return setting.Explain(err)
	}
	if err := conf.Unmarshal(&direct); err != nil {
		return err
	}
	for _, key := range []string{"idle_conn_timeout", "max_idle_conns", "max_idle_conns_per_host", "disable_keep_alives"} {
		if conf.IsSet(key) {
			return fmt.Errorf("%s: use the keepalive section instead", key)
		}
	}
	client(fields).Keepalive = client(&direct.Fields).Keepalive
	return nil
}

// ValidateClient names every setting that confighttp lets pass, though no call could work with it.
func ValidateClient(client *confighttp.ClientConfig) error {
	errs := []error{
		setting.CheckDuration("timeout", client.Timeout),
		setting.CheckDuration("http2_read_idle_timeout", client.HTTP2ReadIdleTimeout),
		setting.CheckDuration("http2_ping_timeout", client.HTTP2PingTimeout),
		setting.CheckDuration("tls::reload_interval", client.TLS.ReloadInterval),
	}
	if keepalive := client.Keepalive.Get(); keepalive != nil {
		errs = append(errs, setting.CheckDuration("keepalive::idle_conn_timeout", keepalive.IdleConnTimeout))
	}
	if client.Timeout == 0 {
		errs = append(errs, errors.New("timeout: must be positive, or a call that hangs would never be tried again"))
	}
	if client.ProxyURL != "" {
		if parsed, err := url.ParseRequestURI(client.ProxyURL); err != nil || parsed.Host == "" {
			errs = append(errs, errors.New("proxy_url: must be a URL, such as http://proxy.example.com:3128"))
		}
	}
	return errors.Join(errs...)
}

// CheckServerKeys fails on a key that F lacks. F is a component's settings, in which a server's are squashed.
// It must have no Unmarshal method.
//
// In Collector v0.160.0, ServerConfig has an Unmarshal of its own, which lets unknown keys pass.
func CheckServerKeys[F any](conf *confmap.Conf) error {
	return setting.Explain(conf.Unmarshal(&fieldByField[F]{}))
}

// fieldByField is decoded without the Unmarshal of a field that F squashes, since confmap looks for that only one level down.
type fieldByField[F any] struct {
	Fields F `mapstructure:",squash"`
}
