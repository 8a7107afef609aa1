package cloudvisionexporter

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func requireCode(t *testing.T, code fabricapi.Code, text string, err error) {
	t.Helper()
	var got *fabricapi.Error
	require.ErrorAs(t, err, &got)
	assert.Equal(t, code, got.Code)
	assert.Contains(t, got.Message, text)
	assert.NotContains(t, got.Message, testToken)
}

func foreign(id, location string) cvsim.Job {
	return cvsim.Job{ID: id, Name: "slurm", Location: location, State: cvsim.StateRunning, Start: at(0), Interfaces: macs(2).Strings()}
}

func (r *rig) unknown() (jobs []fabricapi.UnknownJob, ids []string) {
	jobs, err := r.answerer().Reconciler.Unknown(r.t.Context())
	require.NoError(r.t, err)
	for _, job := range jobs {
		ids = append(ids, job.ID)
	}
	return jobs, ids
}

func (r *rig) end(job fabricapi.UnknownJob) error {
	return r.answerer().Reconciler.End(r.t.Context(), job)
}

func TestUnknownJobs(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(running("open", 1, 1), running("finishing", 1, 1), finished("done", 1, 1), finished("restored", 1, 1), inCluster("north", inventory("n", 1, 1)))
		r.sim.SetKeyFault("finishing", cvsim.Down())
		r.send(finished("finishing", 2, 1))
		for id, location := range map[string]string{"lost": "west", "restored": "west", "northern": "north", "far": "east"} {
			r.sim.PutJob(foreign(id, location))
		}
		r.restart(nil)
		jobs, ids := r.unknown()
		assert.Equal(t, []string{"lost", "northern", "restored"}, ids)
		assert.Equal(t, fabricapi.UnknownJob{ID: "lost", Name: "slurm", Location: "west", Start: at(0), MACs: macs(2).Strings()}, jobs[0])
	})
}

func streamed(id, location, state string) string {
	return `{"result":{"value":{"key":{"id":"` + id + `"},"location":"` + location + `","state":"` + state + `"}}}` + "\n"
}

func TestUnknownJobsOfAServerThatIgnoresTheFilter(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Reply(http.StatusOK, nil,
			streamed("a", "west", cvsim.StateRunning)+streamed("b", "east", cvsim.StateRunning)+streamed("c", "west", cvsim.StateFailed)))
		_, ids := r.unknown()
		assert.Equal(t, []string{"a"}, ids)
	})
}

func TestUnknownJobsOfAServerThatAnswersInCamelCase(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Reply(http.StatusOK, nil, `{"result":{"value":{"key":{"id":"a"},"name":"n","location":"west",
			"state":"JOB_STATE_RUNNING","startTime":"2000-01-01T00:00:07Z","nodes":{"values":["gpu-1"]}},"type":"INITIAL"}}`))
		jobs, _ := r.unknown()
		assert.Equal(t, []fabricapi.UnknownJob{{ID: "a", Name: "n", Location: "west", Start: at(7), Nodes: []string{"gpu-1"}}}, jobs)
	})
}

func TestAListThatIsNotWholeIsAnError(t *testing.T) {
	first := streamed("a", "west", cvsim.StateRunning)
	for name, tc := range map[string]struct {
		fault cvsim.Fault
		want  string
	}{
		"cut short":    {cvsim.Reply(http.StatusOK, nil, first+`{"result":`), "unexpected EOF"},
		"an error":     {cvsim.Reply(http.StatusOK, nil, first+`{"error":{"code":14,"message":"lost `+testToken+`"}}`), "lost [REDACTED]"},
		"other JSON":   {cvsim.Reply(http.StatusOK, nil, `{"status":"ok"}`), "not a list"},
		"too many":     {cvsim.Reply(http.StatusOK, nil, strings.Repeat(streamed(strings.Repeat("a", 1<<20), "west", cvsim.StateRunning), 33)), "too many"},
		"a login page": {cvsim.HTMLPage(), "not a list"},
		"a redirect":   {cvsim.Redirect(), "never followed"},
		"endless":      {cvsim.EndlessBody(), "far longer"},
		"down":         {cvsim.Down(), "dropped"},
		"401":          {cvsim.Status(http.StatusUnauthorized, 0), "token"},
		"404":          {cvsim.Reply(http.StatusNotFound, nil, `{"code":5,"message":"Not Found"}`), "no read"},
		"501":          {cvsim.Status(http.StatusNotImplemented, 0), "no read"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetFault(tc.fault)
				jobs, err := r.answerer().Reconciler.Unknown(t.Context())
				requireCode(t, fabricapi.Unavailable, tc.want, err)
				assert.Empty(t, jobs)
			})
		})
	}
}

func TestEndCancelsAJobForGood(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		lost, ahead := foreign("lost", "west"), foreign("ahead", "west")
		ahead.Start, ahead.Interfaces, ahead.Nodes = at(3600), nil, []string{"n"}
		r.sim.PutJob(lost)
		r.sim.PutJob(ahead)
		pass(time.Minute)
		jobs, _ := r.unknown()
		for _, job := range jobs {
			require.NoError(t, r.end(job))
		}
		lost.State, lost.End, ahead.State, ahead.End = cvsim.StateCancelled, at(60), cvsim.StateCancelled, ahead.Start
		assert.Equal(t, map[string]cvsim.Job{"lost": lost, "ahead": ahead}, r.sim.Jobs())

		r.restart(nil)
		assert.Equal(t, "delivered reconciled", states(r.explainJob("lost")))
		r.send(running("lost", 2, 1))
		assert.Equal(t, lost, r.job("lost"))
		r.send(finished("lost", 3, 1))
		assert.Equal(t, cvsim.StateCompleted, r.job("lost").State)
	})
}

func TestWhatEndRefuses(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		tenant, bare := foreign("tenant", "west"), foreign("bare", "west")
		tenant.Type, bare.Interfaces = cvsim.TypeTenant, nil
		for _, job := range []cvsim.Job{foreign("a", "west"), foreign("b", "west"), bare, tenant} {
			r.sim.PutJob(job)
		}
		jobs, _ := r.unknown()
		require.Len(t, jobs, 4)
		r.send(running("a", 1, 1))
		moved := jobs[1]
		moved.Location = "east"
		requireCode(t, fabricapi.Refused, "now open", r.end(jobs[0]))
		requireCode(t, fabricapi.Refused, "another location", r.end(moved))
		requireCode(t, fabricapi.Refused, "no list", r.end(jobs[2]))
		requireCode(t, fabricapi.Refused, "tenant", r.end(jobs[3]))
		r.restart(settings{"dry_run": true})
		requireCode(t, fabricapi.Refused, "dry_run", r.end(jobs[1]))
		assert.Equal(t, 1, r.calls())

		r.restart(nil)
		r.sim.SetKeyFault("b", cvsim.Down())
		requireCode(t, fabricapi.Unavailable, "not confirmed", r.end(jobs[1]))
		r.sim.ClearFaults()
		pass(time.Hour)
		assert.Equal(t, cvsim.StateRunning, r.job("b").State, "it is not retried")
		r.send(running("b", 1, 3))
		assert.Len(t, r.job("b").Interfaces, 3)
	})
}

func TestEndGoesByWhatCloudVisionHoldsNow(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		ended, grown, tenant := foreign("ended", "west"), foreign("grown", "west"), foreign("tenant", "west")
		put := func() {
			for _, job := range []cvsim.Job{ended, grown, tenant} {
				r.sim.PutJob(job)
			}
		}
		put()
		jobs, _ := r.unknown()
		ended.State, ended.End, grown.Interfaces, tenant.Type = cvsim.StateCompleted, at(1), macs(3).Strings(), cvsim.TypeTenant
		put()

		requireCode(t, fabricapi.Refused, "does not hold", r.end(jobs[0]))
		requireCode(t, fabricapi.Refused, "tenant", r.end(jobs[2]))
		unlisted := jobs[1]
		unlisted.ID = "never listed"
		requireCode(t, fabricapi.Refused, "does not hold", r.end(unlisted))
		unlisted.ID = ""
		requireCode(t, fabricapi.Invalid, "no id", r.end(unlisted))
		r.sim.SetRefuseReads(true)
		requireCode(t, fabricapi.Unavailable, "no read", r.end(jobs[1]))
		assert.Zero(t, r.calls())

		r.sim.SetRefuseReads(false)
		require.NoError(t, r.end(jobs[1]))
		requireCode(t, fabricapi.Refused, "does not hold", r.end(jobs[1]))
		assert.Equal(t, cvsim.StateCancelled, r.job("grown").State)
		assert.Len(t, r.job("grown").Interfaces, 3)
		assert.Equal(t, 1, r.calls())
	})
}

func TestUnknownJobsInADryRun(t *testing.T) {
	onFakeClock(t, settings{"dry_run": true}, func(t *testing.T, r *rig) {
		r.sim.PutJob(foreign("lost", "west"))
		r.sim.PutJob(foreign("open", "west"))
		r.send(running("open", 1, 1))
		_, ids := r.unknown()
		assert.Equal(t, []string{"lost"}, ids)
		assert.Zero(t, r.calls())

		r.restart(settings{"dry_run": true, "token": nil})
		_, err := r.answerer().Reconciler.Unknown(t.Context())
		requireCode(t, fabricapi.Unavailable, "`token`", err)
	})
}

func TestNoCallOverlapsWithAnEnd(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.PutJob(foreign("a", "west"))
		jobs, _ := r.unknown()
		r.sim.SetKeyFault("a", cvsim.Slow(time.Second))
		ended := make(chan error)
		go func() { ended <- r.end(jobs[0]) }()
		synctest.Wait()

		requireCode(t, fabricapi.Refused, "another request", r.end(jobs[0]))
		err := r.offer(running("a", 1, 1))
		require.Error(t, err)
		assert.False(t, consumererror.IsPermanent(err))
		r.send(running("other", 1, 1))
		assert.Contains(t, r.sim.Jobs(), "other")

		require.NoError(t, <-ended)
		r.send(running("a", 1, 1))
		assert.Len(t, r.sim.CallsFor("a"), 1)
	})
}

func TestAJobOfAnotherTypeIsNeverEnded(t *testing.T) {
	for jobType, ends := range map[string]bool{"JOB_TYPE_CONFIGURED": false, "JOB_TYPE_OF_A_LATER_RELEASE": false, "JOB_TYPE_UNSPECIFIED": true} {
		onFakeClock(t, nil, func(t *testing.T, r *rig) {
			job := foreign("job", "west")
			job.Type = jobType
			r.sim.PutJob(job)
			jobs, _ := r.unknown()
			assert.Equal(t, ends, jobs[0].CanBeEnded(), jobType)
			assert.Equal(t, ends, r.end(jobs[0]) == nil, jobType)
			assert.Equal(t, ends, r.job("job").State == cvsim.StateCancelled, jobType)
		})
	}
}
