// Package tracker joins pods, workloads and claims into jobs, and makes a snapshot of a job when it has changed.
// It has no clients and no goroutines: the watches call its handlers, and a keyqueue calls Collect and Ack.
package tracker

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/watermark"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/podgroups"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/pods"
)

// Settings configure a Tracker.
type Settings struct {
	// Receiver is the component's id.
	Receiver  string
	Catalogue *kinds.Catalogue
	Groups    *podgroups.Catalogue
	Meta      jobmeta.Reader
	// RDMAResources are those that pods.Pod.RDMADevices counts.
	RDMAResources pods.Resources
	// Namespaces has the namespace of each set of watches; "" stands for all.
	Namespaces []string
	GroupBy    string
	// DirectOwner makes a pod's nearest workload its job, in place of the highest.
	DirectOwner bool
	// OtherWorkloads gives a job to the pods of no known kind or group that hold fabric NICs.
	OtherWorkloads bool
	// NICDetails puts more than MACs into snapshots.
	NICDetails bool
	Reporter   Reporter
	// Schedule asks for Collect to be called with the key after a delay.
	Schedule func(Key, time.Duration)
}

// Reporter is told, once each, of what is left out. It is called with the tracker locked.
type Reporter interface {
	SkippedJob(job record.Workload, reason SkipReason, advice string)
	SkippedValues(object record.Workload, reason string, count int)
	// UnusableField is for an annotation or an expression, named by key, that gave nothing usable.
	UnusableField(object record.Workload, key string, err error)
}

// Tracker is the receiver's cache of the cluster.
type Tracker struct {
	settings Settings
	// GaugesOnly is for a receiver in no logs pipeline, and is set before the first watch starts.
	// Collect then writes no record, and deleted pods and jobs are dropped as if their snapshots had been accepted.
	GaugesOnly bool
	// Ready, if set at the same time, is called with the tracker locked once every namespace has had its first lists.
	Ready func()

	mu          sync.Mutex
	origin      record.Origin
	scopes      map[string]*watchScope
	readyScopes int
	// pods and workloads are by UID, jobs by the key of their snapshots.
	pods      map[string]*pod
	workloads map[string]*Workload
	jobs      map[string]*job
	claims    map[claimKey]*nics.Claim
	networks  *nics.Definitions
	// networksListed has the namespaces of which networks is sure to have every definition.
	networksListed sets.Set[string]
	// claimPods has the pods that name each claim.
	claimPods map[claimKey][]*pod
	// nodePods has the pods that have NICs, by node.
	nodePods map[string][]*pod
	// These have no job, as they wait for an owner that may yet be seen.
	waitingPods      map[*pod]struct{}
	waitingWorkloads map[*Workload]struct{}
	// laggingOwners has the UIDs of those owners that the API server has, or has yet to deny.
	laggingOwners sets.Set[string]
	// absent has the kinds that the cluster is proven not to have.
	absent sets.Set[record.Kind]
	// leaders has the groups whose result is that of a pod which owns their pods, by its UID.
	leaders map[string]*job
	// deletedWorkloads has the oldest first.
	deletedWorkloads []deletedWorkload
	// skipped counts the pods of each job that is left out, so that the job is reported once.
	skipped      map[string]int
	lastPodEvent time.Time

	// jobless has the pods without a job whose holdings have news, and sightings counts the changes to all holdings.
	jobless   sightedPods
	sightings uint64
	watermark watermark.Tracker
	stopped   bool
}

// New makes an empty tracker.
func New(settings Settings) *Tracker {
	t := &Tracker{
		settings:         settings,
		origin:           record.NewOrigin(settings.Receiver),
		scopes:           map[string]*watchScope{},
		pods:             map[string]*pod{},
		workloads:        map[string]*Workload{},
		jobs:             map[string]*job{},
		claims:           map[claimKey]*nics.Claim{},
		networks:         nics.NewDefinitions(),
		networksListed:   sets.New[string](),
		claimPods:        map[claimKey][]*pod{},
		nodePods:         map[string][]*pod{},
		waitingPods:      map[*pod]struct{}{},
		waitingWorkloads: map[*Workload]struct{}{},
		leaders:          map[string]*job{},
		skipped:          map[string]int{},
		watermark:        watermark.Tracker{Subject: record.SubjectJobs},
	}
	for _, namespace := range settings.Namespaces {
		t.scopes[namespace] = &watchScope{namespace: namespace, kinds: map[*kinds.Kind]kube.SyncState{}, hidesPods: map[*kinds.Kind]bool{}, awaited: map[awaitedKind]bool{}}
	}
	return t
}

// Key is what the queue holds: a job, a node, the scope of a marker or of ownerless pods, the pods without a job, the watermark or,
// if it is zero, the tracker's timeouts.
type Key struct {
	job                *job
	node               string
	marker, ownerless  *watchScope
	jobless, watermark bool
}

// String names the key in the queue's log.
func (k Key) String() string {
	switch {
	case k.job != nil:
		return "job " + k.job.key
	case k.node != "":
		return "node " + k.node
	case k.ownerless != nil:
		return "ownerless pods"
	case k.jobless:
		return "pods without a job"
	case k.watermark:
		return "watermark"
	}
	return "marker"
}

// Collect implements keyqueue.Source.
func (t *Tracker) Collect(key Key, batch *record.Batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch now := time.Now(); {
	case key.job != nil:
		t.collectJob(key.job, batch, now)
	case key.node != "":
		t.collectAttached(key.node, batch, now)
	case key.marker != nil:
		t.collectMarker(key.marker, batch, now)
	case key.ownerless != nil:
		t.collectOwnerless(key.ownerless, batch, now)
	case key.jobless:
		t.collectJobless(batch, now)
	case key.watermark:
		t.collectWatermark(batch, now)
	default:
		t.checkTimeouts(now)
	}
}

// Ack implements keyqueue.Source.
func (t *Tracker) Ack(keys []Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, key := range keys {
		switch {
		case key.job != nil:
			t.ackJob(key.job)
		case key.ownerless != nil:
			t.ackOwnerless(key.ownerless)
		case key.marker != nil:
			key.marker.ackMarker()
		case key.jobless:
			t.jobless.ack()
		case key.watermark:
			t.settings.Schedule(key, t.watermark.Wait(time.Now()))
		}
	}
}

// Refused implements keyqueue.Source.
func (t *Tracker) Refused(keys []Key) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if slices.Contains(keys, Key{watermark: true}) {
		t.watermark.Repeat()
	}
	t.breakWatermark(time.Now())
}

// Unacked gives the keys with changes that the next component has not accepted.
func (t *Tracker) Unacked() []Key {
	t.mu.Lock()
	defer t.mu.Unlock()
	var keys []Key
	if len(t.jobless.pods) > 0 {
		keys = append(keys, Key{jobless: true})
	}
	for _, j := range t.jobs {
		if !j.backlog.empty() || len(j.sighted.pods) > 0 {
			keys = append(keys, Key{job: j})
		}
	}
	return keys
}

func (t *Tracker) checkTimeoutsAfter(delay time.Duration) { t.settings.Schedule(Key{}, delay) }

// checkTimeouts looks again at all that is waited for: owners, the expiry of deleted workloads, and first lists.
func (t *Tracker) checkTimeouts(now time.Time) {
	t.assignWaiting(now)
	t.dropDeletedWorkloads(now)
	for _, s := range t.scopes {
		if !s.ready {
			t.resync(s, now)
		} else if s.markerOutdated {
			t.scheduleMarker(s)
		}
	}
}

// locked makes a watch's callback.
func locked[T any](t *Tracker, apply func(T, time.Time)) func(T) {
	return func(value T) {
		t.mu.Lock()
		defer t.mu.Unlock()
		apply(value, time.Now())
	}
}
