package tracker

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/keyqueue"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// A snapshot costs in line with the job's size. While pods are pending the job cannot start, so
// snapshots are spaced in line with the size too, and a gang's start-up does not cost its square.
const (
	delayPerPod     = 2 * time.Millisecond
	maxStartupDelay = 5 * time.Second
)

// job is a workload with all that it owns, or else pods with a group or an unreadable owner in common.
type job struct {
	key   string
	scope *watchScope
	// root is nil unless the job has an object that is watched. workload then describes it.
	root     *Workload
	workload record.Workload
	// leader is nil unless a pod owns the pods of a group.
	leader *leader
	// lostOwner is set once a pod has lost its owner reference, which is how the garbage collector orphans it.
	lostOwner bool
	// ownerDeleted is set if its owner could not be read, and was gone once it could.
	ownerDeleted bool
	// parts are the workloads under root that exist.
	parts []*Workload
	// pods includes the deleted ones, until a snapshot that says so is accepted.
	pods []*pod
	// settled has those that are left out of pods. goneSinceWhole counts the deletions since it was last empty.
	settled        map[*pod]struct{}
	goneSinceWhole int
	// wholeFrom is the version of a whole snapshot. No pod is settled until that is accepted.
	wholeFrom uint32
	pending   int
	backlog   backlog
	// sighted has the pods whose holdings have news.
	sighted sightedPods

	countedAsIgnored bool
	// warned has the keys of the pods' annotations that were reported as unusable.
	warned []string
}

func (j *job) hasLivePods() bool {
	return slices.ContainsFunc(j.pods, func(p *pod) bool { return !p.Phase.Ended() })
}

func (j *job) countPending(p *pods.Pod, delta int) {
	if p.Phase == record.PodPending {
		j.pending += delta
	}
}

// jobChanged has a snapshot sent. A pod that is seen late thus brings back a job that was deleted and forgotten.
func (t *Tracker) jobChanged(j *job) {
	j.backlog.version++
	t.scheduleJob(j)
}

func (t *Tracker) scheduleJob(j *job) {
	t.jobs[j.key] = j
	delay := keyqueue.CoalesceDelay
	if j.pending > 0 && (j.root == nil || j.root.status().Active()) {
		delay = min(max(delay, time.Duration(len(j.pods))*delayPerPod), maxStartupDelay)
	}
	t.settings.Schedule(Key{job: j}, delay)
}

// keepSnapshot adds the job as it is now to its backlog, unless that was already accepted or kept.
func (t *Tracker) keepSnapshot(j *job, now time.Time) {
	if b := &j.backlog; b.version > max(b.acked, b.kept) && len(b.earlier) < maxEarlierSnapshots {
		t.expirePods(j, now)
		b.kept = b.version
		workload, status := j.describe()
		b.earlier = append(b.earlier, record.Observation{Origin: t.origin.Next(), Job: t.snapshotToSend(j, workload, status)})
	}
}

// expirePods ends the pods whose deletionTimestamp has passed, and schedules the job for the next one.
func (t *Tracker) expirePods(j *job, now time.Time) {
	var next pods.UnixTime
	j.pending = 0
	for _, p := range j.pods {
		if p.Expire(now) {
			j.backlog.version++
		}
		j.countPending(p.Pod, +1)
		if p.DeletionTime != 0 && !p.Phase.Ended() && (next == 0 || p.DeletionTime < next) {
			next = p.DeletionTime
		}
	}
	if next != 0 {
		t.settings.Schedule(Key{job: j}, max(next.Time().Sub(now), keyqueue.CoalesceDelay))
	}
}

// collectJob sends the holdings even if the snapshot is held back, as they need no watch but that of pods.
func (t *Tracker) collectJob(j *job, batch *record.Batch, now time.Time) {
	if j.scope.ownerless.holdsJobs {
		return // That lasts a moment, and the holdings of an ended pod would keep the run that was guessed for them.
	}
	t.collectSnapshot(j, batch, now)
	t.collectSightings(j, batch, now)
}

func (t *Tracker) collectSnapshot(j *job, batch *record.Batch, now time.Time) {
	t.expirePods(j, now)
	b := &j.backlog
	if b.inFlight = nil; b.empty() || !t.GaugesOnly && !j.scope.syncedFor(j) {
		return
	}
	b.inFlight = new(*b)
	workload, status := j.describe()
	if status.Ignored && !j.countedAsIgnored {
		t.settings.Reporter.SkippedJob(workload, SkipIgnored, "its annotation asks for that")
	}
	if status.Ignored != j.countedAsIgnored {
		for _, p := range j.allPods() {
			t.repeatHolding(p, now)
		}
	}
	if j.countedAsIgnored = status.Ignored; t.GaugesOnly {
		return
	}
	if !status.Ignored {
		for _, event := range b.podEvents {
			batch.AddEvent(record.Event{Name: record.PodChanged, Time: event.at, Job: &record.Job{Workload: workload, Pod: event.state}})
		}
	}
	if b.snapshotChanged() {
		for _, observation := range b.earlier {
			t.addObservation(batch, observation, now)
		}
		t.addObservation(batch, record.Observation{Origin: t.origin.Next(), Job: t.snapshotToSend(j, workload, status)}, now)
	}
}

func (t *Tracker) ackJob(j *job) {
	j.sighted.ack()
	if j.backlog.inFlight != nil {
		j.backlog.ack()
		j.pods = slices.DeleteFunc(j.pods, func(p *pod) bool { return p.gone && p.version <= j.backlog.acked })
		j.settle()
	}
	if j.backlog.empty() && len(j.sighted.pods)+len(j.pods)+len(j.settled) == 0 && (j.root == nil || j.root.deleted) && t.jobs[j.key] == j && !t.awaitsLeader(j, time.Now()) {
		t.dropLeader(j)
		delete(t.jobs, j.key)
	}
}
