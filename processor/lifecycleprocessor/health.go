package lifecycleprocessor

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/faultrules"
)

const (
	faultsPrefix = "faults/"
	// healthDelay lets a node's inventory and jobs come first at a start, as they name the switch port and the holders of a fault.
	healthDelay = time.Second
	// longestWaitForJobs is how long after a start a report may wait for the receivers to list the jobs.
	longestWaitForJobs = time.Minute
	// maxUnsentFaults bounds what is kept of a node for an exporter that refuses. The history gets every episode regardless.
	maxUnsentFaults = 256
)

// healthOutbox passes on the agents' reports, and tells of each episode that opens or closes. A report stays in the API server and is
// listed again at each start, so only what has been told is stored. The store's lock guards it.
type healthOutbox struct {
	store *store
	send  func(node string, delay time.Duration)
	nodes map[string]*nodeHealth
	// lastTime is the timestamp of the newest record.
	lastTime       time.Time
	started, swept time.Time
	// ended has the oldest first.
	ended []endedHolding
}

type nodeHealth struct {
	// told has the faults that are in unsent too. unsaved is set until storage has it.
	told    faultrules.State
	unsaved bool
	// observed is the report that has not been collected, if any.
	observed *input
	unsent   []record.Event
}

func (s *store) loadHealth(ctx context.Context) error {
	s.health = &healthOutbox{store: s, started: time.Now(), nodes: map[string]*nodeHealth{}}
	if err := s.storage.Load(ctx, faultsPrefix, func(node string, value []byte) error {
		var told faultrules.State
		err := json.Unmarshal(value, &told)
		if err == nil {
			s.health.nodes[node] = &nodeHealth{told: told}
		}
		return err
	}); err != nil {
		return err
	}
	_ = s.write(ctx, s.health.sweep()) // A failure is reported, and the next start tries again.
	return nil
}

// sweep forgets the nodes that have long had no episode, such as those that are gone.
func (o *healthOutbox) sweep() (deletions []*storage.Operation) {
	o.swept = time.Now()
	for node, n := range o.nodes {
		if n.observed == nil && n.unsent == nil && n.told.Expired(o.swept) {
			delete(o.nodes, node)
			deletions = append(deletions, storage.DeleteOperation(faultsPrefix+node))
		}
	}
	return deletions
}

func (o *healthOutbox) observe(in input) {
	node := in.Health.Node
	if o.nodes[node] == nil {
		o.nodes[node] = &nodeHealth{}
	}
	o.nodes[node].observed = &in
	o.send(node, healthDelay)
}

// Collect implements keyqueue.Source.
func (o *healthOutbox) Collect(node string, batch *record.Batch) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	n := o.nodes[node]
	if n == nil {
		return
	}
	if in := n.observed; in != nil && o.awaitsJobs(in.Health) {
		o.send(node, healthDelay)
	} else if in != nil {
		n.observed = nil
		o.addEvents(n, in)
	}
	for _, event := range n.unsent {
		batch.AddEvent(event)
	}
}

// awaitsJobs reports whether a fault could lack a job. After a start, no job is known to be on a port until the receivers have listed
// the pods, and the holdings of those that are gone have ended.
func (o *healthOutbox) awaitsJobs(health *record.Health) bool {
	if len(health.Report.Episodes) == 0 || time.Since(o.started) >= longestWaitForJobs {
		return false
	}
	if h := o.store.history; h != nil && !maps.Equal(h.source.Listed, h.streams[record.SubjectJobs].sessions()) {
		return true
	}
	return len(o.store.attached.listed) > 0 && !o.store.attached.complete()
}

func (o *healthOutbox) addEvents(n *nodeHealth, in *input) {
	var events []record.Event
	// Most reports have no news.
	ports := sync.OnceValue(func() nodePorts { return o.store.portsOn(in.Health) })
	told, faults := faultrules.Observe(n.told, in.Health, time.Now(), func(e porthealth.Episode) record.Fault { return ports().describe(e) })
	for i := range faults {
		events = append(events, record.Event{Name: record.PortFault, Fault: &faults[i]})
	}
	if h := o.store.history; h != nil {
		events = append(events, record.Event{Name: record.NodeHealth, Health: in.Health, Source: h.source.ID})
	}
	for i := range events {
		o.lastTime = record.NextTime(o.lastTime, time.Now())
		events[i].Time, events[i].Resource = o.lastTime, in.resource
	}
	o.store.report.emitted(context.Background(), events)
	n.unsaved, n.told = n.unsaved || len(faults) > 0 || told.Until.IsZero() != n.told.Until.IsZero(), told
	n.unsent = append(slices.DeleteFunc(n.unsent, func(e record.Event) bool { return e.Name == record.NodeHealth }), events...)
	dropped := max(len(n.unsent)-maxUnsentFaults, 0)
	n.unsent = n.unsent[dropped:]
	o.store.report.replaced(context.Background(), dropped)
}

// Ack implements keyqueue.Source. If the write fails, a restart tells the same again, under the same record ids.
func (o *healthOutbox) Ack(nodes []string) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	var operations []*storage.Operation
	for _, node := range nodes {
		n := o.nodes[node]
		if n == nil {
			continue
		}
		o.store.report.sent(len(n.unsent))
		if n.unsaved && n.told.Until.IsZero() {
			operations = append(operations, storage.DeleteOperation(faultsPrefix+node))
		} else if n.unsaved {
			value, _ := json.Marshal(n.told) // Its times have been read from JSON.
			operations = append(operations, storage.SetOperation(faultsPrefix+node, value))
		}
		if n.unsent, n.unsaved = nil, false; n.observed == nil && n.told.Until.IsZero() {
			delete(o.nodes, node)
		}
	}
	if time.Since(o.swept) > time.Hour {
		operations = append(operations, o.sweep()...)
	}
	_ = o.store.write(context.Background(), operations) // A failure is reported.
}

// Refused implements keyqueue.Source.
func (*healthOutbox) Refused([]string) {}

// waiting gives the nodes that have anything to send.
func (o *healthOutbox) waiting() (nodes []string) {
	o.store.mu.Lock()
	defer o.store.mu.Unlock()
	for node, n := range o.nodes {
		if n.observed != nil || n.unsent != nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}
