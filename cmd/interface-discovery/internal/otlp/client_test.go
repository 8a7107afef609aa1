package otlp

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func serve(t *testing.T, handler http.HandlerFunc) Settings {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Settings{Endpoint: server.URL, TokenFile: fileWith(t, "first-secret\n"), CAFile: fileWith(t, string(authority))}
}

func TestTheTokenIsReadForEachRequest(t *testing.T) {
	settings := serve(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer second-secret" || request.URL.Path != "/v1/logs" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	client, err := NewClient(settings)
	require.NoError(t, err)
	assert.ErrorContains(t, client.Post(t.Context(), &record.AgentReport{}), "401; --token-file")
	require.NoError(t, os.WriteFile(settings.TokenFile, []byte("second-secret"), 0o600))
	assert.NoError(t, client.Post(t.Context(), &record.AgentReport{}))
}

func TestOnlyAnAcknowledgementIsSuccess(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"the collector answered 502: you sent Bearer [token]": func(w http.ResponseWriter, request *http.Request) {
			http.Error(w, "you sent "+request.Header.Get("Authorization"), http.StatusBadGateway)
		},
		"the collector answered 302: ": func(w http.ResponseWriter, request *http.Request) {
			if request.Method == http.MethodPost {
				http.Redirect(w, request, "/login", http.StatusFound)
			}
		},
	} {
		t.Run(want, func(t *testing.T) {
			client, err := NewClient(serve(t, handler))
			require.NoError(t, err)
			assert.EqualError(t, client.Post(t.Context(), &record.AgentReport{}), want)
		})
	}
}

func TestTheCollectorsCertificateIsVerified(t *testing.T) {
	settings := serve(t, func(http.ResponseWriter, *http.Request) {})
	settings.CAFile = ""
	client, err := NewClient(settings)
	require.NoError(t, err)
	assert.ErrorContains(t, client.Post(t.Context(), &record.AgentReport{}), "certificate")
}

// NewClient contacts no host.
func TestBadSettingsAreNamed(t *testing.T) {
	const endpoint = "https://localhost:8902"
	for _, test := range []struct {
		settings Settings
		want     string
	}{
		{Settings{Endpoint: "localhost:8902"}, "--endpoint: must be a URL"},
		{Settings{Endpoint: "https://user:secret@localhost"}, "--endpoint: must be a URL with no user name"},
		{Settings{Endpoint: "http://collector.invalid", TokenFile: fileWith(t, "secret")}, "--endpoint: must begin with https://"},
		{Settings{Endpoint: endpoint, TokenFile: filepath.Join(t.TempDir(), "missing")}, "--token-file: open"},
		{Settings{Endpoint: endpoint, TokenFile: fileWith(t, "\n")}, "is empty"},
		{Settings{Endpoint: endpoint, TokenFile: fileWith(t, "secret\nsecret")}, "must be one word"},
		{Settings{Endpoint: endpoint, CAFile: fileWith(t, "secret")}, "has no certificate"},
	} {
		_, err := NewClient(test.settings)
		require.ErrorContains(t, err, test.want)
		assert.NotContains(t, err.Error(), "secret")
	}
}
