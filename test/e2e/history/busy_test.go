package history_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// postPastRuns sends the finishes of runs that have just shared gpu-1 and gpu-2, as a tenant's scheduler would.
func (s *scene) postPastRuns(url string, runs int) {
	s.t.Helper()
	const batch = 500
	start, end := plainMoment().Format(time.RFC3339), time.Now().Format(time.RFC3339)
	for sent := 0; sent < runs; sent += batch {
		var records []string
		for n := sent; n < min(sent+batch, runs); n++ {
			records = append(records, fmt.Sprintf(`{"eventName": "fabric.job.finished", "attributes": [
				{"key": "fabric.job.id", "value": {"stringValue": "past-%d"}},
				{"key": "fabric.job.name", "value": {"stringValue": "past-%[1]d"}},
				{"key": "fabric.job.type", "value": {"stringValue": "tenant"}},
				{"key": "fabric.job.state", "value": {"stringValue": "completed"}},
				{"key": "fabric.job.start_time", "value": {"stringValue": %q}},
				{"key": "fabric.job.end_time", "value": {"stringValue": %q}},
				{"key": "fabric.job.nodes", "value": {"arrayValue": {"values": [{"stringValue": "gpu-1"}, {"stringValue": "gpu-2"}]}}}
			]}`, n, start, end))
		}
		body := `{"resourceLogs": [{"scopeLogs": [{"logRecords": [` + strings.Join(records, ",") + `]}]}]}`
		request, err := http.NewRequestWithContext(s.t.Context(), http.MethodPost, url+"/v1/logs", strings.NewReader(body))
		require.NoError(s.t, err)
		request.Header.Set("Content-Type", "application/json")
		response, err := http.DefaultClient.Do(request)
		require.NoError(s.t, err)
		require.NoError(s.t, response.Body.Close())
		require.Equal(s.t, http.StatusOK, response.StatusCode)
	}
	s.WaitFor(func() error {
		_, err := s.Collector.API().Job(s.t.Context(), fabricapi.Query{Name: fmt.Sprint("past-", runs-1)})
		return err
	})
}

func TestFiftyWideQuestionsStarveNoPlainOne(t *testing.T) {
	const runs, askers = 10_000, 50
	s := prepare(t)
	url := s.listenForOTLP()
	v := s.startOn(2, "service::pipelines::logs/tenants: {receivers: [otlp], exporters: [job_history]}")[0]
	s.postPastRuns(url, runs)
	s.runJob("train", v)
	s.expect(answers{v.mac(): {v.heldBy("train")}})

	api, wide := s.Collector.API(), fabricapi.Query{Since: time.Now().Add(-720 * time.Hour), Limit: 1_000_000}
	askWide := func(n int) (listed, omitted int, err error) {
		if n%2 == 0 {
			jobs, err := api.Jobs(t.Context(), wide)
			if err != nil {
				return 0, 0, err
			}
			return len(jobs.Runs), jobs.Omitted, nil
		}
		holders, err := api.Who(t.Context(), fabricapi.Query{Name: "leaf-0", Since: wide.Since, Limit: wide.Limit})
		if err != nil {
			return 0, 0, err
		}
		return len(holders.Holders), holders.Omitted, nil
	}

	var asking sync.WaitGroup
	var answered, busy atomic.Int32
	for n := range askers {
		asking.Go(func() {
			listed, omitted, err := askWide(n)
			if refusal, ok := errors.AsType[*fabricapi.Error](err); ok && refusal.Code == fabricapi.Busy {
				busy.Add(1)
			} else if assert.NoError(t, err) {
				answered.Add(1)
				assert.LessOrEqual(t, listed, fabricapi.MaxRuns)
				assert.Equal(t, runs+1, listed+omitted, "an answer says what it left out")
			}
		})
	}
	crowd, dispersed := context.WithCancel(t.Context())
	go func() {
		asking.Wait()
		dispersed()
	}()

	var slowest time.Duration
	for first := true; first || crowd.Err() == nil; first = false {
		time.Sleep(50 * time.Millisecond)
		began := time.Now()
		holders, err := api.Who(t.Context(), fabricapi.Query{Name: v.mac()})
		slowest = max(slowest, time.Since(began))
		if assert.NoError(t, err) {
			assert.Equal(t, []string{v.heldBy("train")}, lab.Holdings(holders))
		}
	}
	t.Logf("%d wide questions were answered and %d were busy. The slowest plain one took %s.", answered.Load(), busy.Load(), slowest)
	assert.Less(t, slowest, 5*time.Second)
	assert.Positive(t, answered.Load())
	_, _, err := askWide(0)
	assert.NoError(t, err, "the server is no longer busy")
}
