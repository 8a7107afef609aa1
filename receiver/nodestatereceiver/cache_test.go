package nodestatereceiver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/metric/metricdata/metricdatatest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/nodetest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadatatest"
)

var scopeA, scopeB = scope{discoveryKind, "a"}, scope{discoveryKind, "b"}

func observationsIn(t *testing.T, batches ...plog.Logs) []record.Observation {
	t.Helper()
	var observations []record.Observation
	for _, logs := range batches {
		for _, log := range logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
			observation, err := record.ReadObservation(log)
			require.NoError(t, err)
			observations = append(observations, observation)
		}
	}
	return observations
}

// rig is a cache and its queue on a fake clock. The test plays the watches of namespaces a and b.
type rig struct {
	*cache
	t         *testing.T
	sink      consumertest.LogsSink
	refusing  atomic.Bool
	refusals  atomic.Int64
	telemetry *componenttest.Telemetry
	source    *observations
	// watermarks has those that take has kept apart, and sequences the places of all that it has read.
	watermarks []record.Watermark
	sequences  []uint64
}

const maxRefusals = 10_000

func withRig(t *testing.T, test func(r *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, telemetry: componenttest.NewTelemetry()}
		settings := metadatatest.NewSettings(r.telemetry)
		telemetry, err := newTelemetry(settings)
		require.NoError(t, err)
		next, err := consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
			if r.refusing.Load() {
				// A loop without a pause would keep the fake clock from moving, and the test from ending.
				if r.refusals.Add(1) == maxRefusals {
					t.Errorf("%d calls were refused", maxRefusals)
					r.refusing.Store(false)
				}
				return errors.New("full")
			}
			return r.sink.ConsumeLogs(ctx, logs)
		})
		require.NoError(t, err)
		r.cache = newCache(&Config{Source: sourceDiscovery, Namespaces: kube.Namespaces{"a", "b"}}, telemetry)
		r.source = newObservations(r.cache, newHealthCache(settings.Logger), settings, next)

		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { r.source.queue.Run(ctx) })
		defer running.Wait()
		defer cancel()
		r.setScopes([]scope{scopeA, scopeB})
		test(r)
	})
}

// object makes a state object with one NIC, or with an empty status.
func (r *rig) object(in scope, node, nic string, created int64) *stateObject {
	status := `{}`
	if nic != "" {
		status = fmt.Sprintf(`{"interfaces":{"name":%q,"mac":"02:00:00:00:00:01"}}`, nic)
	}
	object := mustRead(r.t, status)
	object.node, object.kind, object.namespace, object.created = node, in.kind, in.namespace, created
	return object
}

// listAll starts from gpu-1 and its object in namespace a, all sent.
func (r *rig) listAll() {
	r.statesListed(scopeA, []*stateObject{r.object(scopeA, "gpu-1", "rail0", 1)})
	r.statesListed(scopeB, nil)
	r.nodesListed([]*nodeObject{{name: "gpu-1"}, {name: "cpu-1"}})
	r.sends("gpu-1: a/rail0", "node_states: gpu-1", "nodes: cpu-1 gpu-1")
}

func (r *rig) take(after time.Duration) []record.Observation {
	time.Sleep(after)
	synctest.Wait()
	defer r.sink.Reset()
	return slices.DeleteFunc(observationsIn(r.t, r.sink.AllLogs()...), func(observation record.Observation) bool {
		if r.sequences = append(r.sequences, observation.Origin.Sequence); observation.Watermark != nil {
			r.watermarks = append(r.watermarks, *observation.Watermark)
		}
		return observation.Watermark != nil
	})
}

func (r *rig) sends(want ...string) {
	r.t.Helper()
	var got []string
	for _, observation := range r.take(time.Minute) {
		got = append(got, nodetest.Summary(observation))
	}
	require.ElementsMatch(r.t, want, got)
}

func TestWhatIsSent(t *testing.T) {
	for name, test := range map[string]func(r *rig){
		"nothing for an update or a new list that changes no NIC": func(r *rig) {
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail0", 1))
			r.nodeSeen(&nodeObject{name: "gpu-1"})
			r.nodeSeen(&nodeObject{name: "cpu-2"})
			r.sends()
			r.statesInterrupted(scopeA, kube.Stale)
			r.statesListed(scopeA, []*stateObject{r.object(scopeA, "gpu-1", "rail0", 1)})
			r.sends("node_states: gpu-1")
		},
		"the newest object that is not empty, and gone only with the last": func(r *rig) {
			r.stateChanged(scopeB, r.object(scopeB, "gpu-1", "", 2))
			r.sends("gpu-1: a/rail0")
			r.stateChanged(scopeB, r.object(scopeB, "gpu-1", "rail1", 2))
			r.sends("gpu-1: b/rail1")
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail2", 3))
			r.sends("gpu-1: a/rail2")
			r.stateDeleted(r.object(scopeA, "gpu-1", "", 3))
			r.sends("gpu-1: b/rail1")
			r.stateDeleted(r.object(scopeB, "gpu-1", "", 2))
			r.sends("gpu-1: StateGone")
		},
		"an emptied status as unknown": func(r *rig) {
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "", 1))
			r.sends("gpu-1:")
		},
		"no StateGone or marker while another namespace cannot be read": func(r *rig) {
			r.statesInterrupted(scopeB, kube.Stale)
			r.statesListed(scopeA, nil)
			r.sends("gpu-1:")
			r.statesListed(scopeB, nil)
			r.sends("node_states:")
		},
		"no marker if a watch fails before its turn": func(r *rig) {
			r.statesListed(scopeB, nil)
			r.statesInterrupted(scopeB, kube.Stale)
			r.nodesListed([]*nodeObject{{name: "gpu-1"}, {name: "cpu-1"}})
			r.nodesInterrupted(kube.Stale)
			r.sends()
		},
		"deletions that were missed in an outage": func(r *rig) {
			r.statesInterrupted(scopeA, kube.Stale)
			r.nodesInterrupted(kube.Stale)
			r.sends()
			r.statesListed(scopeA, nil)
			r.nodesListed([]*nodeObject{{name: "cpu-1"}})
			r.sends("gpu-1: StateGone NodeGone", "node_states:", "nodes: cpu-1")
		},
		"no StateGone for the objects of a stopped watch": func(r *rig) {
			r.setScopes([]scope{scopeB})
			r.statesListed(scopeA, nil)
			r.nodeDeleted(&nodeObject{name: "gpu-1"})
			r.sends("gpu-1: NodeGone", "node_states: gpu-1")
			r.setScopes([]scope{scopeA, scopeB})
			r.statesListed(scopeA, nil)
			r.sends("gpu-1: StateGone NodeGone", "node_states:")
		},
		"no StateGone when no kind is served": func(r *rig) {
			r.setScopes(nil)
			r.nodeDeleted(&nodeObject{name: "cpu-1"})
			r.sends("gpu-1:", "cpu-1: NodeGone")
		},
		"a Node that goes and comes back": func(r *rig) {
			r.nodeDeleted(&nodeObject{name: "gpu-1"})
			r.sends("gpu-1: a/rail0 NodeGone")
			r.nodeSeen(&nodeObject{name: "gpu-1"})
			r.sends("gpu-1: a/rail0")
		},
		"the deletion of a Node without a state object": func(r *rig) {
			r.nodeDeleted(&nodeObject{name: "cpu-1"})
			r.sends("cpu-1: StateGone NodeGone")
		},
		"no NodeGone while Nodes cannot be read": func(r *rig) {
			r.nodesInterrupted(kube.Stale)
			r.stateChanged(scopeA, r.object(scopeA, "gpu-2", "rail0", 1))
			r.sends("gpu-2: a/rail0")
		},
		"the present truth after a refusal": func(r *rig) {
			r.refusing.Store(true)
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail1", 1))
			r.statesListed(scopeB, nil)
			r.sends()
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", "rail2", 1))
			r.nodeSeen(&nodeObject{name: "gpu-2"})
			r.stateChanged(scopeB, r.object(scopeB, "gpu-2", "rail0", 1))
			r.sends()
			r.refusing.Store(false)
			r.sends("gpu-1: a/rail2", "gpu-2: b/rail0", "node_states: gpu-1 gpu-2")
		},
	} {
		t.Run(name, func(t *testing.T) {
			withRig(t, func(r *rig) {
				r.listAll()
				test(r)
			})
		})
	}
}

func TestLeftoverObjectIsNotSentWhileAnotherNamespaceIsBeingListed(t *testing.T) {
	withRig(t, func(r *rig) {
		r.statesListed(scopeA, []*stateObject{r.object(scopeA, "gpu-1", "old", 1)})
		r.sends()
		r.statesListed(scopeB, []*stateObject{r.object(scopeB, "gpu-1", "new", 2)})
		r.sends("gpu-1: b/new", "node_states: gpu-1")
	})
}

func TestForbiddenNamespaceDoesNotHoldBackTheOthers(t *testing.T) {
	withRig(t, func(r *rig) {
		r.statesListed(scopeA, []*stateObject{r.object(scopeA, "gpu-1", "rail0", 1)})
		r.statesInterrupted(scopeB, kube.Forbidden)
		r.sends("gpu-1: a/rail0")
	})
}

func TestChangesAreCoalesced(t *testing.T) {
	withRig(t, func(r *rig) {
		r.listAll()
		var sent []record.Observation
		for i := range 20 {
			r.stateChanged(scopeA, r.object(scopeA, "gpu-1", fmt.Sprint("rail", i+1), 1))
			sent = append(sent, r.take(50*time.Millisecond)...)
		}
		require.Len(t, sent, 4)
		assert.Equal(t, "gpu-1: a/rail20", nodetest.Summary(sent[3]))
		assert.Equal(t, "node_state", sent[0].Origin.Receiver)
		assert.NotEmpty(t, sent[0].Origin.Session)
		assert.Equal(t, sent[0].Origin.Session, sent[3].Origin.Session)
		for i, sequence := range r.sequences {
			assert.EqualValues(t, i+1, sequence)
		}
	})
}

func TestSkippedValuesCountOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		zero := `{"name":"z","mac":"00:00:00:00:00:00"}`
		for i, zeros := range []int{1, 1, 2, 2} {
			list := append(slices.Repeat([]string{zero}, zeros), fmt.Sprintf(`{"name":"rail%d","mac":"02:00:00:00:00:01"}`, i))
			r.stateChanged(scopeA, mustRead(r.t, `{"interfaces":[`+strings.Join(list, ",")+`]}`))
		}
		r.stateChanged(scopeA, mustRead(r.t, `{}`))
		r.stateChanged(scopeA, mustRead(r.t, `{"syncStatus":"Succeeded"}`))
		id := attribute.String("receiver", "node_state")
		metadatatest.AssertEqualReceiverNodeStateSkippedValues(r.t, r.telemetry, []metricdata.DataPoint[int64]{
			{Attributes: attribute.NewSet(id, attribute.String("reason", "zero_mac")), Value: 2},
			{Attributes: attribute.NewSet(id, attribute.String("reason", "empty_status")), Value: 1},
		}, metricdatatest.IgnoreTimestamp())
	})
}
