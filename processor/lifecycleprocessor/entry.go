package lifecycleprocessor

import (
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// key names a job or a node, in memory and in storage.
type key string

const (
	jobPrefix  = "job/"
	nodePrefix = "node/"
)

func jobKey(snapshotKey string) key { return key(jobPrefix + snapshotKey) }
func nodeKey(name string) key       { return key(nodePrefix + name) }

func (k key) isJob() bool { return strings.HasPrefix(string(k), jobPrefix) }

// entry is what is known of one key. Exactly one of Job and Node is set.
// What it points to is replaced, never changed, so that a copy can be edited and then dropped.
type entry struct {
	// Receiver is the one whose markers may end the job or remove the node.
	Receiver string          `json:"receiver"`
	Resource record.Resource `json:"resource,omitempty"`
	// LastTime is the timestamp of the key's newest record.
	LastTime time.Time        `json:"last_time,omitzero"`
	Job      *jobrules.State  `json:"job,omitempty"`
	Node     *noderules.State `json:"node,omitempty"`

	// HasPast is set in storage if Job lacks what is stored as its jobrules.Past.
	HasPast bool `json:"has_past,omitempty"`

	// unsent is stored under a key of its own, so that clearing it does not rewrite the rest.
	unsent unsent
	// emitted has the events of the present transaction.
	emitted []record.Event
	// number is that of its newest record since the start.
	number uint64
	// offered is the timestamp of the newest record that Collect has taken.
	offered time.Time
	// clearFailed is set while storage still has records that were accepted.
	clearFailed bool
	// origin is that of the last snapshot.
	origin record.Origin
	// snapshotRefused is set while a newer one is still to come.
	snapshotRefused bool
	saved           saved
	// repeat asks for its record to be sent again, and nextRefresh is when.
	repeat      repeatKind
	nextRefresh time.Time
	// warnedUnwatched is set once a warning has said that the job's kind or namespace is not watched.
	warnedUnwatched bool
	// regrouped is nil unless some of the job's pods come in other jobs' snapshots, or in none.
	regrouped *regroupedJob
	// fragmentOf has the regrouped jobs that have had pods in this job's snapshots.
	fragmentOf []key
}

// emit stamps events and queues them.
func (tx *txn) emit(e *entry, events ...record.Event) {
	for _, event := range events {
		e.LastTime = record.NextTime(e.LastTime, tx.now)
		event.Time, event.Resource = e.LastTime, e.Resource
		tx.number(&event)
		e.number = max(e.number, event.Number)
		e.unsent, e.emitted = append(slices.Clip(e.unsent), event), append(e.emitted, event)
		// Any record of the key's state settles what is owed. But a node's change of cables causes no call, so a resend still follows that.
		if event.Name != record.JobBlocked && (event.Job != nil || e.repeat == catchUp) {
			e.repeat = noRepeat
		}
	}
}

func (e *entry) needsSaving() bool {
	if e.Job != nil {
		return e.Job.NeedsSaving()
	}
	return e.Node.NeedsSaving()
}

func (e *entry) refresh() (record.Event, bool) {
	if e.Job != nil {
		return e.Job.Refresh()
	}
	return e.Node.Refresh()
}

// job is nil for a node, and for no entry.
func (e *entry) job() *jobrules.State {
	if e == nil {
		return nil
	}
	return e.Job
}

func newEntry(k key) *entry {
	if k.isJob() {
		return &entry{Job: &jobrules.State{}}
	}
	return &entry{Node: &noderules.State{}}
}
