// Package tracker turns slurmrestd's lists of jobs into the observations of the lifecycle processor.
// It has no clock and no lock: its caller gives it the time, and calls it from one goroutine at a time.
package tracker

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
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

// Apply takes in a poll, and gives the keys that have something new to send.
func (t *Tracker) Apply(poll *slurmrest.Poll) (changed []string) {
	t.polls++
	unexplained := t.readNodes(poll)
	context := &pollContext{Poll: poll, machines: t.machines, afterOutage: t.status.controllerMissed, partitions: t.partitions}
	t.status = Status{Version: poll.Version, Jobs: len(poll.Jobs), Conf: poll.Conf, EndMissed: t.status.EndMissed}
	missed := false
	for i := range poll.Jobs {
		next := &poll.Jobs[i]
		if next.Key == "" {
			t.status.noteUnreadable("without an id", next.Err)
			continue
		}
		j := t.jobs[next.Key]
		if j == nil {
			j = &job{}
			t.jobs[next.Key] = j
		}
		// A node that was busy when the nodes were listed may have been let go since.
		unexplained.Delete(j.nodes...)
		if j.listed, j.err = t.polls, nil; *next != j.last {
			var missedHolding bool
			missedHolding, j.err = j.read(next, context)
			if missed = missed || missedHolding; j.unsent() {
				changed = append(changed, next.Key)
			}
			unexplained.Delete(j.nodes...)
		}
		if j.err != nil {
			t.status.noteUnreadable(next.Key, j.err)
		} else if r := j.newest(); r != nil && r.outcome == "" && next.State.Allocated() {
			r.seen = poll.Asked
			t.status.Running++
		}
	}

	// The jobs that are listed are facts. Only a complete list says anything of those that are not.
	if t.status.Doubt = t.visibility.judge(poll, unexplained, t.status.UnreadableErr != nil); t.status.Doubt != nil {
		t.noteChanged(changed)
		t.coverage.interrupt()
		return changed
	}
	vanished, endMissed := t.removeUnlisted(poll.Answered)
	if changed = append(changed, vanished...); !t.marked {
		t.marked, changed = true, append(changed, MarkerKey)
	}
	if endMissed && t.coverage.unbroken {
		t.status.EndMissed = poll.Answered
	}
	t.noteChanged(changed)
	t.coverage.extend(poll, missed || endMissed)
	return changed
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

// removeUnlisted reports whether one of the jobs was last seen running.
func (t *Tracker) removeUnlisted(by time.Time) (changed []string, endMissed bool) {
	for key, j := range t.jobs {
		switch {
		case j.listed == t.polls || j.gone:
		case len(j.runs) == 0:
			delete(t.jobs, key)
		default:
			endMissed, changed = j.vanish(by) || endMissed, append(changed, key)
		}
	}
	return changed, endMissed
}

func (t *Tracker) noteChanged(keys []string) {
	for _, key := range keys {
		if _, waits := t.unsent[key]; !waits {
			t.unsent[key] = t.coverage.polled
		}
		if j := t.jobs[key]; j != nil {
			j.version++
		}
	}
}

// Unsent gives the keys that have changes which the processor has not accepted.
func (t *Tracker) Unsent() []string { return slices.Sorted(maps.Keys(t.unsent)) }

// Collect gives a key's observations, without their origin. They are of one run, as a repeat of an earlier run's end would end the next.
func (t *Tracker) Collect(key string) []record.Observation {
	if key == MarkerKey {
		return t.marker()
	}
	j := t.jobs[key]
	if j == nil || !j.unsent() {
		return nil
	}
	j.collected = j.version
	r := j.runs[0]
	observations := []record.Observation{{Job: r.snapshot(j.gone && len(j.runs) == 1)}}
	if sightings := r.sightings(t.polls); sightings != nil {
		observations = append(observations, record.Observation{Sightings: sightings})
	}
	return observations
}

// Accepted says that the processor has what was last collected for the key. It reports whether there is more.
func (t *Tracker) Accepted(key string) (more bool) {
	if j := t.jobs[key]; j != nil && j.unsent() {
		if j.collected != j.version {
			return true
		}
		if len(j.runs) > 1 {
			j.runs = j.runs[1:]
			return true
		}
		if j.runs[0].accepted(); j.gone {
			delete(t.jobs, key)
		}
	}
	delete(t.unsent, key)
	return false
}

// marker first cancels the jobs that `partitions` leaves out, as they would otherwise seem to have vanished if they were reported before.
func (t *Tracker) marker() (observations []record.Observation) {
	marker := &record.Marker{Subject: record.SubjectJobs, Scope: record.Scope{Kinds: []record.Kind{Kind()}}}
	for key, j := range t.jobs {
		if len(j.runs) > 0 || j.err != nil {
			marker.Keys = append(marker.Keys, key)
		} else if j.excluded && j.last.State != slurmrest.Pending {
			observations = append(observations, record.Observation{Job: &record.JobSnapshot{
				Key: key, Workload: workloadOf(&j.last), Status: record.Status{Ignored: true, Deleted: true},
			}})
		}
	}
	return append(observations, record.Observation{Marker: marker})
}

// Watermark says until when the processor has accepted all that happened. It is open only if keepsUp is set.
func (t *Tracker) Watermark(now time.Time, keepsUp bool) *record.Watermark {
	until := t.coverage.polled
	for _, complete := range t.unsent {
		if complete.Before(until) {
			until = complete
		}
	}
	return t.coverage.watermark(until, now, keepsUp)
}

// CaughtUp reports whether the processor has accepted every change.
func (t *Tracker) CaughtUp() bool { return len(t.unsent) == 0 }
