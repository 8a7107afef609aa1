package lifecycleprocessor

import (
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// maxUnsent is how many records a key may have waiting before its snapshots are refused.
// The receiver then coalesces them, which bounds memory while the pipeline is stuck.
const maxUnsent = 64

// input is an observation with the resource that it came under.
type input struct {
	record.Observation
	resource record.Resource
}

// draft is a set of edits to the ledger that storage has yet to take.
type draft struct {
	*ledger
	now        time.Time
	edited     map[key]*entry
	overflowed []record.Workload
}

// peek gives a key's entry for reading, or nil.
func (d *draft) peek(k key) *entry {
	if e := d.edited[k]; e != nil {
		return e
	}
	return d.entries[k]
}

// edit gives the draft's own copy of a key's entry, which it makes if need be.
func (d *draft) edit(k key) *entry {
	if d.edited[k] == nil {
		if current := d.entries[k]; current != nil {
			d.edited[k] = new(*current)
		} else {
			d.edited[k] = newEntry(k)
		}
	}
	return d.edited[k]
}

func (d *draft) observe(in input) error {
	switch {
	case in.Job != nil:
		return d.observeSnapshot(jobKey(in.Job.Key), in, func(k key) { d.observeJob(k, in.Job) })
	case in.Node != nil:
		return d.observeSnapshot(nodeKey(in.Node.Name), in, func(k key) {
			d.stepNode(k, func(state noderules.State) (noderules.State, []record.Event) {
				return d.nodeRules.Observe(state, in.Node, d.now)
			})
		})
	case in.Marker != nil:
		d.judge(in.Origin, in.Marker)
	case in.Watched != nil:
		d.warnOfUnwatched(in.Origin, *in.Watched)
	}
	return nil
}

func (d *draft) observeSnapshot(k key, in input, apply func(key)) error {
	e := d.edit(k)
	if !in.Origin.Follows(e.origin) {
		return nil
	}
	if waiting := d.unsentCount(k); waiting >= maxUnsent {
		return fmt.Errorf("%s has %d records that the next component has not accepted", k, waiting)
	}
	e.origin, e.Receiver, e.Resource = in.Origin, in.Origin.Receiver, in.resource
	apply(k)
	return nil
}

func (d *draft) stepJob(k key, step func(jobrules.State) jobrules.Result) {
	e := d.edit(k)
	result := step(*e.Job)
	e.Job = new(result.State)
	e.emit(d.now, result.Events...)
	if result.Overflowed {
		d.overflowed = append(d.overflowed, e.Job.Workload)
	}
}

func (d *draft) stepNode(k key, step func(noderules.State) (noderules.State, []record.Event)) {
	e := d.edit(k)
	state, events := step(*e.Node)
	e.Node = &state
	e.emit(d.now, events...)
}

func (d *draft) applyJob(k key, snapshot *record.JobSnapshot) {
	d.stepJob(k, func(state jobrules.State) jobrules.Result { return d.jobRules.Observe(state, snapshot, d.now) })
}

func (d *draft) vanishJob(k key, reason string) {
	d.stepJob(k, func(state jobrules.State) jobrules.Result { return d.jobRules.Vanish(state, reason, d.now) })
}

func (d *draft) tick(k key) {
	if d.peek(k) == nil {
		return
	}
	if k.isJob() {
		d.stepJob(k, func(state jobrules.State) jobrules.Result { return d.jobRules.Tick(state, d.now) })
	} else {
		d.stepNode(k, func(state noderules.State) (noderules.State, []record.Event) { return d.nodeRules.Tick(state, d.now) })
	}
	e := d.edit(k)
	if e.nextRefresh.IsZero() || d.now.Before(e.nextRefresh) {
		return
	}
	e.nextRefresh = d.now.Add(d.refreshInterval)
	if event, open := e.repeat(); open && len(e.unsent) == 0 {
		e.emit(d.now, event)
	}
}
