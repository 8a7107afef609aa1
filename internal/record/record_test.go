package record

import (
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

func at(minute int) time.Time { return time.Date(2026, 1, 31, 2, minute, 0, 0, time.UTC) }

func rail() Interface {
	return Interface{
		Name: "net1", MAC: mac.Addr{2, 0, 0, 0, 0, 1}, IPs: []netip.Addr{netip.MustParseAddr("192.0.2.1")},
		PCIAddress: "0000:3b:00.2", RDMADevice: "mlx5_2", Parent: "rail0",
	}
}

func finish() Event {
	return Event{Name: JobFinished, Time: at(11), Resource: Resource{"k8s.cluster.name": "west"}, Job: &Job{
		Workload: Workload{UID: "u", Name: "llama", Namespace: "ml", Kind: Kind{"batch", "Job"}, Queue: "q", Labels: map[string]string{"team": "nlp"}},
		ID:       "u-2", State: Failed, Reason: "BackoffLimitExceeded", Start: at(0), End: at(10),
		Nodes: []string{"gpu-a", "gpu-b"}, MACs: mac.Set{rail().MAC}, NICs: []PodNIC{{Interface: rail(), Pod: "p", Node: "gpu-a"}},
		UnresolvedNICs: 1, HostNetwork: true, Tenant: true,
	}}
}

func inventory() Event {
	ports := []Port{{Name: rail().Parent, Switch: "leaf-7", SwitchPort: "Ethernet12/1"}}
	return Event{Name: NodeUpdated, Time: at(1), Node: &Node{Name: "gpu-a", Interfaces: []Interface{rail()}, Ports: ports}}
}

func encode(event Event) (Resource, plog.LogRecord) {
	batch := NewBatch("test")
	batch.AddEvent(event)
	return firstOf(batch.Logs())
}

func firstOf(logs plog.Logs) (Resource, plog.LogRecord) {
	resource := logs.ResourceLogs().At(0)
	return ReadResource(resource.Resource()), resource.ScopeLogs().At(0).LogRecords().At(0)
}

// The names here are public. Backends and dashboards depend on each.
func TestTheAttributesOfAJob(t *testing.T) {
	_, log := encode(finish())
	assert.Equal(t, "fabric.job.finished", log.EventName())
	assert.Equal(t, plog.SeverityNumberWarn, log.SeverityNumber())
	assert.Equal(t, "Job ml/llama failed (BackoffLimitExceeded) after 10m0s, having held 2 nodes and 1 NIC", log.Body().Str())
	attrs := log.Attributes().AsRaw()
	assert.Len(t, attrs["log.record.uid"], 36)
	delete(attrs, "log.record.uid")
	assert.Equal(t, map[string]any{
		"fabric.job.id": "u-2", "fabric.job.uid": "u", "fabric.job.name": "llama", "k8s.namespace.name": "ml",
		"fabric.job.kind": "Job", "fabric.job.api_group": "batch", "fabric.job.queue": "q", "fabric.job.label.team": "nlp",
		"fabric.job.state": "failed", "fabric.job.reason": "BackoffLimitExceeded", "fabric.job.type": "tenant",
		"fabric.job.start_time": "2026-01-31T02:00:00Z", "fabric.job.end_time": "2026-01-31T02:10:00Z",
		"fabric.job.nodes": []any{"gpu-a", "gpu-b"}, "fabric.job.macs": []any{"02:00:00:00:00:01"},
		"fabric.job.host_network": true, "fabric.job.unresolved_nics": int64(1),
		"fabric.job.nics": []any{map[string]any{
			"pod": "p", "node": "gpu-a", "name": "net1", "mac": "02:00:00:00:00:01", "ips": []any{"192.0.2.1"},
			"pci_address": "0000:3b:00.2", "rdma_device": "mlx5_2", "master": "rail0",
		}},
	}, attrs)
}

func TestEventsReadBackAsWritten(t *testing.T) {
	for _, event := range []Event{finish(), inventory(), {Name: NodeRemoved, Time: at(2), Node: &Node{Name: "gpu-a"}}} {
		read, skipped, err := ReadStateChange(encode(event))
		require.NoError(t, err)
		assert.Zero(t, skipped)
		assert.Equal(t, event, read)
	}
}

func TestTheRecordUIDFollowsSubjectAndTime(t *testing.T) {
	later, other := finish(), finish()
	later.Time, other.Job.ID = later.Time.Add(time.Nanosecond), "v"
	uids := map[string]bool{finish().uid(): true, later.uid(): true, other.uid(): true}
	assert.Len(t, uids, 3)
	assert.Contains(t, uids, finish().uid())
}

func TestTheBodyIsOneLine(t *testing.T) {
	_, log := encode(Event{Name: JobBlocked, Time: at(0), Job: &Job{
		Workload: Workload{Name: "a\nb", Kind: Kind{Name: "Job"}}, Reason: string(ImageNotFound),
		Pod: PodDetail{Name: "p", Container: "c", Message: "no\r\nimage\u2028"},
	}})
	assert.Equal(t, "Job a b cannot start (image_not_found): container c of pod p: no  image ", log.Body().Str())
	assert.NotContains(t, log.Attributes().AsRaw(), "fabric.job.state")
}

func TestABadRecordIsRefusedByAttribute(t *testing.T) {
	for want, spoil := range map[string]func(pcommon.Map){
		"fabric.job.id is missing":                    func(m pcommon.Map) { m.Remove(attrJobID) },
		"fabric.job.name must be of type Str":         func(m pcommon.Map) { m.PutInt(attrJobName, 1) },
		"fabric.job.state must be completed":          func(m pcommon.Map) { m.PutStr(attrJobState, "running") },
		"fabric.job.start_time must be an RFC 3339":   func(m pcommon.Map) { m.PutStr(attrJobStartTime, "noon") },
		"fabric.job.end_time is before":               func(m pcommon.Map) { m.PutStr(attrJobEndTime, "2020-01-01T00:00:00Z") },
		"fabric.job.type must be":                     func(m pcommon.Map) { m.PutStr(attrJobType, "guest") },
		"fabric.job.nodes or fabric.job.macs must ha": func(m pcommon.Map) { m.Remove(attrJobNodes); m.PutEmptySlice(attrJobMACs) },
	} {
		resource, log := encode(finish())
		spoil(log.Attributes())
		_, _, err := ReadStateChange(resource, log)
		assert.ErrorContains(t, err, want)
	}
}

func TestABadItemSpoilsOnlyItself(t *testing.T) {
	resource, log := encode(finish())
	require.NoError(t, log.Attributes().PutEmptySlice(attrJobMACs).FromRaw([]any{"02:00:00:00:00:0B", 7, "ff:ff:ff:ff:ff:ff", "02:00:00:00:00:0a"}))
	event, skipped, err := ReadStateChange(resource, log)
	require.NoError(t, err)
	assert.Equal(t, 2, skipped)
	assert.Equal(t, []string{"02:00:00:00:00:0a", "02:00:00:00:00:0b"}, event.Job.MACs.Strings())
}

func TestShortenCutsBetweenCharacters(t *testing.T) {
	assert.Equal(t, "a"+strings.Repeat("é", 511)+"…", Truncate("a"+strings.Repeat("é", 600)))
}

func snapshotOf(pods int) Observation {
	snapshot := &JobSnapshot{Key: "u", Workload: finish().Job.Workload, Status: Status{ExpectedPods: pods}}
	for i := range byte(pods) {
		pod := Pod{UID: "0b5c6f0e-7d0c-4c59-9b3a-3f1d2a6c8e11", Name: "llama-worker-0-x7k2p", Node: "gpu-0001", Phase: PodRunning, Start: at(0)}
		for nic := range byte(8) {
			pod.MACs = append(pod.MACs, mac.Addr{2, 0, 0, 0, i, nic})
		}
		snapshot.Pods = append(snapshot.Pods, pod)
	}
	return Observation{Origin: Origin{Receiver: "k8s_job", Session: "s", Sequence: 1}, Job: snapshot}
}

func throughARecord(tb testing.TB, observation Observation) Observation {
	tb.Helper()
	batch := NewBatch("test")
	require.NoError(tb, batch.AddObservation(observation, at(0)))
	_, log := firstOf(batch.Logs())
	read, err := ReadObservation(log)
	require.NoError(tb, err)
	return read
}

func TestObservationsReadBackAsWritten(t *testing.T) {
	assert.Equal(t, snapshotOf(2), throughARecord(t, snapshotOf(2)))
}

// FuzzCodec takes a record's attributes as OTLP JSON. What is accepted must come out the same when written and read again.
func FuzzCodec(f *testing.F) {
	batch := NewBatch("test")
	batch.AddEvent(finish())
	batch.AddEvent(inventory())
	require.NoError(f, batch.AddObservation(snapshotOf(1), at(0)))
	seed, err := (&plog.JSONMarshaler{}).MarshalLogs(batch.Logs())
	require.NoError(f, err)
	f.Add(seed)
	f.Add([]byte(strings.ReplaceAll(string(seed), `"stringValue":"`, `"stringValue":"\n`)))

	f.Fuzz(func(t *testing.T, data []byte) {
		logs, err := (&plog.JSONUnmarshaler{}).UnmarshalLogs(data)
		if err != nil {
			return
		}
		for _, resource := range logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, log := range scope.LogRecords().All() {
					checkRecord(t, log)
				}
			}
		}
	})
}

func checkRecord(t *testing.T, log plog.LogRecord) {
	t.Helper()
	if IsObservation(log) {
		if observation, err := ReadObservation(log); err == nil {
			once := throughARecord(t, observation)
			require.Equal(t, once, throughARecord(t, once))
		}
		return
	}
	if !IsStateChange(log) {
		return
	}
	event, _, err := ReadStateChange(nil, log)
	if err != nil {
		require.Contains(t, err.Error(), "attribute ")
		return
	}
	event.Time = at(0)
	resource, written := encode(event)
	require.NotContains(t, written.Body().Str(), "\n")
	again, skipped, err := ReadStateChange(resource, written)
	require.NoError(t, err)
	require.Zero(t, skipped)
	require.Equal(t, event, again)
}

func BenchmarkSnapshotCodec(b *testing.B) {
	observation := snapshotOf(16)
	b.ReportAllocs()
	for b.Loop() {
		throughARecord(b, observation)
	}
}

func BenchmarkEventCodec(b *testing.B) {
	event := finish()
	for _, pod := range snapshotOf(16).Job.Pods {
		event.Job.MACs = append(event.Job.MACs, pod.MACs...)
	}
	b.ReportAllocs()
	for b.Loop() {
		_, _, err := ReadStateChange(encode(event))
		require.NoError(b, err)
	}
}
