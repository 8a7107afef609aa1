package lifecycleprocessor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// This file asks the exporters what their backends hold after a start, as the state may be lost or older than that.

const (
	// deliveredPatience is the longest that jobs wait for the answer, since other exporters must not depend on that backend.
	// They do not wait at all if the state has a record from within recentState, as after an ordinary restart.
	deliveredPatience = 5 * time.Second
	recentState       = 10 * time.Minute
	// deliveredLifetime is how long the answer is kept for jobs whose watch comes late.
	deliveredLifetime = time.Hour
)

// takeUp reads the delivered runs once the state, or else the first observation of jobs, has named the cluster.
type takeUp struct {
	store   *store
	readers []peer.RunReader
	cluster chan string
	// answered is closed once jobs need not wait any longer.
	answered chan struct{}
	answer   func()
}

// observedSoFar has what must be looked at again once the delivered runs are known.
type observedSoFar struct {
	// snapshots has each job's newest, or nil if it has vanished.
	snapshots map[key]*record.JobSnapshot
	// markers has the newest of each receiver and scope.
	markers map[string]input
}

func newTakeUp(s *store, links []*peer.Link) *takeUp {
	t := &takeUp{store: s, cluster: make(chan string, 1), answered: make(chan struct{})}
	for _, link := range links {
		if link.Runs != nil {
			t.readers = append(t.readers, link.Runs)
		}
	}
	t.answer = sync.OnceFunc(func() { close(t.answered) })
	s.beforeTakeUp = &observedSoFar{snapshots: map[key]*record.JobSnapshot{}, markers: map[string]input{}}
	var newest *entry
	for _, e := range s.entries {
		if newest == nil || e.LastTime.After(newest.LastTime) {
			newest = e
		}
	}
	if newest != nil {
		t.cluster <- newest.Resource.Cluster()
		if time.Since(newest.LastTime) < recentState {
			t.answer()
		}
	}
	return t
}

func (t *takeUp) await(ctx context.Context, inputs []input) {
	i := slices.IndexFunc(inputs, func(in input) bool {
		return in.Job != nil || in.Marker != nil && in.Marker.Subject == record.SubjectJobs
	})
	if i < 0 {
		return
	}
	select {
	case t.cluster <- inputs[i].resource.Cluster():
	default:
	}
	select {
	case <-t.answered:
	case <-ctx.Done():
	}
}

func (t *takeUp) run(ctx context.Context) {
	defer t.answer()
	var cluster string
	select {
	case cluster = <-t.cluster:
	case <-ctx.Done():
		return
	}
	defer time.AfterFunc(deliveredPatience, t.answer).Stop()
	backOff := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 5, Cap: 30 * time.Second}.DelayFunc()
	unanswered := t.readers
	var runs []record.DeliveredRun
	// The exporters and the store report their own errors.
	_ = backOff.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		defer t.answer()
		asked := len(unanswered)
		unanswered = slices.DeleteFunc(unanswered, func(reader peer.RunReader) bool {
			more, err := reader.ReadRuns(ctx, cluster, t.store.storage.IsNew())
			runs = append(runs, more...)
			return err == nil
		})
		if asked > 0 && len(unanswered) == asked {
			return false, nil
		}
		return t.store.setDelivered(ctx, runs, len(unanswered) == 0) == nil && len(unanswered) == 0, nil
	})
	select {
	case <-time.After(deliveredLifetime):
		t.store.mu.Lock()
		defer t.store.mu.Unlock()
		t.store.delivered = nil
	case <-ctx.Done():
	}
}

// setDelivered also corrects the jobs that could not wait for it. whole is set once every exporter has answered.
func (s *store) setDelivered(ctx context.Context, runs []record.DeliveredRun, whole bool) error {
	return s.update(ctx, func(tx *txn) error {
		s.delivered = jobrules.NewDelivered(runs)
		for _, k := range slices.Sorted(maps.Keys(s.entries)) {
			snapshot, seen := s.beforeTakeUp.snapshots[k]
			switch job := s.entries[k].Job; {
			case !seen || len(s.delivered.BasesOf(job, cmp.Or(snapshot, emptySnapshot(job)))) == 0:
			case snapshot != nil && s.delivered.AheadOf(job, snapshot) && s.entries[k].regrouped == nil:
				tx.takeUp(k, snapshot)
				tx.setJob(k, s.rulesFor(tx.get(k)).Observe(*tx.get(k).Job, snapshot, tx.now))
			case snapshot != nil:
				tx.takeUp(k, snapshot)
			default:
				tx.takeUp(k, emptySnapshot(job))
				if !tx.get(k).gone() {
					tx.setJob(k, s.jobRules.Vanish(*tx.get(k).Job, jobrules.ReasonVanished, tx.now))
				}
			}
		}
		for _, in := range s.beforeTakeUp.markers {
			restored, err := s.restore(ctx, s.podlessToTakeUp(in.Marker))
			if err != nil {
				return err
			}
			maps.Copy(tx.edited, restored)
			tx.takeUpPodless(in)
		}
		if whole {
			tx.onSaved(func() { s.beforeTakeUp = nil })
		}
		return nil
	})
}

// emptySnapshot names the job, and has neither pods nor a status.
func emptySnapshot(job *jobrules.State) *record.JobSnapshot {
	return &record.JobSnapshot{Workload: job.Workload, GroupBy: job.GroupBy}
}

func (tx *txn) takeUp(k key, snapshot *record.JobSnapshot) {
	s := tx.store
	if len(s.delivered) == 0 {
		return
	}
	for _, base := range s.delivered.BasesOf(tx.get(k).Job, snapshot) {
		tx.setJob(k, s.jobRules.TakeUp(*tx.get(k).Job, s.delivered, base, snapshot, tx.now))
		if s.delivered.HasOtherList(base) {
			tx.edit(k).repeat = resend
		}
		tx.onSaved(func() { delete(s.delivered, base) })
	}
}

func (tx *txn) keepForTakeUp(k key, snapshot *record.JobSnapshot) {
	if kept := tx.store.beforeTakeUp; kept != nil {
		tx.onSaved(func() { kept.snapshots[k] = snapshot })
	}
}

// podlessToTakeUp gives the workloads of a marker that have delivered runs, but neither a snapshot nor an entry.
func (s *store) podlessToTakeUp(marker *record.Marker) (keys []key) {
	for _, uid := range marker.Podless {
		if s.delivered[uid] != nil && s.entries[jobKey(uid)] == nil && !slices.Contains(marker.Keys, uid) {
			keys = append(keys, jobKey(uid))
		}
	}
	return keys
}

func (tx *txn) takeUpPodless(in input) {
	s := tx.store
	if s.beforeTakeUp != nil && in.Marker.Subject == record.SubjectJobs {
		s.beforeTakeUp.markers[fmt.Sprint(in.Origin.Receiver, in.Marker.Scope.Namespaces)] = in
	}
	for _, k := range s.podlessToTakeUp(in.Marker) {
		e, uid := tx.edit(k), strings.TrimPrefix(string(k), jobPrefix)
		e.Receiver, e.Resource = in.Origin.Receiver, in.resource
		tx.setJob(k, s.jobRules.TakeUpPodless(*e.Job, s.delivered, uid, tx.now))
		tx.onSaved(func() { delete(s.delivered, uid) })
	}
}
