package labtest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// shortTimers is every test's first override.
const shortTimers = "processors::lifecycle::stability_delay: 1s"

// NoTimers is an override under which whatever is reported did not wait for a timer.
const NoTimers = "processors::lifecycle: {stability_delay: 1h, max_wait: 1h, pending_timeout: 1h}"

// Env is one test's part of the lab. Its methods fail the test on any error, so only the test's goroutine may call them.
type Env struct {
	Cluster     *lab.Cluster
	CloudVision *lab.CloudVision
	// Collector watches Namespace, and those of AddNamespace.
	Collector *lab.Collector
	Namespace string

	t *testing.T
}

func newEnv(t *testing.T, cluster *lab.Cluster) *Env {
	t.Helper()
	cv, err := lab.StartCloudVision(cvsim.Options{})
	require.NoError(t, err)
	t.Cleanup(cv.Close)

	options := lab.Connect(cluster, cv)
	options.Overrides = []string{shortTimers}
	collector, err := lab.NewCollector(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(collector.Close)

	env := &Env{Cluster: cluster, CloudVision: cv, Collector: collector, t: t}
	env.Namespace = env.AddNamespace()
	t.Cleanup(env.finish)
	return env
}

// AddNamespace makes a namespace, which the collector watches from its next start.
func (e *Env) AddNamespace() string {
	e.t.Helper()
	namespace, err := e.Cluster.CreateNamespace(e.t.Context(), "test")
	require.NoError(e.t, err)
	e.Collector.Options.Namespaces = append(e.Collector.Options.Namespaces, namespace)
	return namespace
}

// StartCollector starts the collector, or starts it again on the same storage.
// The overrides, as in lab.CollectorOptions, add to the earlier ones.
func (e *Env) StartCollector(overrides ...string) {
	e.t.Helper()
	e.Collector.Options.Overrides = append(e.Collector.Options.Overrides, overrides...)
	require.NoError(e.t, e.Collector.Start(e.t.Context()))
}

// StopCollector sends SIGTERM and expects a clean exit. For a crash, call Collector.Kill.
func (e *Env) StopCollector() {
	e.t.Helper()
	require.NoError(e.t, e.Collector.Terminate())
}

// WaitFor waits until check gives nil. It gives up early if a running collector exits.
func (e *Env) WaitFor(check func() error) {
	e.t.Helper()
	wait := lab.WaitFor
	if e.Collector.Running() {
		wait = e.Collector.WaitFor
	}
	require.NoError(e.t, wait(e.t.Context(), func(context.Context) error { return check() }))
}

func (e *Env) finish() {
	if e.Collector.Running() {
		assert.NoError(e.t, e.Collector.Terminate())
	}
	assert.Empty(e.t, e.CloudVision.Violations(), "CloudVision got calls that a correct client does not make")
	var log string
	if e.Collector.Process != nil {
		log = e.Collector.Log()
	}
	assert.NotContains(e.t, log, e.CloudVision.Token, "the token is in the collector's log")
	if e.t.Failed() {
		e.t.Logf("The collector's log:\n%s\n%s", log, e.describeCloudVision())
	}
}

func (e *Env) describeCloudVision() string {
	var text strings.Builder
	text.WriteString("CloudVision got:\n")
	for _, call := range e.CloudVision.Calls() {
		fmt.Fprintf(&text, "  %s\n", call)
	}
	text.WriteString("CloudVision holds:\n")
	describe(&text, e.CloudVision.Jobs())
	describe(&text, e.CloudVision.Nodes())
	return text.String()
}

func describe[T any](text *strings.Builder, held map[string]T) {
	for _, key := range slices.Sorted(maps.Keys(held)) {
		fmt.Fprintf(text, "  %+v\n", held[key])
	}
}
