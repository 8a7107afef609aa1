package slurmjobreceiver

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configmiddleware"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// endpoint is where slurmrestd listens. socket is empty unless that is a Unix socket.
type endpoint struct{ url, socket string }

// parseEndpoint has errors that do not quote the text, which may hold a secret.
func parseEndpoint(text string) (endpoint, error) {
	text = strings.TrimSpace(text)
	if path, found := strings.CutPrefix(text, "unix:"); found && strings.Trim(path, "/") != "" {
		return endpoint{url: "http://localhost", socket: strings.TrimPrefix(path, "//")}, nil
	}
	parsed, err := url.Parse(text)
	switch {
	case err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "":
		return endpoint{}, errors.New("endpoint: must be slurmrestd's URL or socket, such as http://slurm.example.com:6820 or unix:/run/slurmrestd.sock")
	case parsed.User != nil || strings.ContainsAny(text, "?#"):
		return endpoint{}, errors.New("endpoint: must have no user name, query or fragment")
	}
	return endpoint{url: strings.TrimRight(parsed.String(), "/")}, nil
}

// newClient needs a valid Config.
func newClient(ctx context.Context, config *Config, host component.Host, telemetry component.TelemetrySettings) (*slurmrest.Client, error) {
	credentials, err := config.credentials()
	if err != nil {
		return nil, err
	}
	server, _ := parseEndpoint(config.ClientConfig.Endpoint)
	settings, extensions := config.ClientConfig, host.GetExtensions()
	if server.socket != "" {
		// confighttp cannot dial a socket, but it hands its own transport to the last middleware.
		id := component.MustNewID("unix_socket")
		extensions = map[component.ID]component.Component{id: socketDialer{path: server.socket}}
		maps.Copy(extensions, host.GetExtensions())
		settings.Middlewares = append(slices.Clone(settings.Middlewares), configmiddleware.Config{ID: id})
	}
	client, err := settings.ToClient(ctx, extensions, telemetry)
	if err != nil {
		return nil, err
	}
	return slurmrest.NewClient(server.url, client, credentials), nil
}

// socketDialer is a middleware that sends every request to a Unix socket.
type socketDialer struct {
	component.StartFunc
	component.ShutdownFunc
	path string
}

// GetHTTPRoundTripper implements extensionmiddleware.HTTPClient.
func (s socketDialer) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(_ context.Context, base http.RoundTripper) (http.RoundTripper, error) {
		transport, ok := base.(*http.Transport)
		if !ok {
			return nil, errors.New("endpoint: this release of the Collector cannot use a Unix socket")
		}
		transport.Proxy = nil
		transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", s.path)
		}
		return transport, nil
	}, nil
}
