package slurm

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// rounding is how much earlier than the truth Slurm's own times can be, as they are whole seconds.
const rounding = 1200 * time.Millisecond

func TestRecordings(t *testing.T) {
	for name, runs := range scenarios(t) {
		r := readRecording(t, name)
		for variant, restartEvery := range map[string]time.Duration{"in one go": time.Hour, "with restarts": 3 * time.Second} {
			t.Run(name+" "+variant, func(t *testing.T) {
				t.Parallel()
				synctest.Test(t, func(t *testing.T) {
					began, ended := r[0].At, r[len(r)-1].At.Add(5*time.Second)
					time.Sleep(time.Until(began.Add(-time.Second / 2)))
					s := newSite(t, r, "collection_interval: 1s")
					for s.start(); time.Now().Before(ended); s.start() {
						time.Sleep(min(restartEvery, time.Until(ended)) - time.Millisecond)
						s.stop()
						time.Sleep(time.Millisecond)
					}
					time.Sleep(time.Minute)
					truth := s.judgeRuns(runs)
					exact := s.judgeHistory(truth, began, ended, time.Second, rounding)
					if restartEvery == time.Hour && !slices.ContainsFunc(r, func(a answer) bool { return a.Status != http.StatusOK }) {
						assert.Greater(t, exact, 0.6, "only the cleaning up of nodes leaves a doubt")
					}
				})
			})
		}
	}
}

// judgeRuns compares CloudVision and the history with the runs that took place.
func (s *site) judgeRuns(runs []expectedRun) (truth []use) {
	t, numbers := s.t, map[int]int{}
	assert.Len(t, s.cloudVision.Jobs(), len(runs))
	for _, want := range runs {
		numbers[want.JobID]++
		id := record.RunID(fmt.Sprint(want.JobID, "@lab"), numbers[want.JobID])
		got, found := s.cloudVision.Job(id)
		require.True(t, found, id)
		assert.Regexp(t, "^"+want.Name+"@(gpu|urgent)$", got.Name)
		assert.Equal(t, "JOB_STATE_"+strings.ToUpper(want.State), got.State, id)
		assert.Equal(t, want.Nodes, got.Nodes, id)
		assert.WithinDuration(t, want.Start, got.Start, rounding, id)
		// No answer has the end of a requeued run, so it is that of the next poll, after the recorder's next one.
		lateness := map[string]time.Duration{"REQUEUED": 2 * time.Second}[want.Reason]
		assert.WithinDuration(t, cmp.Or(want.EndKnownToSlurm, want.End), got.End, rounding+lateness, id)
		assert.Equal(t, want.Reason, s.finish(id).Reason, id)

		job, err := s.History().Job(t.Context(), fabricapi.Query{Name: cmp.Or(want.Alias, fmt.Sprint(want.JobID)), At: want.Start.Add(time.Second)})
		require.NoError(t, err)
		assert.Equal(t, []string{id, want.State, want.Reason}, []string{job.Run.ID, job.Run.State, job.Run.Reason})
		for _, node := range want.Nodes {
			if u := (use{id, node, want.Start, want.End}); want.Resized.Nodes == nil || slices.Contains(want.Resized.Nodes, node) {
				truth = append(truth, u)
			} else {
				truth = append(truth, use{id, node, want.Start, want.Resized.At})
			}
		}
	}
	return truth
}

func TestAnEmptyListThatIsNoProofEndsNoJob(t *testing.T) {
	for name, want := range map[string]struct{ detail, fix string }{
		"expired-token":              {"the token is missing, expired or not valid", "scontrol token"},
		"no-token":                   {"the token is missing, expired or not valid", "scontrol token"},
		"controller-down":            {"slurmctld does not answer (status 502, Unable to contact", "scontrol ping"},
		"update-time":                {`"no change"`, "update_time"},
		"private-data":               {"PrivateData hides jobs from this user. These nodes are busy, and no listed job has them: gpu008, gpu009", "operator"},
		"unknown-version":            {"no version of Slurm's API from v0.0.38 to v0.0.45", "endpoint"},
		"v0.0.38-expired-token":      {"slurmctld does not answer, or does not take the token", "new token"},
		"v0.0.38-controller-down":    {"slurmctld does not answer", "scontrol ping"},
		"v0.0.38-private-data":       {"PrivateData hides jobs", "operator"},
		"v0.0.38-private-data-nodes": {"PrivateData hides them", "operator"},
	} {
		good, bad := append(readRecording(t, "private-data-slurmuser"), readRecording(t, "nodes")...), readRecording(t, name)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				time.Sleep(time.Until(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)))
				slurmrestd := &switchable{}
				slurmrestd.Store(&good)
				s := newSite(t, slurmrestd, "")
				s.start()
				time.Sleep(time.Minute + time.Second)
				before := time.Now().Add(-10 * time.Second)
				require.Equal(t, fabricapi.OK, s.check("slurmrestd").Status)

				slurmrestd.Store(&bad)
				for range 2 {
					time.Sleep(10 * time.Minute)
					check := s.check("slurmrestd")
					assert.Equal(t, fabricapi.Failed, check.Status)
					assert.Contains(t, check.Detail, want.detail)
					assert.Contains(t, check.Fix, want.fix)
					assert.NotEmpty(t, s.Answerer("slurm_job").Watcher.OutOfStep(t.Context()))
					assert.False(t, s.knows(time.Now()))
					s.stop()
					s.start()
				}
				during := time.Now().Add(-time.Minute)

				slurmrestd.Store(&good)
				time.Sleep(time.Minute)
				assert.Len(t, s.Events(), 1, "the job has its start, and nothing else")
				assert.Equal(t, holders{true, []string{"1@lab"}, []string{"1@lab"}}, s.who("gpu008", before))
				assert.False(t, s.knows(during))
				assert.True(t, s.knows(time.Now()))
			})
		})
	}
}

// switchable plays one recording after another.
type switchable struct{ atomic.Pointer[recording] }

func (s *switchable) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.Load().ServeHTTP(w, request)
}
