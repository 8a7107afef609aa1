package tracker

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// Kind is that of every Slurm job.
func Kind() record.Kind { return record.Kind{Name: "SlurmJob"} }

// run is one execution of a job. Slurm overwrites its record when the job is requeued, or when the id is used again.
type run struct {
	workload record.Workload
	// submit and restarts tell it from the job's other runs, after a restart of the collector too.
	submit   time.Time
	restarts int
	start    time.Time
	// seen is the last time at which it was known to run.
	seen time.Time
	// These are empty until it has ended.
	outcome record.State
	reason  string
	end     time.Time

	holdings []holding
	// forgotten is set once Slurm's record no longer describes it.
	forgotten bool
	// version rises with each change. collected and accepted are what it was when its observations were last made, and last accepted.
	version, collected, accepted uint64
}

// holding is a run's use of one node. Its times are as in record.Holding.
type holding struct {
	id string
	// slurmNode is Slurm's name for it, and node that of the machine.
	slurmNode, node         string
	start, end, unconfirmed time.Time
	// version is that of its run after its last change.
	version uint64
}

func workloadOf(job *slurmrest.Job) record.Workload {
	aliases := []string{strconv.FormatUint(job.ID, 10)}
	if job.Part != "" {
		aliases = slices.Compact([]string{job.Part, aliases[0], strconv.FormatUint(job.Whole, 10)})
	}
	return record.Workload{
		UID: job.Key, Name: job.Name + "@" + job.Partition, Kind: Kind(), Queue: job.Partition, User: job.User, Account: job.Account, Aliases: aliases,
	}
}

func newRun(job *slurmrest.Job) *run {
	return &run{workload: workloadOf(job), submit: job.Submit, restarts: job.Restarts, start: job.Start, seen: job.Start}
}

func (r *run) change() (version uint64) {
	r.version++
	return r.version
}

// unsent is false for nil.
func (r *run) unsent() bool { return r != nil && r.accepted < r.version }

// hold begins a holding of each of the nodes that the run does not hold.
func (r *run) hold(nodes []string, from time.Time, machines map[string]string) {
	had, has := sets.New[string](), sets.New[string]()
	for _, h := range r.holdings {
		if had.Insert(h.slurmNode); h.end.IsZero() {
			has.Insert(h.slurmNode)
		}
	}
	for _, name := range nodes {
		if has.Has(name) {
			continue
		}
		has.Insert(name)
		id := fmt.Sprintf("%s/%d.%d/%s", r.workload.UID, r.submit.Unix(), r.restarts, name)
		if had.Has(name) {
			id += fmt.Sprint("/", from.Unix())
		}
		r.holdings = append(r.holdings, holding{id: id, slurmNode: name, node: cmp.Or(machines[name], name), start: from, version: r.change()})
	}
}

// period is when something happened that is not known exactly.
type period struct{ earliest, latest time.Time }

// resize has the run hold just these nodes.
func (r *run) resize(nodes []string, when period, machines map[string]string) {
	r.hold(nodes, when.latest, machines)
	r.letGo(nodes, when)
}

// letGo ends the holdings of all nodes but the kept ones.
func (r *run) letGo(kept []string, when period) {
	keep := sets.New(kept...)
	for i := range r.holdings {
		if h := &r.holdings[i]; h.end.IsZero() && !keep.Has(h.slurmNode) {
			h.end, h.unconfirmed = times.Later(when.latest, h.start), cmp.Or(h.unconfirmed, when.earliest)
			h.version = r.change()
		}
	}
}

// stop notes that the run's processes were told to end. Those on the nodes that are being cleaned up may not have,
// and the other nodes were clean by the given time.
func (r *run) stop(when period, cleaning []string, clean time.Time) {
	if slices.ContainsFunc(r.holdings, func(h holding) bool { return h.end.IsZero() && !h.unconfirmed.IsZero() }) {
		when.latest = clean
	}
	r.letGo(cleaning, when)
	r.doubt(when.earliest)
}

// doubt notes that the run may have let go of its nodes from that time on.
func (r *run) doubt(from time.Time) {
	for i := range r.holdings {
		if h := &r.holdings[i]; h.end.IsZero() && h.unconfirmed.IsZero() {
			h.unconfirmed, h.version = from, r.change()
		}
	}
}

// confirm undoes doubt.
func (r *run) confirm() {
	for i := range r.holdings {
		if h := &r.holdings[i]; h.end.IsZero() && !h.unconfirmed.IsZero() {
			h.unconfirmed, h.version = time.Time{}, r.change()
		}
	}
}

// finish keeps the first outcome.
func (r *run) finish(outcome record.State, reason string, end time.Time) {
	if r.outcome == "" && outcome != "" {
		r.outcome, r.reason, r.end = outcome, reason, end
		r.change()
	}
}

// finishUnseen is for a run whose end is in no record, as it was requeued or its record is gone. It had ended by the given time.
func (r *run) finishUnseen(outcome record.State, reason string, by time.Time, cleaning []string) {
	r.stop(period{r.seen, by}, cleaning, by)
	r.finish(outcome, reason, by)
}

// forget lets the processor do so too. Until then it remembers the holdings that have ended, or a restart would report them again with less detail.
func (r *run) forget() {
	r.forgotten = true
	version := r.change()
	for i := range r.holdings {
		r.holdings[i].version = version
	}
}

// snapshot gives the run as a workload with one pod on each node, which uses the node's own NICs.
func (r *run) snapshot(gone bool) *record.JobSnapshot {
	snapshot := &record.JobSnapshot{Key: r.workload.UID, Workload: r.workload, Status: record.Status{
		Outcome: r.outcome, Reason: r.reason, StartTime: r.start, End: r.end, Deleted: gone, Numbered: true,
		Restart: record.Restart{Reason: record.ReasonVanished, End: r.submit},
	}}
	if r.restarts > 0 {
		snapshot.Status.Restart.Reason = string(slurmrest.Requeued)
	}
	if r.start.IsZero() {
		// This stands in for a run that only the processor may know. Its nodes must not make another.
		return snapshot
	}
	for _, h := range r.holdings {
		pod := record.Pod{UID: h.id, Node: h.node, Phase: record.PodRunning, Created: h.start, Start: h.start, HostNetwork: true, Gone: gone}
		if pod.End = times.Earlier(h.end, r.end); pod.End.IsZero() {
			snapshot.Status.ExpectedPods++
		} else {
			pod.Phase = record.PodRemoved
		}
		snapshot.Pods = append(snapshot.Pods, pod)
	}
	return snapshot
}

// collect gives the sightings of the holdings that have changed, if any.
func (r *run) collect(serial uint64) []record.Observation {
	r.collected = r.version
	sightings, nics := &record.Sightings{Key: r.workload.UID, Workload: r.workload}, record.PackNICs(record.HeldNIC{Network: record.HostNetwork})
	for _, h := range r.holdings {
		if h.version > r.accepted {
			sightings.Pods = append(sightings.Pods, record.Sighting{
				UID: h.id, Node: h.node, Serial: serial, Start: h.start, End: h.end, Unconfirmed: h.unconfirmed, Last: r.forgotten,
				Changes: []record.NICChange{{At: h.start, NICs: nics}},
			})
		}
	}
	if sightings.Pods == nil {
		return nil
	}
	return []record.Observation{{Sightings: sightings}}
}
