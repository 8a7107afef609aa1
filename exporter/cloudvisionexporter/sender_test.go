package cloudvisionexporter

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
)

func TestRepliesThatAreRetried(t *testing.T) {
	const second = time.Second
	for name, tc := range map[string]struct {
		fault cvsim.Fault
		// wantGap is the least time from the first call to the second.
		wantGap time.Duration
		wantFix string
	}{
		"down":                  {cvsim.Down(), second, ""},
		"408":                   {cvsim.Status(408, 0), second, ""},
		"409":                   {cvsim.Status(409, 0), second, ""},
		"429":                   {cvsim.Status(429, 0), second, ""},
		"a failed precondition": {cvsim.Reply(400, nil, `{"code":9,"message":"not yet"}`), second, ""},
		"500":                   {cvsim.Status(500, 0), second, ""},
		"502 from a proxy":      {cvsim.Reply(502, nil, "<html>"), second, ""},
		"Retry-After":           {cvsim.Status(429, 90*second), 90 * second, ""},
		"Retry-After as a date": {cvsim.Reply(503, http.Header{"Retry-After": {at(70).Format(http.TimeFormat)}}, ""), 70 * second, ""},
		"Retry-After of a year": {cvsim.Status(503, 365*24*time.Hour), time.Hour, ""},
		"hang":                  {cvsim.Hang(), 31 * second, ""},
		"too slow":              {cvsim.Slow(time.Hour), 31 * second, ""},
		"endless body":          {cvsim.EndlessBody(), second, ""},
		"401":                   {cvsim.Status(401, 0), 30 * second, "does not accept the token"},
		"403":                   {cvsim.Status(403, 0), 30 * second, "may not write this resource"},
		"404":                   {cvsim.Status(404, 0), 30 * second, "this is not CloudVision's computejob API"},
		"405":                   {cvsim.Status(405, 0), 30 * second, "this is not CloudVision's computejob API"},
		"redirect":              {cvsim.Redirect(), 30 * second, "redirects are never followed"},
		"200 with an errorCode": {cvsim.Reply(200, nil, `{"errorCode":"112498","errorMessage":"Unauthorized User"}`), 30 * second, "older web API"},
		"HTML page":             {cvsim.HTMLPage(), 30 * second, "this is not CloudVision's computejob API"},
		"another service":       {cvsim.Reply(200, nil, "It works!"), 30 * second, "this is not CloudVision's computejob API"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetKeyFault("a", tc.fault)
				r.send(running("a", 1, 1), running("other", 1, 1))
				r.send(finished("a", 2, 1)) // It must not cut the wait short.
				assert.Equal(t, "train", r.job("other").Name)
				r.sim.ClearFaults()
				pass(tc.wantGap - time.Millisecond)
				assert.Len(t, r.sim.CallsFor("a"), 1)
				assert.False(t, r.Healthy())
				assert.Len(t, r.logged(tc.wantFix), 1)
				wantResult := "setup_error"
				if tc.wantFix == "" {
					wantResult = "retry"
				}
				assert.Equal(t, 1.0, r.metric("calls", "result", wantResult))

				pass(300 * time.Millisecond)
				assert.True(t, r.job("a").Final())
				assert.Equal(t, 3, r.calls())
				assert.True(t, r.Healthy())
			})
		})
	}
}

func TestRepliesThatAreFinal(t *testing.T) {
	for name, tc := range map[string]struct {
		fault       cvsim.Fault
		wantRefusal string
	}{
		"empty 200": {cvsim.Reply(200, nil, ""), ""},
		"any JSON":  {cvsim.Reply(200, nil, "{}"), ""},
		"204":       {cvsim.Reply(204, nil, ""), ""},
		"400":       {cvsim.Reply(400, nil, `{"code":3,"message":"bad\nname"}`), "bad name"},
		"413":       {cvsim.Reply(413, nil, "<html>"), "HTTP 413"},
		"422":       {cvsim.Status(422, 0), "HTTP 422"},
		"too large": {cvsim.Reply(429, nil, `{"code":8,"message":"received message larger than max"}`), "larger than max"},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetFault(tc.fault)
				r.send(running("the-id", 1, 4))
				r.sim.ClearFaults()
				r.restart(nil)
				r.sim.SetFault(tc.fault)
				r.send(running("the-id", 2, 4))
				pass(time.Hour)
				assert.Equal(t, 2, r.calls())
				assert.True(t, r.Healthy())
				if tc.wantRefusal != "" {
					assert.Equal(t, 1.0, r.metric("calls", "result", "refused"))
					require.Len(t, r.logged(tc.wantRefusal), 1)
					assert.Len(t, r.logged("the-id"), 1)
				}
				r.sim.ClearFaults()
				r.send(running("the-id", 3, 4))
				assert.Len(t, r.sim.Jobs(), 1)
			})
		})
	}
}

func TestBackOffGrowsToThirtySeconds(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Down())
		r.send(running("a", 1, 1))
		pass(time.Hour)
		calls, gaps := r.sim.Calls(), map[time.Duration]bool{}
		for i, call := range calls[1:] {
			gap := call.Time.Sub(calls[i].Time)
			gaps[gap] = true
			assert.LessOrEqual(t, gap, 30*time.Second)
			assert.GreaterOrEqual(t, gap, min(time.Second<<min(i, 5), 24*time.Second))
		}
		assert.Greater(t, len(gaps), 100, "jitter")
		assert.LessOrEqual(t, len(r.logged("")), 60)
	})
}

func TestOneCallInFlightForAKey(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.sim.SetLatency(10 * time.Second)
		for i := 1; i <= 5; i++ {
			r.send(running("a", i, i))
		}
		pass(time.Minute)
		assert.Equal(t, cvsim.Counts{Calls: 2, Applied: 2, PeakInFlight: 1, Jobs: 1}, r.sim.Counts())
		assert.Len(t, r.job("a").Interfaces, 5)
	})
}

func TestThousandsOfKeysDoNotHammerAServerThatRefusesAll(t *testing.T) {
	for name, fault := range map[string]cvsim.Fault{"401": cvsim.Status(401, 0), "Retry-After": cvsim.Status(429, 30*time.Second)} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetLatency(time.Millisecond)
				r.sim.SetFault(fault)
				r.send(manyJobs(2000)...)
				pass(5 * time.Minute)
				assert.LessOrEqual(t, r.calls(), 11*(32+failuresBeforeHold))
				assert.LessOrEqual(t, len(r.logged("")), 6)
				r.sim.ClearFaults()
				pass(32 * time.Second)
				assert.Len(t, r.sim.Jobs(), 2000)
				assert.True(t, r.Healthy())
			})
		})
	}
}

func TestAnOutageCostsUnderFiveCallsASecond(t *testing.T) {
	for name, fault := range map[string]cvsim.Fault{"503": cvsim.Status(503, 0), "down": cvsim.Down()} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetLatency(time.Millisecond)
				r.sim.SetFault(fault)
				backlog := manyJobs(2000)
				for i := range 200 {
					backlog = append(backlog, inventory(fmt.Sprint("new-", i), 1, 1), removed(fmt.Sprint("old-", i), 1))
				}
				r.send(backlog...)
				pass(time.Second)
				first := r.calls()
				assert.LessOrEqual(t, first, 3*(32+failuresBeforeHold))
				pass(time.Minute)
				assert.LessOrEqual(t, r.calls()-first, 5*60)
				r.sim.ClearFaults()
				pass(31 * time.Second)
				assert.Zero(t, r.metric("outbox_size"))
			})
		})
	}
}

func TestOnlyTheAPIsOwn404DeletesANode(t *testing.T) {
	onFakeClock(t, nil, func(t *testing.T, r *rig) {
		r.send(inventory("gpu-1", 1, 1), removed("never-sent", 1))
		assert.Zero(t, r.metric("outbox_size"))
		for _, body := range []string{"<html>Not Found</html>", "", `{"message":"no route"}`, `{"code":404}`} {
			r.sim.SetFault(cvsim.Reply(404, nil, body))
			r.send(removed("gpu-1", 2))
			pass(time.Minute)
			assert.Equal(t, 1.0, r.metric("outbox_size"), body)
		}
		assert.NotEmpty(t, r.logged("this is not CloudVision's computejob API"))
		r.sim.ClearFaults()
		pass(time.Minute)
		assert.Empty(t, r.sim.Nodes())
	})
}

func TestRunningJobsGoBeforeThoseThatHadEnded(t *testing.T) {
	onFakeClock(t, settings{"max_concurrent_requests": 1}, func(t *testing.T, r *rig) {
		r.sim.SetLatency(time.Second)
		for i := range 100 {
			r.send(finished(fmt.Sprint("past-", i), 1, 1))
		}
		r.send(manyJobs(7)...)
		pass(9 * time.Second)
		assert.Contains(t, r.sim.Jobs(), "job-6")
	})
}

func TestManyKeysThatAlwaysFailStarveNone(t *testing.T) {
	onFakeClock(t, settings{"max_concurrent_requests": 4}, func(t *testing.T, r *rig) {
		r.sim.SetLatency(time.Millisecond)
		bad := manyJobs(200)
		for _, event := range bad {
			r.sim.SetKeyFault(event.Job.ID, cvsim.Status(403, 0))
		}
		r.send(bad...)
		pass(20*time.Minute + 15*time.Second)
		for i := range 100 {
			r.send(running(fmt.Sprint("good-", i), 1, 1))
		}
		r.send(inventory("gpu-1", 1, 1))
		pass(time.Millisecond)
		assert.Len(t, r.sim.Nodes(), 1, "nodes are not paused with jobs")
		pass(31 * time.Second)
		assert.Len(t, r.sim.Jobs(), 100)
	})
}

func TestJobsDoNotWaitBehindNodes(t *testing.T) {
	onFakeClock(t, settings{"max_concurrent_requests": 1}, func(t *testing.T, r *rig) {
		r.sim.SetLatency(time.Second)
		for i := range 50 {
			r.send(inventory(fmt.Sprint("gpu-", i), 1, 1))
		}
		r.send(manyJobs(50)...)
		pass(17 * time.Second)
		assert.Len(t, r.sim.Jobs(), 14)
		assert.Len(t, r.sim.Nodes(), 3)
	})
}

func TestAJobTooBigForOneMessageStillEnds(t *testing.T) {
	longNames := func(job *record.Job) {
		job.HostNetwork, job.Nodes = true, nil
		for i := range 6000 {
			job.Nodes = append(job.Nodes, fmt.Sprint(strings.Repeat("n", 193), 1000+i))
		}
	}
	for name, tc := range map[string]struct {
		first, finish       record.Event
		wantItems, wantLost int
	}{
		"last accepted list": {running("a", 1, 100), finished("a", 2, 60_000), 100, 59_900},
		"never accepted":     {running("a", 1, 60_000), finished("a", 2, 60_000), 50_000, 10_000},
		"nodes":              {running("a", 1, 0, longNames), finished("a", 2, 0, longNames), 5000, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.send(tc.first)
				r.restart(nil)
				r.send(tc.finish)
				job := r.job("a")
				assert.True(t, job.Final())
				assert.Equal(t, tc.wantItems, len(job.Interfaces)+len(job.Nodes))
				assert.Equal(t, 3, r.calls())
				assert.Len(t, r.logged("incomplete list"), 1)
				assert.Equal(t, float64(tc.wantLost), r.metric("skipped_values", "reason", "over_limit"))
			})
		})
	}
}

func TestAFinishThatIsAlwaysRefusedIsGivenUp(t *testing.T) {
	// A list that is too large is halved: 8 (as accepted), 4, 2, 1.
	for status, wantCalls := range map[int]int{400: 2, 413: 5} {
		onFakeClock(t, nil, func(t *testing.T, r *rig) {
			r.send(running("a", 1, 8))
			r.sim.SetFault(cvsim.Status(status, 0))
			r.send(finished("a", 2, 9))
			pass(time.Hour)
			require.Equal(t, 1+wantCalls, r.calls())
			assert.Len(t, r.sim.Calls()[2].Job.Interfaces, 8)
			assert.Len(t, r.logged("for good"), 1)
		})
	}
}

func TestShutdownIsPrompt(t *testing.T) {
	for name, tc := range map[string]struct {
		fault     cvsim.Fault
		wantTime  time.Duration
		wantCalls int
	}{
		"backing off":          {cvsim.Status(503, time.Hour), 0, 2},
		"hanging":              {cvsim.Hang(), time.Second, 2},
		"about to be answered": {cvsim.Slow(time.Millisecond), time.Millisecond, 1},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, nil, func(t *testing.T, r *rig) {
				r.sim.SetFault(tc.fault)
				r.send(finished("a", 1, 1))
				r.sim.ClearFaults()
				r.restart(nil)
				assert.Equal(t, tc.wantTime, time.Since(at(0)))
				assert.True(t, r.job("a").Final())
				assert.Equal(t, tc.wantCalls, r.calls())
			})
		})
	}
}

func TestAProbeHeedsRetryAfter(t *testing.T) {
	onFakeClock(t, settings{"max_concurrent_requests": 1}, func(t *testing.T, r *rig) {
		r.sim.SetFault(cvsim.Status(http.StatusServiceUnavailable, 0))
		r.send(manyJobs(100)...)
		r.sim.SetFault(cvsim.Status(http.StatusTooManyRequests, 10*time.Minute))
		before := r.calls()
		pass(9 * time.Minute)
		assert.Equal(t, before+1, r.calls())
	})
}
