package lifecycleprocessor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadatatest"
)

// rig is a processor on a storage extension, between a played receiver and a consumer that can refuse.
type rig struct {
	*testhost.Host
	t      testing.TB
	config *Config
	// link is that of a played exporter, which stops with the processor.
	link      *peer.Link
	processor processor.Logs
	logs      *observer.ObservedLogs
	telemetry *componenttest.Telemetry
	origin    record.Origin
	// cluster, unless empty, is named by the resource of each observation.
	cluster string

	mu sync.Mutex
	// refuse, if not empty, makes the consumer refuse the batches with a body that has this text.
	refuse            string
	offered, accepted []plog.LogRecord
	read              int
	// forHistory has the holdings and the coverage that were accepted, which are kept apart from the events.
	forHistory []record.Event
}

func newRig(tb testing.TB) *rig {
	tb.Helper()
	r := &rig{Host: testhost.New(), t: tb, config: createDefaultConfig().(*Config), link: &peer.Link{}, origin: record.Origin{Receiver: "k8s_job"}}
	r.config.Storage = testhost.DiskID()
	tb.Cleanup(r.stop)
	return r
}

func onFakeClock(t *testing.T, test func(t *testing.T, r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		require.NoError(t, r.start())
		// Until its first baseline, the processor repeats all that is open at each start.
		r.send(watched(record.SubjectJobs, time.Now()), watched(record.SubjectNodes, time.Now()))
		r.restart()
		r.forHistory = nil
		test(t, r)
	})
}

// watched is an open watermark that reaches the present.
func watched(subject record.Subject, since time.Time) record.Observation {
	return record.Observation{Watermark: &record.Watermark{Subject: subject, Since: since, Until: time.Now(), Open: true}}
}

func (r *rig) start() (err error) {
	core, logs := observer.New(zap.InfoLevel)
	r.logs, r.telemetry = logs, componenttest.NewTelemetry()
	settings := metadatatest.NewSettings(r.telemetry)
	settings.ID, settings.Logger = component.NewID(metadata.Type), zap.New(core)
	r.origin.Session += "+"
	r.processor, err = NewFactory().CreateLogs(r.t.Context(), settings, r.config, r)
	require.NoError(r.t, err)
	return r.processor.Start(r.t.Context(), r)
}

type exporterFactory struct {
	component.Factory
	peer.Links
}

func (r *rig) GetFactory(_ component.Kind, exporterType component.Type) component.Factory {
	factory := &exporterFactory{}
	if exporterType.String() == "cloudvision" {
		factory.Add(r.link)
	}
	return factory
}

func (r *rig) stop() {
	if r.processor != nil {
		require.NoError(r.t, errors.Join(r.processor.Shutdown(context.Background()), r.telemetry.Shutdown(context.Background())))
		r.processor, r.link = nil, &peer.Link{}
	}
}

func (r *rig) restart() {
	r.stop()
	require.NoError(r.t, r.start())
	synctest.Wait()
}

func (r *rig) withFile(use func(storage.Client)) {
	r.stop()
	r.Disk.WithFile(r.t, component.KindProcessor, component.NewID(metadata.Type), use)
}

func (*rig) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (r *rig) ConsumeLogs(_ context.Context, logs plog.Logs) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var batch []plog.LogRecord
	var forHistory []record.Event
	var err error
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, log := range scope.LogRecords().All() {
				if record.IsForHistory(log) && !record.IsStateChange(log) {
					event, unreadable := record.ReadForHistory(nil, log)
					assert.NoError(r.t, unreadable)
					forHistory = append(forHistory, event)
				} else {
					batch = append(batch, log)
				}
				if r.refuse != "" && strings.Contains(log.Body().Str(), r.refuse) {
					err = errors.New("refused")
				}
			}
		}
	}
	if r.offered = append(r.offered, batch...); err == nil {
		r.accepted, r.forHistory = append(r.accepted, batch...), append(r.forHistory, forHistory...)
	}
	return err
}

// taken gives all that the consumer has accepted.
func (r *rig) taken() []plog.LogRecord {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.accepted
}

func (r *rig) refusing(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.refuse = text
}

// encode gives an origin to the observations that have none.
func (r *rig) encode(observations ...record.Observation) plog.Logs {
	batch := record.NewBatch("test")
	for _, observation := range observations {
		if observation.Origin == (record.Origin{}) {
			observation.Origin = r.origin.Next()
		}
		require.NoError(r.t, batch.AddObservation(observation, time.Now()))
	}
	logs := batch.Logs()
	if r.cluster != "" {
		logs.ResourceLogs().At(0).Resource().Attributes().PutStr("k8s.cluster.name", r.cluster)
	}
	return logs
}

func (r *rig) offer(observations ...record.Observation) error {
	defer synctest.Wait()
	return r.processor.ConsumeLogs(r.t.Context(), r.encode(observations...))
}

func (r *rig) send(observations ...record.Observation) {
	r.t.Helper()
	require.NoError(r.t, r.offer(observations...))
}

// expect checks, in short and in any order, what was accepted since it was last called.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	var got []string
	for _, log := range r.accepted[r.read:] {
		event, _, err := record.ReadStateChange(nil, log)
		require.NoError(r.t, err)
		if job := event.Job; job != nil {
			got = append(got, strings.Join(strings.Fields(fmt.Sprint(job.ID, " ", job.State, " ", job.Reason, " ", job.Nodes)), " "))
		} else {
			got = append(got, fmt.Sprint(event.Node.Name, " has ", len(event.Node.Interfaces)))
		}
	}
	r.read = len(r.accepted)
	require.ElementsMatch(r.t, want, got)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func batchJob() record.Kind  { return record.Kind{Group: "batch", Name: "Job"} }
func jobSet() record.Kind    { return record.Kind{Group: "jobset.x-k8s.io", Name: "JobSet"} }
func nodeState() record.Kind { return record.Kind{Group: "example.com", Name: "NodeState"} }

// job is a snapshot with one running pod on each node.
func job(uid string, nodes ...string) record.Observation {
	snapshot := &record.JobSnapshot{
		Key: uid, GroupBy: "top_owner", Status: record.Status{ExpectedPods: len(nodes)},
		Workload: record.Workload{UID: uid, Name: uid, Namespace: "ml", Kind: batchJob()},
	}
	for _, node := range nodes {
		snapshot.Pods = append(snapshot.Pods, record.Pod{
			UID: "pod-on-" + node, Name: node, Node: node, Phase: record.PodRunning,
			Start: time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC), MACs: mac.Set{{2, node[0]}},
		})
	}
	return record.Observation{Job: snapshot}
}

func changed(observation record.Observation, change func(*record.JobSnapshot)) record.Observation {
	change(observation.Job)
	return observation
}

func completed(s *record.JobSnapshot) { s.Status.Outcome = record.Completed }
func ofJobSet(s *record.JobSnapshot)  { s.Workload.Kind = jobSet() }

func jobMarker(kind record.Kind, namespace string, keys ...string) record.Observation {
	return record.Observation{Marker: &record.Marker{
		Subject: record.SubjectJobs, GroupBy: "top_owner", Keys: keys,
		Scope: record.Scope{Kinds: []record.Kind{kind}, Namespaces: []string{namespace}},
	}}
}

func node(name string) record.Observation {
	return record.Observation{Node: &record.NodeSnapshot{
		Name: name, Kind: nodeState(), Namespace: "net", Interfaces: []record.Interface{{Name: "eth0", MAC: mac.Addr{2, 1}}},
	}}
}

func nodeMarker(subject record.Subject, namespace string, keys ...string) record.Observation {
	return record.Observation{Marker: &record.Marker{
		Subject: subject, Keys: keys, Scope: record.Scope{Kinds: []record.Kind{nodeState()}, Namespaces: []string{namespace}},
	}}
}
