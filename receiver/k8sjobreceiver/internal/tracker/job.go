package tracker

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

const (
	// maxSealed bounds the suspensions and outcomes that one job keeps while the consumer refuses.
	maxSealed = 32
	// A snapshot costs in line with the job's size. While pods are pending there is nothing to report yet, so
	// snapshots are spaced in line with the size too, and a gang's start-up does not cost its square.
	delayPerPod     = 2 * time.Millisecond
	maxStartupDelay = 5 * time.Second
)

// job is a workload with all that it owns, or a group of pods.
type job struct {
	key   string
	space *space
	// root is nil for a group of pods.
	root *workload
	// parts are the workloads under root that exist.
	parts []*workload
	// pods includes those that are gone, until a snapshot that says so is accepted.
	pods    []*pod
	pending int

	// sealed has snapshots of moments that the present one would hide.
	sealed    []record.Observation
	podEvents []podEvent
	// changes counts the changes to the job, and accepted those that the consumer has.
	changes, accepted uint64
	// sending is what the last Collect took.
	sending sending
	// beforeMarker holds the marker back until this job's snapshot is accepted.
	beforeMarker bool

	countedAsIgnored bool
	// warned has the keys of a group's annotations that were reported.
	warned []string
}

type sending struct {
	active            bool
	changes           uint64
	sealed, podEvents int
}

type podEvent struct {
	at    time.Time
	state record.PodDetail
}

func (j *job) dirty() bool { return j.changes != j.accepted || len(j.podEvents) > 0 }

func (j *job) countPending(p *pods.Pod, delta int) {
	if p.Phase == record.PodPending {
		j.pending += delta
	}
}

// touch notes a change. It also brings back a job that was forgotten, for a pod that is seen late.
func (t *Tracker) touch(j *job) {
	j.changes++
	t.jobs[j.key] = j
	delay := coalesceDelay
	if j.pending > 0 && (j.root == nil || j.root.status.Active()) {
		delay = min(max(delay, time.Duration(len(j.pods))*delayPerPod), maxStartupDelay)
	}
	t.settings.Schedule(Task{job: j}, delay)
}

// seal keeps the job as it is now, unless the consumer has seen that.
func (t *Tracker) seal(j *job, now time.Time) {
	if j.changes != j.accepted && len(j.sealed) < maxSealed {
		t.expirePods(j, now)
		j.sealed = append(j.sealed, record.Observation{Origin: t.origin.Next(), Job: t.snapshot(j)})
	}
}

// expirePods ends the pods whose deletionTimestamp has passed, and asks to be back for the next.
func (t *Tracker) expirePods(j *job, now time.Time) {
	var next pods.Seconds
	j.pending = 0
	for _, p := range j.pods {
		if p.Expire(now) {
			j.changes++
		}
		j.countPending(p.Pod, +1)
		if p.DeleteBy != 0 && !p.Phase.Ended() && (next == 0 || p.DeleteBy < next) {
			next = p.DeleteBy
		}
	}
	if next != 0 {
		t.settings.Schedule(Task{job: j}, max(next.Time().Sub(now), coalesceDelay))
	}
}

func (t *Tracker) collectJob(j *job, batch *record.Batch, now time.Time) {
	t.expirePods(j, now)
	if j.sending = (sending{}); !j.dirty() || !j.space.shows(j) {
		return
	}
	if description, status := t.beginSending(j); !status.Ignored {
		for _, event := range j.podEvents {
			batch.AddEvent(record.Event{Name: record.PodChanged, Time: event.at, Job: &record.Job{Workload: description, Pod: event.state}})
		}
	}
	if j.changes == j.accepted {
		return
	}
	for _, observation := range j.sealed {
		t.add(batch, observation, now)
	}
	t.add(batch, record.Observation{Origin: t.origin.Next(), Job: t.snapshot(j)}, now)
}

// beginSending notes what settleJob may then let go of, and describes the job.
func (t *Tracker) beginSending(j *job) (record.Workload, record.Status) {
	j.sending = sending{active: true, changes: j.changes, sealed: len(j.sealed), podEvents: len(j.podEvents)}
	for _, p := range j.pods {
		p.farewell = p.gone
	}
	description, status := j.describe()
	if status.Ignored && !j.countedAsIgnored {
		t.settings.Reporter.SkippedJob(description, SkipIgnored)
	}
	j.countedAsIgnored = status.Ignored
	return description, status
}

func (t *Tracker) settleJob(j *job) {
	if !j.sending.active {
		return
	}
	j.accepted, j.beforeMarker = j.sending.changes, false
	j.sealed = append([]record.Observation(nil), j.sealed[j.sending.sealed:]...)
	j.podEvents = append([]podEvent(nil), j.podEvents[j.sending.podEvents:]...)
	j.pods = slices.DeleteFunc(j.pods, func(p *pod) bool { return p.farewell })
	if !j.dirty() && len(j.pods) == 0 && (j.root == nil || j.root.status.Deleted) {
		delete(t.jobs, j.key)
	}
}
