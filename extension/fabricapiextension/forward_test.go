package fabricapiextension

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
)

type standingBy string

func (s standingBy) Standby() string { return string(s) }

func TestAStandbyPassesRequestsOnToTheOtherReplica(t *testing.T) {
	start := func(name string, state standingBy, other func(own string) string) *httptest.Server {
		server := httptest.NewUnstartedServer(nil)
		server.Config.Handler = forwardOnStandby(other(server.Listener.Addr().String()), time.Minute, newService(fabricapi.Answerer{Replica: state}).registry,
			http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, name, " ", r.Host, r.URL) }))
		server.Start()
		t.Cleanup(server.Close)
		return server
	}
	answer := func(server *httptest.Server) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/who?name=a", http.NoBody)
		require.NoError(t, err)
		request.Host = "fabric.example.net"
		response, err := server.Client().Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return string(body)
	}
	to := func(server *httptest.Server) func(string) string {
		return func(string) string { return server.Listener.Addr().String() }
	}
	const asked = " fabric.example.net/who?name=a"
	alone := start("alone", "none leads", func(own string) string { return own })
	leader := start("leader", "", to(alone))
	standby := start("standby", "another leads", to(leader))
	assert.Equal(t, "alone"+asked, answer(alone))
	assert.Equal(t, "leader"+asked, answer(leader))
	assert.Equal(t, "leader"+asked, answer(standby))
	assert.Equal(t, "standby"+asked, answer(start("third", "none leads", to(standby))), "a request is passed on once")
	leader.Close()
	assert.Equal(t, "standby"+asked, answer(standby))
}

func TestAReadOnlyStandbyPassesNoActionOn(t *testing.T) {
	leader := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") }))
	defer leader.Close()
	config := &Config{ReadOnly: true, ReplicasEndpoint: leader.Listener.Addr().String()}
	standby := httptest.NewServer(newHandler(config, newService(fabricapi.Answerer{Replica: standingBy("another leads")}).registry, http.NotFoundHandler()))
	defer standby.Close()
	api := client.Client{Server: standby.URL}
	_, err := api.Check(t.Context())
	require.NoError(t, err)
	_, err = api.Resend(t.Context())
	assert.True(t, fabricapi.HasCode(err, fabricapi.ReadOnly), err)
}

func TestAStandbyAnswersForAFrozenLeaderWhileItStillMay(t *testing.T) {
	leader := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer leader.Close()
	config, err := load(t, map[string]any{"replicas_endpoint": leader.Listener.Addr().String(), "write_timeout": "100ms"})
	require.NoError(t, err)
	require.Less(t, config.timeLimit(forwardShare), config.ServerConfig.WriteTimeout)
	s := newService(fabricapi.Answerer{Replica: standingBy("another leads")})
	standby := httptest.NewServer(newHandler(config, s.registry, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") })))
	defer standby.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err = client.Client{Server: standby.URL}.Check(ctx)
	assert.NoError(t, err)
}
