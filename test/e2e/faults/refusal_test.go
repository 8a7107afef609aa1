package faults_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestMemoryLimiterLosesNothing(t *testing.T) {
	t.Parallel()
	const limiter = "processors::memory_limiter: {check_interval: 1s, limit_mib: 2, spike_limit_mib: 1}"
	start := func(t *testing.T, processors string) *labtest.Env {
		env := suite.Start(t, limiter, "service::pipelines::logs::processors: "+processors)
		env.WaitForLog("Refusing data")
		return env
	}
	restartWithoutLimiter := func(env *labtest.Env) {
		env.Collector.Kill()
		env.StartCollector("service::pipelines::logs::processors: [lifecycle]")
	}
	t.Run("before lifecycle", func(t *testing.T) {
		t.Parallel()
		env := start(t, "[memory_limiter, lifecycle]")
		job := runJob(env, "train", macA)
		env.WaitForLog("The next component refuses records.*k8s_job")
		restartWithoutLimiter(env)
		env.WaitForHistory(labtest.ID(job), labtest.Running(macA))
	})
	t.Run("after lifecycle", func(t *testing.T) {
		t.Parallel()
		env := start(t, "[lifecycle, memory_limiter]")
		job := runJob(env, "train", macA)
		env.WaitForMetric(1, recordsMetric, "event", string(record.JobStarted))
		complete(env, job)
		env.WaitForMetric(1, recordsMetric, "event", string(record.JobFinished))
		remove(env, job)
		restartWithoutLimiter(env)
		env.WaitForJob(labtest.ID(job), labtest.Completed(macA))
		events := env.WaitForEvents(2)
		assert.Equal(t, []record.Name{record.JobStarted, record.JobFinished}, []record.Name{events[0].Name, events[1].Name})
	})
}

func TestAnotherExportersFullQueueLosesNothing(t *testing.T) {
	t.Parallel()
	var (
		mu       sync.Mutex
		received strings.Builder
	)
	opened := make(chan struct{})
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		<-opened
		mu.Lock()
		defer mu.Unlock()
		received.Write(body)
	}))
	t.Cleanup(backend.Close)
	open := sync.OnceFunc(func() { close(opened) })
	defer open()
	env := suite.Start(t, "service::pipelines::logs::exporters: [cloudvision, otlp_http]", fmt.Sprintf(
		"exporters::otlp_http: {endpoint: %q, compression: none, timeout: 10m, sending_queue: {queue_size: 1, num_consumers: 1}}", backend.URL))

	var jobs []*batchv1.Job
	for i := range 3 {
		jobs = append(jobs, startJob(env, fmt.Sprint("train-", i), macA))
		complete(env, jobs[i])
	}
	env.WaitForLog("The next component refuses records.*queue is full")
	open()
	for _, job := range jobs {
		env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
	}
	env.WaitFor(func() error {
		mu.Lock()
		defer mu.Unlock()
		for _, event := range []record.Name{record.JobStarted, record.JobFinished} {
			if got := strings.Count(received.String(), string(event)); got != len(jobs) {
				return fmt.Errorf("the backend has %d of %s, not %d", got, event, len(jobs))
			}
		}
		return nil
	})
}
