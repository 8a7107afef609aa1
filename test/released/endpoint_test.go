package released

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

// steadyEndpoint gives an override under which the simulator has the same endpoint on any port, by way of a proxy.
// The exporter stores its endpoint, and sends everything again to a new one.
func steadyEndpoint(t *testing.T, simulator *cvsim.Listener) string {
	t.Helper()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		server, err := new(net.Dialer).DialContext(request.Context(), "tcp", strings.TrimPrefix(simulator.URL, "https://"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if !assert.NoError(t, err) {
			return
		}
		defer client.Close()
		// A connection that breaks is the collector's to report.
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(server, client) }()
		_, _ = io.Copy(client, server)
	}))
	t.Cleanup(proxy.Close)
	return fmt.Sprintf("exporters::cloudvision: {endpoint: cloudvision.invalid, proxy_url: %q, tls: {server_name_override: localhost}}", proxy.URL)
}
