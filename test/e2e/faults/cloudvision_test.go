package faults_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestCloudVisionFaultCostsNothing(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		fault       cvsim.Fault
		result, log string
	}{
		"down":         {cvsim.Down(), "retry", "A call to CloudVision failed"},
		"lost reply":   {cvsim.LostReply(), "retry", "A call to CloudVision failed"},
		"too slow":     {cvsim.Slow(time.Minute), "retry", "Timeout"},
		"hang":         {cvsim.Hang(), "retry", "Timeout"},
		"endless body": {cvsim.EndlessBody(), "retry", "the reply is far longer"},
		"redirect":     {cvsim.Redirect(), "setup_error", "redirects are never followed"},
		"HTML page":    {cvsim.HTMLPage(), "setup_error", "this is not CloudVision's computejob API"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := suite.Start(t, "exporters::cloudvision::timeout: 3s")
			env.CloudVision.SetFault(tc.fault)
			job := runJob(env, "train", macA)
			env.WaitForEvents(1)
			env.WaitForMetric(1, callsMetric, "result", tc.result)
			env.WaitForLog(tc.log)
			complete(env, job)
			env.WaitForEvents(2)
			expectAlive(t, env)

			env.CloudVision.ClearFaults()
			env.WaitForJob(labtest.ID(job), labtest.Completed(macA))
			env.StopCollector()
			var names []record.Name
			for _, event := range env.WaitForEvents(2) {
				names = append(names, event.Name)
			}
			assert.Equal(t, []record.Name{record.JobStarted, record.JobFinished}, names, "what the other exporter got")
		})
	}
}

func TestFinishDoesNotOvertakeASlowStart(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	env.CloudVision.SetFault(cvsim.Slow(3 * time.Second))
	job := runJob(env, "train", macA)
	env.WaitFor(func() error {
		if env.CloudVision.Counts().PeakInFlight == 0 {
			return errors.New("the start is not on its way")
		}
		return nil
	})
	env.CloudVision.ClearFaults()
	complete(env, job)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
}

func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	const rest = 4 * time.Second
	env := suite.Start(t)
	// Until the collector has listed CloudVision's jobs, its first request about one is a read.
	startJob(env, "first", macB)
	env.CloudVision.SetFault(cvsim.Status(http.StatusTooManyRequests, rest))
	job := runJob(env, "train", macA)
	env.WaitForMetric(1, callsMetric, "result", "retry")
	env.CloudVision.ClearFaults()
	complete(env, job)
	env.WaitForJob(labtest.ID(job), labtest.Completed(macA))
	got := env.CloudVision.CallsFor(labtest.ID(job))
	assert.GreaterOrEqual(t, got[1].Time.Sub(got[0].Time), rest)
}

func TestRotatedTokenFileEndsA401(t *testing.T) {
	t.Parallel()
	const rotated = "the-rotated-token"
	env, file := suite.Prepare(t), filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte(env.CloudVision.Token), 0o600))
	env.Collector.Options.Token = ""
	env.StartCollector("exporters::cloudvision::token_file: " + file)
	job := startJob(env, "train", macA)

	env.CloudVision.SetToken(rotated)
	complete(env, job)
	env.WaitForLog(`\terror\t.*CloudVision does not accept the token`)
	expectAlive(t, env)
	require.NoError(t, os.WriteFile(file, []byte(rotated+"\n"), 0o600))
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
	assert.NotContains(t, env.Collector.Log(), rotated)
}

func TestStopInTheMiddleOfAnOutage(t *testing.T) {
	t.Parallel()
	forEachSignal(t, func(t *testing.T, env *labtest.Env, stop func()) {
		env.StartCollector(noGrace)
		long := startJob(env, "long", macA)
		reportNode(env, "gpu-1", macA)
		env.CloudVision.SetFault(cvsim.Hang())
		short := runJob(env, "short", macB)
		complete(env, long)
		complete(env, short)
		env.DeleteNodeState(lab.NodeInterfaceState, "gpu-1")
		env.WaitForMetric(2, recordsMetric, "event", string(record.JobFinished))
		env.WaitForMetric(1, recordsMetric, "event", string(record.NodeRemoved))
		waitForValue(t, env, 0, unsentMetric)
		stop()

		// Only the outbox now knows how they ended.
		remove(env, long)
		remove(env, short)
		env.CloudVision.ClearFaults()
		env.StartCollector()
		env.WaitForJob(labtest.ID(long), labtest.Completed(macA))
		env.WaitForHistory(labtest.ID(short), labtest.Completed(macB))
		env.WaitForNode("gpu-1")
	})
}

func TestOneFailingKeyHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, "exporters::cloudvision::max_concurrent_requests: 1")
	cursed := startJob(env, "cursed", macA)
	env.CloudVision.SetKeyFault(labtest.ID(cursed), cvsim.Status(http.StatusInternalServerError, 0))
	complete(env, cursed)
	env.WaitForMetric(2, callsMetric, "result", "retry")

	other := startJob(env, "other", macB)
	complete(env, other)
	env.WaitForJob(labtest.ID(other), labtest.Completed(macB))
	waitForValue(t, env, 1, outboxMetric)
	env.CloudVision.ClearFaults()
	env.WaitForJob(labtest.ID(cursed), labtest.Completed(macA))
}
