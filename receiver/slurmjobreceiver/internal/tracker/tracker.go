// Package tracker turns slurmrestd's lists of jobs into the observations of the lifecycle processor.
// It has no clock and no lock: its caller gives it the time, and calls it from one goroutine at a time.
package tracker

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
)

// MarkerKey stands for the marker among the keys of jobs, which all have an @.
const MarkerKey = "marker"

// Tracker has the jobs of one cluster, and knows what the processor has yet to accept of them.
type Tracker struct {
	partitions []string
	jobs       map[string]*job
	machines   map[string]string
	polls      uint64
	// unsent has the keys with changes, each with the time until which the processor has all that happened to it.
	unsent map[string]time.Time
	// marked is set once a complete list has called for the marker.
	marked bool

	visibility visibility
	coverage   coverage
	status     Status
}

// New takes the partitions to report, or none for all, and the time between two polls.
func New(partitions []string, interval time.Duration) *Tracker {
	return &Tracker{partitions: partitions, jobs: map[string]*job{}, unsent: map[string]time.Time{}, coverage: coverage{interval: interval}}
}

// Fail notes a poll that gave no list. No job ends by that.
func (t *Tracker) Fail(err error) {
	t.status.Err = err
	t.status.controllerMissed = t.status.controllerMissed || slurmrest.CauseOf(err) != slurmrest.TokenRefused
	t.coverage.interrupt()
}

// Apply takes in a poll, and gives the keys that have something to send.
func (t *Tracker) Apply(poll *slurmrest.Poll) (changed []string) {
	t.polls++
	busy := t.readNodes(poll)
	against := &pollContext{Poll: poll, machines: t.machines, afterOutage: t.status.controllerMissed, partitions: t.partitions, unexplained: busy}
	t.status = Status{Version: poll.Version, Jobs: len(poll.Jobs), Conf: poll.Conf, NodesNotServed: poll.NodesNotServed, EndMissed: t.status.EndMissed}
	unreadable := t.readJobs(against)
	if len(unreadable) > 0 {
		nodes := sets.List(busy)
		for _, j := range unreadable {
			j.mayHold(nodes, against, t.coverage.polled)
		}
		busy = nil
	}

	// The jobs that are listed are facts. Only a complete list shows that a running job has gone.
	t.status.Doubt, t.status.UnexplainedNodes = t.visibility.judge(poll, busy, t.unlistedSuspended())
	complete := t.status.Doubt == NoDoubt
	endMissed := t.removeUnlisted(poll.Answered, complete)
	if endMissed && t.coverage.unbroken {
		t.status.EndMissed = poll.Answered
	}
	for key, j := range t.jobs {
		if j.unsent() {
			changed = append(changed, key)
		}
	}
	if complete && !t.marked {
		t.marked, changed = true, append(changed, MarkerKey)
	}
	for _, key := range changed {
		if _, waits := t.unsent[key]; !waits {
			t.unsent[key] = t.coverage.polled
		}
	}
	if complete {
		t.coverage.extend(poll, against.missed || endMissed)
	} else {
		t.coverage.interrupt()
	}
	return changed
}

// readJobs gives those whose records cannot be read.
func (t *Tracker) readJobs(poll *pollContext) (unreadable []*job) {
	for i := range poll.Jobs {
		next := &poll.Jobs[i]
		if next.Key == "" {
			t.status.noteUnreadable("without an id", next.Err)
			continue
		}
		j := t.jobs[next.Key]
		if j == nil {
			j = &job{key: next.Key}
			t.jobs[next.Key] = j
		}
		j.listed = t.polls
		j.observe(next, poll)
		if j.err != nil {
			t.status.noteUnreadable(next.Key, j.err)
			unreadable = append(unreadable, j)
		} else if next.State.Allocated() && !j.excluded {
			t.status.Running++
		}
	}
	return unreadable
}

// unlistedSuspended gives the nodes of the suspended jobs that the last poll lacks.
func (t *Tracker) unlistedSuspended() sets.Set[string] {
	nodes := sets.New[string]()
	for _, j := range t.jobs {
		if j.listed != t.polls && j.last.State == slurmrest.Suspended {
			nodes.Insert(j.nodes...)
		}
	}
	return nodes
}

// readNodes gives the busy ones.
func (t *Tracker) readNodes(poll *slurmrest.Poll) sets.Set[string] {
	busy := sets.New[string]()
	if poll.NodesHidden {
		return busy
	}
	t.machines = map[string]string{}
	for _, node := range poll.Nodes {
		if node.Busy {
			busy.Insert(node.Name)
		}
		if node.KubernetesNode != "" {
			t.machines[node.Name] = node.KubernetesNode
		}
	}
	return busy
}

// removeUnlisted keeps a job that has not ended, unless the list is complete. It reports whether it has removed such a job.
func (t *Tracker) removeUnlisted(by time.Time, complete bool) (endMissed bool) {
	for key, j := range t.jobs {
		r := j.newest()
		running := r != nil && r.outcome == ""
		if j.listed == t.polls || j.gone || running && !complete {
			continue
		}
		endMissed = endMissed || running
		if j.vanish(by); !j.unsent() {
			delete(t.jobs, key)
		}
	}
	return endMissed
}
