// Package tracker joins pods, workloads and claims into jobs, and says when one has changed.
// It has no clients and no goroutines: watches call in, and a pump collects.
package tracker

import (
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/traits"
)

const (
	// coalesceDelay gathers a burst of changes into one snapshot, and lets the watches catch up with each other.
	coalesceDelay = 250 * time.Millisecond
	// patience is how long a missing owner, or a watch that neither lists nor fails, is waited for.
	patience = 30 * time.Second
	// tombstoneLife is how long a deleted workload is kept for pods that are seen late.
	tombstoneLife = 5 * time.Minute
)

// Settings configure a Tracker.
type Settings struct {
	// Receiver is the component's id.
	Receiver  string
	Catalogue *kinds.Catalogue
	Traits    traits.Reader
	// Namespaces has the namespace of each set of watches; "" stands for all.
	Namespaces []string
	GroupBy    string
	// DirectOwner makes a pod's nearest workload its job, in place of the highest.
	DirectOwner bool
	// NICDetails puts more than MACs into snapshots.
	NICDetails bool
	Reporter   Reporter
	// Schedule asks for Collect to be called with the task after a delay.
	Schedule func(Task, time.Duration)
}

// Reporter is told, once each, of what users should know. It is called with the tracker locked.
type Reporter interface {
	SkippedJob(job record.Workload, reason SkipReason)
	SkippedValues(object record.Workload, reason string, count int)
	// Disregarded is for an annotation or an expression, named by key, that gave nothing usable.
	Disregarded(object record.Workload, key string, err error)
}

// Tracker is the receiver's picture of the cluster.
type Tracker struct {
	settings Settings

	mu     sync.Mutex
	origin record.Origin
	spaces map[string]*space
	// pods and workloads are by UID, jobs by the key of their snapshots.
	pods      map[string]*pod
	workloads map[string]*workload
	jobs      map[string]*job
	claims    map[claimKey]*nics.Claim
	// claimants has the pods that name each claim.
	claimants map[claimKey][]*pod
	// These wait for an owner that may yet be seen.
	waitingPods      map[*pod]struct{}
	waitingWorkloads map[*workload]struct{}
	// tombstones has the deleted workloads, oldest first.
	tombstones []*workload
	// skipped counts the pods of each job that is left out, so that the job is reported once.
	skipped      map[string]int
	lastPodEvent time.Time
}

// New makes an empty tracker.
func New(settings Settings) *Tracker {
	t := &Tracker{
		settings:         settings,
		origin:           record.Origin{Receiver: settings.Receiver, Session: uuid.NewString()},
		spaces:           map[string]*space{},
		pods:             map[string]*pod{},
		workloads:        map[string]*workload{},
		jobs:             map[string]*job{},
		claims:           map[claimKey]*nics.Claim{},
		claimants:        map[claimKey][]*pod{},
		waitingPods:      map[*pod]struct{}{},
		waitingWorkloads: map[*workload]struct{}{},
		skipped:          map[string]int{},
	}
	for _, namespace := range settings.Namespaces {
		t.spaces[namespace] = &space{namespace: namespace, kinds: map[*kinds.Kind]access{}}
	}
	return t
}

// Task is something for the pump to collect: a job's snapshots, a marker, or the tracker's own chores.
type Task struct {
	job    *job
	marker *space
	chores bool
}

// String names the task in the pump's log.
func (t Task) String() string {
	if t.job != nil {
		return "job " + t.job.key
	}
	return "marker"
}

// Collect implements pump.Source.
func (t *Tracker) Collect(task Task, batch *record.Batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch now := time.Now(); {
	case task.job != nil:
		t.collectJob(task.job, batch, now)
	case task.marker != nil:
		t.collectMarker(task.marker, batch, now)
	case task.chores:
		t.doChores(now)
	}
}

// Settle implements pump.Source.
func (t *Tracker) Settle(tasks []Task) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, task := range tasks {
		if task.job != nil {
			t.settleJob(task.job)
		}
	}
}

// Unsent gives the jobs with news that the consumer has not accepted.
func (t *Tracker) Unsent() []Task {
	t.mu.Lock()
	defer t.mu.Unlock()
	var tasks []Task
	for _, j := range t.jobs {
		if j.dirty() {
			tasks = append(tasks, Task{job: j})
		}
	}
	return tasks
}

func (t *Tracker) scheduleChores(delay time.Duration) { t.settings.Schedule(Task{chores: true}, delay) }

// doChores does what waits for time to pass.
func (t *Tracker) doChores(now time.Time) {
	t.placeWaiting(now)
	for len(t.tombstones) > 0 && now.Sub(t.tombstones[0].deleted) >= tombstoneLife {
		delete(t.workloads, t.tombstones[0].description.UID)
		t.tombstones[0], t.tombstones = nil, t.tombstones[1:]
	}
	if len(t.tombstones) > 0 {
		t.scheduleChores(tombstoneLife / 10)
	}
	for _, s := range t.spaces {
		if !s.ready {
			t.review(s, now)
		}
	}
}
