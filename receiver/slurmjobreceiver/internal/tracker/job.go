package tracker

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/hostlist"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// clockSkew is how far Slurm's clock may be ahead of the collector's. No time limit is shorter than twice that.
const clockSkew = 30 * time.Second

// job is what is known of one of Slurm's job ids.
type job struct {
	key string
	// last is its newest record that could be read, and nodes is that record's list of them.
	last  slurmrest.Job
	nodes []string
	// err is set while its record cannot be read.
	err error
	// runs has the oldest first. All but the newest are kept only until the processor has them.
	runs []*run
	// possible has the nodes that it may hold while its record cannot be read. It is no run of the processor's.
	possible *run
	// excluded is set while it is in none of the configured partitions.
	excluded bool
	// listed is the number of the last poll that had it, and gone is set once a complete list has lacked it.
	listed uint64
	gone   bool
}

// pollContext is what a job's record is read against.
type pollContext struct {
	*slurmrest.Poll
	// machines has the Kubernetes Node under each of Slurm's nodes that is a pod.
	machines map[string]string
	// afterOutage is set if the controller may have been down since the last poll.
	afterOutage bool
	partitions  []string
	// unexplained has the busy nodes that no job has been found to have yet.
	unexplained sets.Set[string]
	// missed is set once a job is found to have held a node that no poll showed.
	missed bool
}

// includes takes the partition of a job. One that is pending may name several.
func (p *pollContext) includes(partition string) bool {
	return len(p.partitions) == 0 ||
		slices.ContainsFunc(strings.Split(partition, ","), func(name string) bool { return slices.Contains(p.partitions, name) })
}

// newest is nil if it has not been seen to run.
func (j *job) newest() *run {
	if len(j.runs) == 0 {
		return nil
	}
	return j.runs[len(j.runs)-1]
}

// observe takes in the job's record.
func (j *job) observe(next *slurmrest.Job, poll *pollContext) {
	// These count though the new record may lack them, since the job may have let go after the nodes were listed.
	if j.last.State.Allocated() || j.last.Completing {
		poll.unexplained.Delete(j.nodes...)
	}
	if *next != j.last || j.err != nil {
		j.err = j.read(next, poll)
	}
	if j.err != nil {
		return
	}
	j.holdsNoMore(poll.Answered)
	if r := j.newest(); r != nil && next.State.Allocated() {
		r.seen = poll.Asked
	}
}

// read takes in a record that differs from the last.
func (j *job) read(next *slurmrest.Job, poll *pollContext) error {
	nodes, err := hostlist.Expand(next.Nodes)
	allocation := nodes
	if err == nil && next.Allocation != next.Nodes {
		allocation, err = hostlist.Expand(next.Allocation)
	}
	if err = cmp.Or(next.Err, err); err != nil {
		return err
	}
	// A run that is new may have ended after the nodes were listed.
	if next.State.Allocated() || !next.Start.Equal(j.last.Start) || j.last.State == slurmrest.Pending {
		poll.unexplained.Delete(allocation...)
	}
	// Each requeue has ended a run.
	runsSeen, resized := j.last.Restarts, !next.Resize.IsZero() && !next.Resize.Equal(j.last.Resize)
	if r := j.newest(); r != nil && r.restarts == runsSeen {
		runsSeen++
	}
	j.last, j.nodes, j.gone, j.excluded = *next, nodes, false, !poll.includes(next.Partition)
	poll.missed = poll.missed || next.Restarts > runsSeen && !j.excluded

	r := j.runOfRecord(poll)
	switch {
	case r == nil:
		return nil
	case len(r.holdings) == 0:
		poll.missed = poll.missed || resized && !next.Resize.Before(r.start)
		r.hold(allocation, r.start, poll.machines)
	case resized:
		r.resize(allocation, period{next.Resize, next.Resize}, poll.machines)
	case next.State.Allocated():
		r.resize(allocation, period{r.seen, poll.Answered}, poll.machines)
	}
	r.workload = workloadOf(next)
	if next.State.Allocated() {
		r.confirm()
	} else {
		j.end(r, poll)
	}
	return nil
}

// workload has only its key if no record could be read.
func (j *job) workload() record.Workload {
	if j.last.Key == "" {
		return record.Workload{UID: j.key, Name: j.key, Kind: Kind(), Aliases: []string{j.key}}
	}
	return workloadOf(&j.last)
}

// cleaning gives the nodes that are being cleaned up.
func (j *job) cleaning() []string {
	if j.last.Completing {
		return j.nodes
	}
	return nil
}

// runOfRecord finishes a run that the last record has replaced. It gives the run that the record describes, or nil.
func (j *job) runOfRecord(poll *pollContext) *run {
	next, r := &j.last, j.newest()
	// Where a flag hides the state, a requeued job shows itself by having no end, or only an estimate.
	pending := next.State == slurmrest.Pending ||
		next.State == slurmrest.Ending && next.Restarts > 0 && (next.End.IsZero() || next.End.After(poll.Answered.Add(clockSkew)))
	sameSubmission := r != nil && r.submit.Equal(next.Submit)
	if sameSubmission && r.restarts == next.Restarts && !pending {
		return r
	}
	// The time of submission moves when the nodes of a requeued run are clean. Until then, the record's times are those of no run.
	justRequeued := sameSubmission && !next.State.Allocated() || pending && next.Completing
	// A job that is cancelled just after a requeue keeps the earlier run's nodes in its record.
	neverRan := next.Nodes == "" || next.Start.IsZero() || next.Restarts > 0 && next.State == slurmrest.Cancelled && next.Start.Equal(next.End)
	ran := !justRequeued && !pending && !neverRan && !j.excluded
	if r == nil && !ran && !j.excluded && next.Restarts > 0 {
		// The processor may have the earlier run open, from before a restart of the collector.
		r = &run{workload: workloadOf(next), restarts: next.Restarts - 1, seen: poll.Asked}
		if justRequeued {
			r.hold(j.cleaning(), poll.Asked, poll.machines)
		}
		j.runs = append(j.runs, r)
	}
	switch {
	case r == nil:
	case justRequeued:
		r.submit = next.Submit
		r.finishUnseen(next.RequeueCause.Outcome(), string(next.RequeueCause), poll.Answered, j.cleaning())
	case next.Restarts > r.restarts:
		r.finishUnseen(record.Cancelled, string(slurmrest.Requeued), times.Earlier(poll.Answered, next.Submit), nil)
	default:
		// The id has been given to another job.
		r.finishUnseen(record.Cancelled, record.ReasonVanished, times.Earlier(poll.Answered, next.Submit), nil)
	}
	if !ran {
		return nil
	}
	if r != nil {
		r.forget()
	}
	j.runs = append(j.runs, newRun(next))
	return j.newest()
}

// end applies the record of a run that has ended, though the record may not say how yet.
func (j *job) end(r *run, poll *pollContext) {
	end := cmp.Or(j.last.End, poll.Answered)
	when := period{end, end}
	if poll.afterOutage {
		// A job that ends while the controller is down gets the time of the controller's return.
		when.earliest = times.Earlier(end, r.seen)
	}
	r.stop(when, j.cleaning(), poll.Answered)
	r.finish(j.last.State.Outcome(), string(j.last.State), end)
}

// vanish applies a list that shows the job to be gone.
func (j *job) vanish(by time.Time) {
	j.gone, j.last, j.nodes, j.err = true, slurmrest.Job{}, nil, nil
	j.holdsNoMore(by)
	if r := j.newest(); r != nil {
		r.finishUnseen(record.Cancelled, record.ReasonVanished, by, nil)
		r.forget()
	}
}
