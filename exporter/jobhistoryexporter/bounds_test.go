package jobhistoryexporter

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// expectPages reads a list of total items page by page. Each must come once, and each page must count those after it.
func expectPages(t *testing.T, most, total int, page func(offset int) (items []string, omitted int)) {
	t.Helper()
	seen := map[string]bool{}
	for offset := 0; offset < total; offset += most {
		items, omitted := page(offset)
		require.Len(t, items, min(most, total-offset))
		require.Equal(t, total-offset-len(items), omitted)
		for _, item := range items {
			seen[item] = true
		}
	}
	assert.Len(t, seen, total)
}

func TestRunsHoldersAndNeighborsArePaged(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		const runs = fabricapi.MaxRuns + 5
		events := []record.Event{nodeAt(0, 1)}
		for i := range runs {
			events = append(events, newJob(fmt.Sprint("job-", i), 0).holdings(0, podOn(fmt.Sprint("pod-", i), 0, vf(1, 0, 0))))
			events[i+1].Source, events[i+1].Number = "source-1", uint64(i+1)
		}
		r.consume(events...)
		expectPages(t, fabricapi.MaxRuns, runs, func(offset int) (ids []string, omitted int) {
			answer := r.jobs(fabricapi.Query{Limit: 1 << 30, Offsets: fabricapi.Offsets{Main: offset}})
			for _, run := range answer.Runs {
				ids = append(ids, run.ID)
			}
			return ids, answer.Omitted
		})
		expectPages(t, 400, runs, func(offset int) (ids []string, omitted int) {
			answer, err := r.Who(t.Context(), fabricapi.Query{Name: "leaf-0", Limit: 400, Offsets: fabricapi.Offsets{Main: offset}})
			require.NoError(t, err)
			for _, holder := range answer.Holders {
				ids = append(ids, holder.ID)
			}
			return ids, answer.Omitted
		})
		expectPages(t, fabricapi.MaxNeighbors, runs-1, func(offset int) (ids []string, omitted int) {
			answer, err := r.Job(t.Context(), fabricapi.Query{Name: "job-0", Offsets: fabricapi.Offsets{Neighbors: offset}})
			require.NoError(t, err)
			for _, neighbor := range answer.Neighbors {
				ids = append(ids, neighbor.ID)
			}
			return ids, answer.NeighborsOmitted
		})
	})
}

func TestHoldingsArePaged(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		const nodes = fabricapi.MaxHoldings/4 + 3
		var pods []record.Holding
		for n := range nodes {
			pods = append(pods, podOn(fmt.Sprint("pod-", n), 0, vf(n, 0, 0), vf(n, 0, 1), vf(n, 1, 0), vf(n, 1, 1)))
		}
		newSender(r).send(newJob("llama", 0).holdings(0, pods...))
		expectPages(t, fabricapi.MaxHoldings, 4*nodes, func(offset int) (macs []string, omitted int) {
			answer, err := r.Job(t.Context(), fabricapi.Query{Name: "llama", Offsets: fabricapi.Offsets{Holdings: offset}})
			require.NoError(t, err)
			for _, h := range answer.Holdings {
				macs = append(macs, h.MAC)
			}
			return macs, answer.HoldingsOmitted
		})
	})
}

func TestABusyHistorySaysSoAtOnceAndAnswersOtherKindsOfQuestion(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		r.send(nodeAt(0, 1))
		var readers sync.WaitGroup
		release := make(chan struct{})
		for range 100 {
			readers.Go(func() { _ = r.View(t.Context(), func(store.Reader, coverage.Present) error { <-release; return nil }) })
		}
		synctest.Wait()
		_, err := r.Who(t.Context(), fabricapi.Query{Name: "gpu-1"})
		requireCode(t, err, fabricapi.Busy)
		assert.Zero(t, time.Since(minute(0)))
		assert.Empty(t, r.jobs(fabricapi.Query{Since: minute(0)}).Runs)
		checks := r.Check(t.Context())
		require.Len(t, checks, 1)
		assert.Equal(t, fabricapi.Warning, checks[0].Status)
		assert.Equal(t, "Run the check again.", checks[0].Fix)
		assert.Equal(t, fabricapi.HeldBack, r.Explain(t.Context(), fabricapi.Subject{Type: fabricapi.SubjectNode, Name: "gpu-1"})[0].State)

		close(release)
		readers.Wait()
		assert.Empty(t, r.holders("gpu-1", time.Time{}))
	})
}

func TestWhatDescribesARunIsBounded(t *testing.T) {
	withRig(t, nil, func(t *testing.T, r *rig) {
		job, endless := llama(), strings.Repeat("x", 1<<20)
		job.Kind.Name, job.Queue, job.Reason = endless, endless, endless
		job.Labels = map[string]string{"endless": endless, "team": "research"}
		r.send(job.finished(2, 2))
		run := r.job("llama", time.Time{}).Run
		assert.Equal(t, map[string]string{"team": "research"}, run.Labels)
		assert.Less(t, len(run.Kind+run.Queue+run.Reason), 4<<10)
	})
}
