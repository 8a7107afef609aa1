package faults_test

import (
	"bytes"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// gateway is a collector that also takes records over OTLP.
type gateway struct {
	t   *testing.T
	env *labtest.Env
	url string
}

func startGateway(t *testing.T, env *labtest.Env, overrides ...string) gateway {
	t.Helper()
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	env.StartCollector(append(overrides,
		"receivers::otlp::protocols::http::endpoint: "+port.Address(),
		"service::pipelines::logs::receivers: [k8s_job, node_state, otlp]")...)
	return gateway{t, env, "http://" + port.Address() + "/v1/logs"}
}

func (g gateway) encode(batch *record.Batch, events ...record.Event) []byte {
	for _, event := range events {
		batch.AddEvent(event)
	}
	body, err := (&plog.JSONMarshaler{}).MarshalLogs(batch.Logs())
	require.NoError(g.t, err)
	return body
}

func (g gateway) postJSON(body []byte) (status int) {
	request, err := http.NewRequestWithContext(g.t.Context(), http.MethodPost, g.url, bytes.NewReader(body))
	require.NoError(g.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	require.NoError(g.t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func (g gateway) post(events ...record.Event) (status int) {
	return g.postJSON(g.encode(record.NewBatch("test"), events...))
}

// send posts records and waits until the outbox is empty again.
func (g gateway) send(events ...record.Event) {
	g.t.Helper()
	require.Equal(g.t, http.StatusOK, g.post(events...))
	waitForValue(g.t, g.env, 0, outboxMetric)
}

func at(second int) time.Time { return time.Date(2025, 1, 1, 0, 0, second, 0, time.UTC) }

// jobEvent has the first macCount of labtest's MACs.
func jobEvent(id string, second int, state record.State, macCount int) record.Event {
	macs := make([]mac.Addr, macCount)
	for i := range macs {
		macs[i], _ = mac.Parse(labtest.MAC(i))
	}
	event := record.Event{Name: record.JobUpdated, Time: at(second), Job: &record.Job{
		Workload: record.Workload{Name: id}, ID: id, State: state, Start: at(0), MACs: mac.NewSet(macs...),
	}}
	if state.Final() {
		event.Name, event.Job.End = record.JobFinished, at(second)
	}
	return event
}

func nodeEvent(event record.Name, node string, second int) record.Event {
	addr, _ := mac.Parse(macA)
	return record.Event{Name: event, Time: at(second), Node: &record.Node{Name: node, Interfaces: []record.Interface{{Name: "ens1", MAC: addr}}}}
}

func TestRecordsTwiceAndOutOfOrder(t *testing.T) {
	t.Parallel()
	g := startGateway(t, suite.Prepare(t))
	newest := []record.Event{jobEvent("done", 3, record.Completed, 1), jobEvent("grown", 2, record.Running, 2), nodeEvent(record.NodeRemoved, "gone", 2)}
	late := []record.Event{
		jobEvent("done", 1, record.Running, 1), jobEvent("done", 4, record.Running, 1),
		jobEvent("grown", 1, record.Running, 1), nodeEvent(record.NodeUpdated, "gone", 1),
	}
	g.send(newest...)
	for range 2 {
		g.send(newest...)
		g.send(late...)
		waitForValue(t, g.env, 7, "otelcol_exporter_cloudvision_skipped_records", "reason", "stale")
		g.env.StopCollector()
		g.env.StartCollector()
	}
	g.env.WaitForHistory("done", labtest.Completed(labtest.MAC(0)))
	g.env.WaitForHistory("grown", labtest.Running(labtest.MAC(0), labtest.MAC(1)))
	assert.Len(t, g.env.CloudVision.Calls(), len(newest))
	assert.Empty(t, g.env.CloudVision.Nodes())
}

func TestInvalidRecordIsTheSendersFaultAndCostsNoOther(t *testing.T) {
	t.Parallel()
	g := startGateway(t, suite.Prepare(t))
	assert.Equal(t, http.StatusBadRequest, g.post(jobEvent("empty", 1, record.Running, 0), jobEvent("sound", 1, record.Running, 1)))
	g.env.WaitForJob("sound", labtest.Running(labtest.MAC(0)))
}

func TestOddNamesStayText(t *testing.T) {
	t.Parallel()
	g := startGateway(t, suite.Prepare(t))
	const odd, forged = "gpu-1&key.id=gpu-2 #%2F?", "train\nFORGED line"
	g.send(nodeEvent(record.NodeUpdated, "gpu-1", 1), nodeEvent(record.NodeUpdated, "gpu-2", 1), nodeEvent(record.NodeUpdated, odd, 1))
	assert.Contains(t, g.env.CloudVision.Nodes(), odd)
	g.send(nodeEvent(record.NodeRemoved, odd, 2))
	assert.NotContains(t, g.env.CloudVision.Nodes(), odd)
	assert.Len(t, g.env.CloudVision.Nodes(), 2)

	g.env.CloudVision.SetKeyFault(forged, cvsim.Reply(http.StatusBadRequest, nil, "no\nFORGED reply"))
	g.send(jobEvent(forged, 1, record.Running, 1))
	g.env.WaitForLog("CloudVision refused a record for good.*FORGED line")
	assert.NotContains(t, g.env.Collector.Log(), "\nFORGED")
	assert.NotContains(t, g.env.WaitForEvents(5)[4].Body, "\n")
}

func TestJobTooBigForOneMessageStillEnds(t *testing.T) {
	t.Parallel()
	const tooMany = 60_000
	g := startGateway(t, suite.Prepare(t))
	g.send(jobEvent("grew", 1, record.Running, 1))
	g.send(jobEvent("grew", 2, record.Failed, tooMany), jobEvent("born-big", 2, record.Completed, tooMany))
	g.env.WaitForLog(`\twarn\t.*it is sent again with an incomplete list.*born-big`)
	g.env.WaitForJob("grew", labtest.Failed(labtest.MAC(0)))
	job, _ := g.env.CloudVision.Job("born-big")
	assert.Equal(t, cvsim.StateCompleted, job.State)
	assert.Equal(t, 50_000, len(job.Interfaces)) //nolint:testifylint // Len would print them all.
}

func TestFullOutboxRefusesOnlyNewKeysAndRetryably(t *testing.T) {
	t.Parallel()
	g := startGateway(t, suite.Prepare(t), "exporters::cloudvision::max_outbox_keys: 2")
	g.env.CloudVision.SetFault(cvsim.Down())
	for i, want := range []int{http.StatusOK, http.StatusOK, http.StatusServiceUnavailable} {
		assert.Equal(t, want, g.post(jobEvent(fmt.Sprint("job-", i), 1, record.Running, 1)))
	}
	assert.Equal(t, http.StatusOK, g.post(jobEvent("job-0", 2, record.Completed, 1)))
	local := runJob(g.env, "local", macA)
	g.env.WaitForLog(`The next component refuses records.*the outbox is full \(max_outbox_keys is 2\)`)

	g.env.CloudVision.ClearFaults()
	g.env.WaitForHistory("job-0", labtest.Completed(labtest.MAC(0)))
	g.env.WaitForHistory(labtest.ID(local), labtest.Running(macA))
}
