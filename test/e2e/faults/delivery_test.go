package faults_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestNewSettingsHaveWhatIsOpenSentAgain(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	open, done, skipped := startJob(env, "open", macA), startJob(env, "done", macB), env.CreatePlayedJob(lab.NewJob("skipped", 1))
	env.Run(env.AddPod(skipped, "skipped"), "cpu-1")
	complete(env, done)
	reportNode(env, "gpu-1", macA)
	env.WaitForJob(labtest.ID(done), labtest.Completed(macB))
	env.WaitForLog("A job is not sent to CloudVision")
	env.StopCollector()

	next, err := lab.StartCloudVision(cvsim.Options{})
	require.NoError(t, err)
	t.Cleanup(next.Close)
	to, options := lab.Connect(env.Cluster, next), &env.Collector.Options
	env.CloudVision, options.Endpoint, options.CAFile, options.Token, options.Location = next, to.Endpoint, to.CAFile, to.Token, "corrected"
	env.StartCollector("exporters::cloudvision::allocation: node")
	env.WaitForLog("The endpoint, location or allocation has changed")
	assert.Equal(t, "corrected", env.WaitForHistory(labtest.ID(open), labtest.Running(macA)).Location)
	env.WaitForHistory(labtest.ID(skipped), labtest.Running().OnNodes("cpu-1"))
	assert.Equal(t, "corrected", env.WaitForNode("gpu-1", cvsim.Interface{Name: "ens1", MAC: macA}).Location)

	waitForValue(t, env, 0, outboxMetric)
	env.StopCollector()
	env.StartCollector()
	reportNode(env, "clock", macB)
	assert.Len(t, calls(env), 4)
}

func TestRepliesThatOnlyLookFinalAreRetried(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	g := startGateway(t, env)
	g.send(nodeEvent(record.NodeUpdated, "gpu-1", 1))
	env.CloudVision.SetKeyFault("gpu-1", cvsim.Reply(http.StatusNotFound, nil, "<html>Not Found</html>"))
	env.CloudVision.SetKeyFault("early", cvsim.Reply(http.StatusBadRequest, nil, `{"code": 9, "message": "not yet"}`))
	require.Equal(t, http.StatusOK, g.post(nodeEvent(record.NodeRemoved, "gpu-1", 2), jobEvent("early", 1, record.Running, 1)))
	env.WaitForMetric(1, callsMetric, "result", "setup_error")
	env.WaitForMetric(1, callsMetric, "result", "retry")
	env.StopCollector()
	env.CloudVision.ClearFaults()
	env.StartCollector()
	env.WaitForNode("gpu-1")
	env.WaitForJob("early", labtest.Running(labtest.MAC(0)))
}

func TestABacklogWaitsOutA503(t *testing.T) {
	t.Parallel()
	const jobs = 500
	env := suite.Prepare(t)
	g := startGateway(t, env)
	env.CloudVision.SetFault(cvsim.Status(http.StatusServiceUnavailable, 0))
	var backlog []record.Event
	for i := range jobs {
		backlog = append(backlog, jobEvent(fmt.Sprint("job-", i), 1, record.Running, 1))
	}
	require.Equal(t, http.StatusOK, g.post(backlog...))
	env.WaitForMetric(8, callsMetric, "result", "retry")
	env.WaitForMetric(1, "otelcol_exporter_cloudvision_outbox_oldest_age")
	first := env.CloudVision.Counts().Calls
	env.WaitForMetric(float64(first+3), callsMetric, "result", "retry")
	assert.Less(t, env.CloudVision.Counts().Calls, jobs/4, "most keys are never tried")
	env.CloudVision.ClearFaults()
	waitForValue(t, env, 0, outboxMetric)
	assert.Len(t, env.CloudVision.Jobs(), jobs)
}

func TestAnotherExportersRefusalsKeepNoFinishFromCloudVision(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	dead, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(dead.Release)
	env.StartCollector("processors::lifecycle::stability_delay: 1ms", "service::pipelines::logs::exporters: [cloudvision, otlp_http]",
		fmt.Sprintf("exporters::otlp_http: {endpoint: 'http://%s', sending_queue: {queue_size: 1, num_consumers: 1}}", dead.Address()))
	job := env.CreatePlayedJob(lab.NewJob("train", 1))
	pod := env.AddPod(job, "train")
	macs := []string{labtest.MAC(0)}
	env.Run(pod, "gpu-1", macs...)
	env.WaitForMetric(1, recordsMetric, "event", string(record.JobStarted))
	for i := 1; i <= 70; i++ {
		macs = append(macs, labtest.MAC(i))
		require.NoError(t, env.Cluster.Kubelet().Attach(t.Context(), pod, lab.NetworkStatus(macs[i])))
		env.WaitForMetric(float64(i), recordsMetric, "event", string(record.JobUpdated))
	}
	complete(env, job)
	env.WaitForJob(labtest.ID(job), labtest.Completed(macs...))
	env.WaitForMetric(1, "otelcol_processor_lifecycle_skipped_values", "reason", "replaced_record")
}

func TestATenantsNICDetailsCannotMakeARecordTooLarge(t *testing.T) {
	t.Parallel()
	const pods, nics = 64, 256
	env := suite.Start(t, "receivers::k8s_job::nic_details: true")
	job := env.CreatePlayedJob(lab.NewJob("tenant", pods+1))
	for i := range pods {
		entries := make([]string, nics)
		for n := range entries {
			entries[n] = fmt.Sprintf(`{"name": "rail", "interface": "%0128d", "mac": %q}`, n, labtest.MAC(i*nics+n))
		}
		pod := env.AddPod(job, fmt.Sprint("tenant-", i))
		env.Run(pod, "gpu-1")
		require.NoError(t, env.Cluster.Kubelet().Attach(t.Context(), pod, "["+strings.Join(entries, ",")+"]"))
	}
	startJob(env, "other", macA)
	complete(env, job)
	var finish lab.Event
	env.WaitFor(func() error {
		events, err := env.Collector.Events()
		i := slices.IndexFunc(events, func(event lab.Event) bool { return event.Name == record.JobFinished })
		if i < 0 {
			return errors.Join(err, errors.New("no finish"))
		}
		finish = events[i]
		return nil
	})
	assert.Len(t, finish.Job.MACs, pods*nics)
	assert.Equal(t, true, finish.Attributes["fabric.job.nics_truncated"])
	assert.InDelta(t, 14_000, len(finish.Attributes["fabric.job.nics"].([]any)), 2_000)
	env.WaitForLog(`\twarn\t.*Values were left out.*over_limit`)
}

func TestTheLogShowsTheCauseOfAFullOutboxAndTheFirstDelivery(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	env.CloudVision.SetFault(cvsim.Status(http.StatusUnauthorized, 0))
	g := startGateway(t, env, "exporters::cloudvision::max_outbox_keys: 1")
	for i := range 50 {
		g.post(jobEvent(fmt.Sprint("job-", i), 1, record.Running, 1))
	}
	env.WaitForLog("CloudVision does not accept the token")
	assert.Equal(t, 1, strings.Count(env.Collector.Log(), "the outbox is full"))
	assert.NotContains(t, env.Collector.Log(), "\n\t", "a stack trace")

	env.StopCollector()
	env.CloudVision.ClearFaults()
	// Holdings and coverage would be counted too.
	env.StartCollector("processors::lifecycle::holdings: false")
	env.WaitForLog("CloudVision has taken a first record")
	startJob(env, "train", macA)
	waitForValue(t, env, 1, "otelcol_processor_outgoing_items", "processor", "lifecycle")
}

func TestADryRunStoresNothingOfAJobThatEndedInIt(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, "exporters::cloudvision::dry_run: true")
	open, brief := runJob(env, "open", macA), runJob(env, "brief", macB)
	env.WaitForEvents(2)
	complete(env, brief)
	env.WaitForLog("Dry run.*JOB_STATE_COMPLETED")
	env.StopCollector()
	stored := fmt.Sprint(readState(t, env, lab.ExporterState))
	assert.Contains(t, stored, labtest.ID(open))
	assert.NotContains(t, stored, labtest.ID(brief))
}

func TestDaysInADurationAreExplained(t *testing.T) {
	t.Parallel()
	for _, component := range []string{"processors::lifecycle", "exporters::cloudvision"} {
		env := suite.Prepare(t)
		env.Collector.Options.Overrides = []string{component + "::retention: 7d"}
		require.Error(t, env.Collector.Start(t.Context()))
		assert.Regexp(t, `'retention'.*write 168h for 7 days`, env.Collector.Log())
	}
}
