// Package clientconfig has what the components that call an HTTP API share in reading their settings.
package clientconfig

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/confmap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

// Unmarshal decodes a component's settings, in which the client's are squashed. The type F must have no Unmarshal method.
//
// In Collector v0.160.0, ClientConfig has an Unmarshal of its own, which lets unknown keys pass and moves
// `keepalive` into fields that later releases lack. Decoding once more without it makes all releases agree.
func Unmarshal[F any](conf *confmap.Conf, fields *F, client func(*F) *confighttp.ClientConfig) error {
	// This is decoded field by field, since confmap looks for a squashed field's Unmarshal only one level down.
	direct := struct {
		Fields F `mapstructure:",squash"`
	}{*fields}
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

// Validate names every setting that confighttp lets pass, though no call could work with it.
func Validate(client *confighttp.ClientConfig) error {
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

// ReadToken reads the file that the setting token_file names.
func ReadToken(file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", fmt.Errorf("token_file: %w", err)
	}
	token, err := ParseToken(string(content))
	if err != nil {
		return "", fmt.Errorf("token_file: the token in %s %w", file, err)
	}
	return token, nil
}

// ParseToken gives the token without the white space around it, or the mark that Windows puts at the start of a file.
func ParseToken(text string) (string, error) {
	token := strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case token == "":
		return "", errors.New("is empty")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New(`must be one word of ASCII, without "Bearer" or line breaks, and not saved as UTF-16`)
	}
	return token, nil
}
