package lifecycleprocessor

import (
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// input is an observation with the resource that it came under.
type input struct {
	record.Observation
	resource record.Resource
}

// txn is a transaction: it reads the store, and edits copies of its entries.
type txn struct {
	store  *store
	now    time.Time
	edited map[key]*entry
	// These are for a history. source is nil unless it has changed, and pods is by UID.
	source     *source
	pods       map[string]*podNews
	operations []*storage.Operation
	// saved is called once the transaction is.
	saved []func()

	// These are warned of once the transaction is saved. unwatched is by receiver.
	overflowed []record.Workload
	unwatched  map[string][]string
}

func (tx *txn) onSaved(apply func()) { tx.saved = append(tx.saved, apply) }

// get gives a key's entry for reading, or nil.
func (tx *txn) get(k key) *entry {
	if e := tx.edited[k]; e != nil {
		return e
	}
	return tx.store.entries[k]
}

// edit gives the txn's own copy of a key's entry, which it makes if need be.
func (tx *txn) edit(k key) *entry {
	if tx.edited[k] == nil {
		if current := tx.store.entries[k]; current != nil {
			tx.edited[k] = new(*current)
		} else {
			tx.edited[k] = newEntry(k)
		}
	}
	return tx.edited[k]
}

func (tx *txn) observe(in input) error {
	tx.store.heard[in.Origin.Receiver] = true
	if in.Watermark != nil && in.Watermark.Subject == record.SubjectJobs {
		tx.store.attached.noteReceiver(in.Origin.Receiver, false)
	}
	switch {
	case in.Job != nil:
		return tx.observeSnapshot(jobKey(in.Job.Key), in, func(k key) { tx.observeJob(k, in.Job) })
	case in.Node != nil:
		return tx.observeSnapshot(nodeKey(in.Node.Name), in, func(k key) {
			tx.setNode(k, tx.store.nodeRules.Observe(*tx.get(k).Node, in.Node, tx.heldOn(in.Node.Name), tx.now))
		})
	case in.OwnerlessPods != nil:
		tx.observeOwnerless(in.OwnerlessPods)
	case in.Attached != nil:
		tx.observeAttached(in.Origin, in.Attached)
	case in.Marker != nil:
		tx.applyMarker(in.Origin, in.Marker)
		tx.takeUpPodless(in)
	case in.Sight != nil:
		tx.store.observeSight(in)
	case in.Watched != nil:
		tx.warnOfUnwatched(in.Origin, *in.Watched)
	case in.Health != nil && in.Health.Report != nil:
		tx.onSaved(func() { tx.store.health.observe(in) })
	case tx.store.history == nil:
	case in.Sightings != nil:
		tx.observeSightings(in)
	case in.Watermark != nil:
		tx.onSaved(func() { tx.store.noteWatermark(in, tx.now) })
	}
	return nil
}

func (tx *txn) observeSnapshot(k key, in input, apply func(key)) error {
	e := tx.edit(k)
	if !in.Origin.Follows(e.origin) {
		return nil
	}
	if before := tx.store.entries[k]; before != nil {
		if err := before.unsent.checkRoom(k); err != nil {
			return err
		}
	}
	// The cluster's name is the location in CloudVision, which must follow a change of it.
	if !e.LastTime.IsZero() && e.Resource.Cluster() != in.resource.Cluster() {
		e.repeat = resend
	}
	e.origin, e.Receiver, e.Resource, e.snapshotRefused = in.Origin, in.Origin.Receiver, in.resource, false
	apply(k)
	return nil
}

func (tx *txn) setJob(k key, result jobrules.Result) {
	e := tx.edit(k)
	e.Job = new(result.State)
	tx.emit(e, result.Events...)
	for _, members := range result.Members {
		for i := 0; i < len(members.Pods) && tx.store.history != nil; i++ {
			tx.noteMember(members.Pods[i].UID, run{members.RunID, e.Job.Workload})
		}
	}
	if result.Overflowed {
		tx.overflowed = append(tx.overflowed, e.Job.Workload)
	}
}

func (tx *txn) setNode(k key, result noderules.Result) {
	e := tx.edit(k)
	e.Node = new(result.State)
	tx.emit(e, result.Events...)
}

func (tx *txn) tick(k key) {
	switch e := tx.get(k); {
	case k == historyKey:
		tx.advanceHistory()
		return
	case e == nil:
		return
	case e.Job != nil:
		tx.setJob(k, tx.store.rulesFor(e).Tick(*e.Job, tx.now))
	default:
		tx.setNode(k, tx.store.nodeRules.Tick(*e.Node, tx.heldOn(e.Node.Name), tx.now))
	}
	tx.repeatIfDue(k)
}
