package slurmjobreceiver

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/metadata"
)

func TestOverAUnixSocket(t *testing.T) {
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // The path of a socket must be short.
	require.NoError(t, err)
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "slurmrestd.sock")
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", socket)
	require.NoError(t, err)
	var down atomic.Bool
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if down.Load() || request.Header.Get("X-Site") != "lab" {
			w.WriteHeader(http.StatusBadGateway)
		}
		_, _ = io.WriteString(w, `{"nodes": [], "jobs": [
			{"job_id": 4, "cluster": "lab", "name": "sweep", "partition": "gpu", "job_state": "RUNNING", "start_time": 5, "nodes": "a[1-2]", "array_job_id": 3, "array_task_id": 1},
			{"job_id": 3, "cluster": "lab", "name": "sweep", "partition": "gpu", "job_state": "PENDING", "state_reason": "Resources"}]}`)
	})}}
	server.Start()
	defer server.Close()

	config, err := parseConfig(t, `{endpoint: "unix:`+socket+`", collection_interval: 10ms, headers: {X-Site: lab}}`)
	require.NoError(t, err)
	core, logs := observer.New(zap.WarnLevel)
	settings, host := receivertest.NewNopSettings(metadata.Type), testhost.New()
	settings.Logger = zap.New(core)
	receiver, err := NewFactory().CreateLogs(t.Context(), settings, config, consumertest.NewNop())
	require.NoError(t, err)
	require.NoError(t, receiver.Start(t.Context(), host))
	defer func() { assert.NoError(t, receiver.Shutdown(t.Context())) }()
	awaitCheck := func(want string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Equal(c, want, testhost.Check(t, host, settings.ID)[0].Detail)
			assert.Equal(c, !down.Load(), host.Healthy())
		}, time.Minute, 10*time.Millisecond)
	}
	awaitCheck("Version v0.0.45 of the API lists 2 jobs, with 1 running")

	stage := testhost.Registered(t, host, settings.ID).Stage
	for name, want := range map[string][]string{
		"3_1":   {"Slurm has it as RUNNING on a[1-2]"},
		"4@lab": {"Slurm has it as RUNNING on a[1-2]"},
		"3":     {"Slurm has it as RUNNING on a[1-2]", "Slurm has it as PENDING, for the reason Resources"},
		"5":     nil,
	} {
		subjects, err := stage.Find(t.Context(), fabricapi.ParseName(name))
		require.NoError(t, err)
		var details []string
		for _, subject := range subjects {
			details = append(details, stage.Explain(t.Context(), subject)[0].Detail)
		}
		assert.ElementsMatch(t, want, details, name)
	}

	down.Store(true)
	awaitCheck("Cannot list the jobs: slurmctld does not answer (status 502)")
	down.Store(false)
	awaitCheck("Version v0.0.45 of the API lists 2 jobs, with 1 running")
	assert.Equal(t, 1, logs.Len(), "a trouble is logged once")
}

func TestAMissingTokenFileFailsTheStart(t *testing.T) {
	config, err := parseConfig(t, `{endpoint: "unix:testdata/none.sock", token_file: testdata/none}`)
	require.NoError(t, err)
	receiver, err := NewFactory().CreateLogs(t.Context(), receivertest.NewNopSettings(metadata.Type), config, consumertest.NewNop())
	require.NoError(t, err)
	assert.ErrorContains(t, receiver.Start(t.Context(), testhost.New()), "token_file: open testdata/none")
	assert.NoError(t, receiver.Shutdown(t.Context()))
}
