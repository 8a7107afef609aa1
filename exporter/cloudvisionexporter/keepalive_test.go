package cloudvisionexporter

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
)

// transportSpy is a middleware that notes the transport which it is given to wrap.
type transportSpy struct {
	component.StartFunc
	component.ShutdownFunc
	transport *http.Transport
}

func (s *transportSpy) GetHTTPRoundTripper(context.Context) (extensionmiddleware.WrapHTTPRoundTripperFunc, error) {
	return func(_ context.Context, next http.RoundTripper) (http.RoundTripper, error) {
		s.transport = next.(*http.Transport)
		return next, nil
	}, nil
}

func transportWith(t *testing.T, changes settings) *http.Transport {
	t.Helper()
	r, spy := newRig(t), &transportSpy{}
	r.Extensions[component.MustNewID("spy")] = spy
	changes["middlewares"] = []any{settings{"id": "wire"}, settings{"id": "spy"}}
	require.NoError(t, r.start(changes))
	return spy.transport
}

func TestKeepalive(t *testing.T) {
	for name, tc := range map[string]struct {
		changes settings
		perHost int
		timeout time.Duration
	}{
		"by default":     {settings{}, 32, 90 * time.Second},
		"fewer requests": {settings{"max_concurrent_requests": 8}, 8, 90 * time.Second},
		"own timeout":    {settings{"keepalive": settings{"idle_conn_timeout": "1h"}}, 32, time.Hour},
		"own limit":      {settings{"keepalive": settings{"max_idle_conns_per_host": 3}}, 3, 90 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			transport := transportWith(t, tc.changes)
			assert.False(t, transport.DisableKeepAlives)
			assert.Equal(t, tc.perHost, transport.MaxIdleConnsPerHost)
			assert.Equal(t, tc.timeout, transport.IdleConnTimeout)
		})
	}
	t.Run("turned off", func(t *testing.T) {
		assert.True(t, transportWith(t, settings{"keepalive": settings{"enabled": false}}).DisableKeepAlives)
	})
}
