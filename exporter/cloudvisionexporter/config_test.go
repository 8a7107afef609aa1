package cloudvisionexporter

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
)

func TestDefaults(t *testing.T) {
	config, err := loadConfig(settings{"endpoint": "cv.invalid", "token": "abc"})
	require.NoError(t, err)
	assert.Equal(t, outbox.AllocationAuto, config.Allocation)
	assert.Equal(t, 32, config.MaxConcurrentRequests)
	assert.Equal(t, 100_000, config.MaxOutboxKeys)
	assert.Equal(t, 30*time.Second, config.ClientConfig.Timeout)
	assert.False(t, config.ClientConfig.TLS.InsecureSkipVerify)
}

func TestValidation(t *testing.T) {
	auth := settings{"authenticator": "bearertokenauth"}
	for name, tc := range map[string]struct {
		changes settings
		wantErr string
	}{
		"token with a newline":     {settings{"token": "hunter2\n"}, ""},
		"token file, not yet made": {settings{"token": nil, "token_file": "/no/such/file"}, ""},
		"auth":                     {settings{"token": nil, "auth": auth}, ""},
		"dry run without a token":  {settings{"token": nil, "dry_run": true}, ""},
		"allocation in any case":   {settings{"allocation": "NODE"}, ""},
		"unset variable":           {settings{"token": nil}, "token: is missing"},
		"blank token":              {settings{"token": " \n"}, "token: is missing"},
		"token of two words":       {settings{"token": "Bearer hunter2"}, "token: must be one word"},
		"token and file":           {settings{"token_file": "f"}, "token and token_file"},
		"token and auth":           {settings{"auth": auth}, "token and auth"},
		"no endpoint":              {settings{"endpoint": nil}, "endpoint: is missing"},
		"endpoint without a host":  {settings{"endpoint": "https://"}, "endpoint: must be a host"},
		"endpoint with a space":    {settings{"endpoint": "cv invalid"}, "endpoint: must be a host"},
		"other scheme":             {settings{"endpoint": "grpc://cv.invalid"}, "endpoint: the scheme"},
		"password in endpoint":     {settings{"endpoint": "https://me:hunter2@cv.invalid"}, "endpoint: must have no user"},
		"query in endpoint":        {settings{"endpoint": "cv.invalid/?a=b"}, "endpoint: must have no user"},
		"empty location":           {settings{"location": " "}, "location: is empty"},
		"bad allocation":           {settings{"allocation": "pods"}, "'allocation' \"pods\" is not one of"},
		"bad proxy":                {settings{"proxy_url": "proxy:3128"}, "proxy_url:"},
		"no timeout":               {settings{"timeout": "0s"}, "timeout:"},
		"no workers":               {settings{"max_concurrent_requests": 0}, "max_concurrent_requests:"},
		"no outbox":                {settings{"max_outbox_keys": 0}, "max_outbox_keys:"},
		"retention without a unit": {settings{"retention": 168}, "retention is 168ns; give it a unit"},
		"short retention":          {settings{"retention": "10ms"}, "retention: must be at least 1s"},
		"negative timeout":         {settings{"timeout": "-1s"}, "timeout must not be negative"},
		"timeout without a unit":   {settings{"timeout": 30}, "timeout is 30ns; give it a unit, as in 30s"},
		"bare keepalive timeout":   {settings{"keepalive": settings{"idle_conn_timeout": 90}}, "idle_conn_timeout is 90ns"},
		"key outside keepalive":    {settings{"max_idle_conns": 5}, "max_idle_conns"},
		"bare read idle timeout":   {settings{"http2_read_idle_timeout": 10}, "http2_read_idle_timeout is 10ns"},
		"bare ping timeout":        {settings{"http2_ping_timeout": 10}, "http2_ping_timeout is 10ns"},
		"bare reload interval":     {settings{"tls": settings{"reload_interval": 60}}, "tls::reload_interval is 60ns"},
		"unknown key":              {settings{"sending_queue": settings{}}, "sending_queue"},
	} {
		t.Run(name, func(t *testing.T) {
			raw := settings{"endpoint": "cv.invalid", "token": "hunter2"}
			maps.Copy(raw, tc.changes)
			_, err := loadConfig(raw)
			if tc.wantErr == "" {
				require.NoError(t, err)
				return
			}
			require.ErrorContains(t, err, tc.wantErr)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestEndpointsAsPeopleTypeThem(t *testing.T) {
	for endpoint, want := range map[string]string{
		"cv.invalid":                "https://cv.invalid",
		"cv.invalid:8443/":          "https://cv.invalid:8443",
		"HTTPS://cv.invalid//":      "https://cv.invalid",
		"http://[::1]:80":           "http://[::1]:80",
		"https://proxy.invalid/cv/": "https://proxy.invalid/cv",
		"https://cv.invalid/api/resources/computejob/v1/": "https://cv.invalid",
	} {
		got, err := computejob.URL(endpoint + "\n")
		require.NoError(t, err)
		assert.Equal(t, want+"/api/resources/computejob/v1/", got)
	}
}
