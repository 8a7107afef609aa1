package record

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

func holdings() Event {
	return Event{
		Name: JobHoldings, Time: at(11), Source: "s", Number: 7, CatchUp: true, Job: &Job{ID: "u-2", Workload: finish().Job.Workload},
		Holdings: []Holding{
			{
				ID: "h", Pod: "p", PodUID: "p-uid", Node: "gpu-a", Start: at(1).Add(5), End: at(9), StartUnseen: true, EndUnseen: true, Unconfirmed: at(8),
				NICs: PackNICs(HeldNIC{rail(), "ml/rail"}, HeldNIC{Network: HostNetwork}),
			},
			{ID: "open", Node: "gpu-b", Start: at(2), NICs: PackNICs(HeldNIC{})},
		},
	}
}

func coverage() Event {
	return Event{Name: SourceCoverage, Time: at(11), Source: "s", Coverage: &Coverage{
		Watermark: Watermark{Subject: SubjectJobs, Since: at(0), Until: at(10), Open: true}, First: 3, Last: 7,
	}}
}

func TestTheRecordsOfAHistoryReadBackAsWritten(t *testing.T) {
	unwatched := Event{Name: SourceCoverage, Time: at(0), Source: "s", Coverage: &Coverage{Watermark: Watermark{Subject: SubjectNodes}}}
	for _, event := range []Event{holdings(), coverage(), unwatched, finish(), inventory()} {
		resource, log := encode(event)
		require.True(t, IsForHistory(log))
		read, err := ReadForHistory(resource, log)
		require.NoError(t, err)
		assert.Equal(t, event, read)
	}
}

func TestHoldingsAndCoverageAreNoStateChanges(t *testing.T) {
	for _, event := range []Event{holdings(), coverage()} {
		_, log := encode(event)
		assert.False(t, IsStateChange(log), "CloudVision would be sent %s", event.Name)
	}
}

// The names here are public, as a gateway of another release reads them.
func TestTheAttributesOfHoldingsAndCoverage(t *testing.T) {
	_, log := encode(holdings())
	assert.Equal(t, "fabric.job.holdings", log.EventName())
	assert.Equal(t, "Job ml/llama: 2 holdings began, ended or changed", log.Body().Str())
	attrs := log.Attributes().AsRaw()
	assert.Subset(t, attrs, map[string]any{"fabric.job.id": "u-2", "fabric.source.id": "s", "fabric.record.number": int64(7)})
	assert.Equal(t, map[string]any{
		"id": "h", "pod": "p", "pod_uid": "p-uid", "node": "gpu-a", "start_time": "2026-01-31T02:01:00.000000005Z", "end_time": "2026-01-31T02:09:00Z",
		"start_unseen": true, "end_unseen": true, "unconfirmed_since": "2026-01-31T02:08:00Z",
		"nics": []any{
			map[string]any{
				"name": "net1", "mac": "02:00:00:00:00:01", "ips": []any{"192.0.2.1"},
				"pci_address": "0000:3b:00.2", "rdma_device": "mlx5_2", "master": "rail0", "network": "ml/rail",
			},
			map[string]any{"network": "host"},
		},
	}, attrs["fabric.job.holdings"].([]any)[0])

	_, log = encode(coverage())
	assert.Equal(t, "fabric.coverage", log.EventName())
	assert.Equal(t, plog.SeverityNumberDebug, log.SeverityNumber())
	assert.Equal(t, "The jobs have been watched since 2026-01-31T02:00:00Z", log.Body().Str())
	attrs = log.Attributes().AsRaw()
	delete(attrs, "log.record.uid")
	assert.Equal(t, map[string]any{
		"fabric.source.id": "s", "fabric.coverage.subject": "jobs", "fabric.coverage.open": true,
		"fabric.coverage.since": "2026-01-31T02:00:00Z", "fabric.coverage.until": "2026-01-31T02:10:00Z",
		"fabric.coverage.first_record": int64(3), "fabric.coverage.last_record": int64(7),
	}, attrs)
}

func TestABadRecordOfAHistoryIsRefusedWhole(t *testing.T) {
	list := func(m pcommon.Map, key string) pcommon.Slice {
		value, _ := m.Get(key)
		return value.Slice()
	}
	holding := func(m pcommon.Map) pcommon.Map { return list(m, attrJobHoldings).At(0).Map() }
	const badItem = "attribute fabric.job.holdings has an item that cannot be read"
	for name, c := range map[string]struct {
		event Event
		spoil func(pcommon.Map)
		want  string
	}{
		"no source":    {holdings(), func(m pcommon.Map) { m.Remove(attrSourceID) }, "attribute fabric.source.id is missing"},
		"no run":       {holdings(), func(m pcommon.Map) { m.Remove(attrJobID) }, "attribute fabric.job.id is missing"},
		"a bad number": {holdings(), func(m pcommon.Map) { m.PutStr(attrRecordNumber, "7") }, "attribute fabric.record.number must be of type Int, not Str"},
		"no list":      {holdings(), func(m pcommon.Map) { m.PutStr(attrJobHoldings, "[]") }, "attribute fabric.job.holdings must be of type Slice, not Str"},
		"no holdings":  {holdings(), func(m pcommon.Map) { m.Remove(attrJobHoldings) }, "attribute fabric.job.holdings is missing or empty"},
		"no map":       {holdings(), func(m pcommon.Map) { list(m, attrJobHoldings).AppendEmpty().SetInt(1) }, badItem},
		"no node":      {holdings(), func(m pcommon.Map) { holding(m).Remove(keyNode) }, badItem},
		"a bad end":    {holdings(), func(m pcommon.Map) { holding(m).PutStr(keyEndTime, "noon") }, badItem},
		"a bad NIC":    {holdings(), func(m pcommon.Map) { list(holding(m), keyNICs).AppendEmpty().SetStr("net2") }, badItem},
		"a bad MAC":    {holdings(), func(m pcommon.Map) { list(holding(m), keyNICs).At(0).Map().PutStr(keyMAC, "****") }, badItem},
		"a bad subject": {
			coverage(), func(m pcommon.Map) { m.PutStr(attrCoverageSubject, "pods") }, `attribute fabric.coverage.subject must be jobs or nodes, not "pods"`,
		},
		"a bad time": {coverage(), func(m pcommon.Map) { m.PutStr(attrCoverageUntil, "noon") }, "attribute fabric.coverage.until must be an RFC 3339"},
	} {
		t.Run(name, func(t *testing.T) {
			resource, log := encode(c.event)
			c.spoil(log.Attributes())
			_, err := ReadForHistory(resource, log)
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestSightingsAndWatermarksReadBackAsWritten(t *testing.T) {
	sightings := &Sightings{Key: "u", Workload: finish().Job.Workload, Pods: []Sighting{{
		UID: "p-uid", Name: "p", Node: "gpu-a", Serial: 2, Start: at(0), End: at(3), EndUnseen: true, Unconfirmed: at(2), Last: true,
		Changes: []NICChange{{At: at(1), NICs: PackNICs(HeldNIC{rail(), "ml/rail"}), Unseen: true, Partial: true}},
	}}}
	for _, observation := range []Observation{{Sightings: sightings}, {Watermark: &coverage().Coverage.Watermark}} {
		assert.Equal(t, observation, throughARecord(t, observation))
	}
}

func TestAJobWithoutPodsHasItsOwnerAndAliases(t *testing.T) {
	event := holdings()
	event.Job.Workload = Workload{Name: "train@gpu", User: "ada", Account: "vision", Aliases: []string{"3_1", "4", "3"}}
	resource, log := encode(event)
	read, err := ReadForHistory(resource, log)
	require.NoError(t, err)
	assert.Equal(t, event, read)
	attrs := log.Attributes().AsRaw()
	assert.Subset(t, attrs, map[string]any{"fabric.job.user": "ada", "fabric.job.account": "vision", "fabric.job.aliases": []any{"3_1", "4", "3"}})

	event.Holdings = []Holding{{ID: "h", PodUID: "opaque", Node: "gpu-b", Start: at(2)}}
	event.Job.User, event.Job.Aliases = strings.Repeat("u", 2*maxText), append([]string{strings.Repeat("9", 65)}, strings.Fields("1 2 3 4 5 6 7 8 9")...)
	_, log = encode(event)
	assert.Subset(t, log.Attributes().AsRaw(), map[string]any{
		"fabric.job.user": Truncate(event.Job.User), "fabric.job.aliases": []any{"1", "2", "3", "4", "5", "6", "7", "8"},
		"fabric.job.holdings": []any{map[string]any{"id": "h", "node": "gpu-b", "start_time": "2026-01-31T02:02:00Z", "nics": []any{}}},
	})

	_, log = encode(Event{Name: PortFault, Fault: &Fault{Jobs: []FaultJob{{ID: "4@lab", Workload: read.Job.Workload}}}})
	assert.Equal(t, []any{map[string]any{"id": "4@lab", "name": "train@gpu", "user": "ada", "account": "vision"}}, log.Attributes().AsRaw()["fabric.fault.jobs"])
}
