package lifecycleprocessor

import (
	"hash/maphash"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
)

// repeatRequests has the runs and nodes that an exporter has asked to be sent again, until a processor that has them starts.
type repeatRequests struct {
	mu          sync.Mutex
	jobs, nodes sets.Set[string]
}

// Repeat implements peer.Repeater.
func (r *repeatRequests) Repeat(jobIDs, nodes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs, r.nodes = r.jobs.Union(sets.New(jobIDs...)), r.nodes.Union(sets.New(nodes...))
}

func (r *repeatRequests) take(entries map[key]*entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range entries {
		if e.Node != nil {
			e.repeat = r.nodes.Has(e.Node.Name)
			r.nodes.Delete(e.Node.Name)
		} else if e.Job.Run != nil {
			e.repeat = r.jobs.Has(e.Job.Run.ID)
			r.jobs.Delete(e.Job.Run.ID)
		}
	}
}

// planRepeat gives the time at which the key's record is repeated, or zero.
// Each key has its own phase within refresh_interval, so that repeats are spread out.
func (s *store) planRepeat(k key, e *entry) time.Time {
	if s.refreshInterval == 0 && !e.repeat {
		return time.Time{}
	}
	switch _, open := e.refresh(); {
	case !open:
		e.nextRefresh = time.Time{}
	case e.repeat:
		e.nextRefresh = time.Now()
	case e.nextRefresh.IsZero():
		phase := maphash.Comparable(s.seed, k) >> 1
		e.nextRefresh = time.Now().Add(s.refreshInterval - time.Duration(phase)%s.refreshInterval)
	}
	return e.nextRefresh
}

func (tx *txn) repeatIfDue(k key) {
	e := tx.edit(k)
	if e.nextRefresh.IsZero() || tx.now.Before(e.nextRefresh) {
		return
	}
	if e.nextRefresh = (time.Time{}); tx.store.refreshInterval > 0 {
		e.nextRefresh = tx.now.Add(tx.store.refreshInterval)
	}
	if event, open := e.refresh(); open && (e.repeat || len(e.unsent) == 0) {
		e.emit(tx.now, event)
	}
}
