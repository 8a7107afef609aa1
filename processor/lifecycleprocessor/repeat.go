package lifecycleprocessor

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// repeatRequests passes on what an exporter asks to be sent again: to the processors that run, and to those that start next.
type repeatRequests struct {
	mu          sync.Mutex
	jobs, nodes sets.Set[string]
	// all is set by a request that came while no processor ran, and lasts until one stops.
	all     bool
	running sets.Set[*store]
}

// Repeat implements peer.Repeater.
func (r *repeatRequests) Repeat(jobIDs, nodes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs, r.nodes = r.jobs.Union(sets.New(jobIDs...)), r.nodes.Union(sets.New(nodes...))
}

// RepeatAll implements peer.Repeater.
func (r *repeatRequests) RepeatAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all = r.all || len(r.running) == 0
	for s := range r.running {
		s.repeatAll()
	}
}

// take is called once the store's timers run.
func (r *repeatRequests) take(s *store) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = r.running.Union(sets.New(s))
	if r.all {
		s.repeatAll()
	}
	taken := s.repeat(r.jobs.Has, r.nodes.Has)
	r.jobs.Delete(taken.Runs...)
	r.nodes.Delete(taken.Nodes...)
}

func (r *repeatRequests) drop(s *store) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running.Delete(s)
	r.all = false
}

// repeatAllKey has the time of the last request for everything. Whatever has had no record since is still owed after a restart.
const repeatAllKey = "repeat_all"

func (s *store) repeatAll() fabricapi.Keys {
	every, asked := func(string) bool { return true }, time.Now()
	keys := s.repeat(every, every)
	if len(keys.Runs)+len(keys.Nodes) > 0 {
		s.mu.Lock()
		defer s.mu.Unlock()
		// A failure is reported, and matters only if a restart comes before the repeats.
		_ = s.write(context.Background(), []*storage.Operation{storage.SetOperation(repeatAllKey, []byte(asked.Format(time.RFC3339Nano)))})
	}
	return keys
}

func (s *store) loadOwedRepeats(ctx context.Context) error {
	value, err := s.storage.Get(ctx, repeatAllKey)
	asked, _ := time.Parse(time.RFC3339Nano, string(value)) // Without one, nothing is owed.
	for _, e := range s.entries {
		e.repeat = e.LastTime.Before(asked)
	}
	return err
}

// repeat has the wanted runs and nodes sent again, each as soon as it has been observed since the start, and gives them.
func (s *store) repeat(wantsRun, wantsNode func(string) bool) (keys fabricapi.Keys) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, e := range s.entries {
		switch {
		case e.Node != nil && len(e.Node.Interfaces) > 0 && wantsNode(e.Node.Name):
			keys.Nodes = append(keys.Nodes, e.Node.Name)
		case e.Job != nil && e.Job.Stage() == jobrules.StageRunning && wantsRun(e.Job.Run.ID):
			keys.Runs = append(keys.Runs, e.Job.Run.ID)
		default:
			continue
		}
		e.repeat = true
		s.schedule(k, e)
	}
	return keys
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
