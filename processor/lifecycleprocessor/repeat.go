package lifecycleprocessor

import (
	"context"
	"hash/maphash"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// repeatKind says whom a key's record is owed to. Each kind serves those before it too.
type repeatKind int

const (
	noRepeat repeatKind = iota
	// catchUp is for an exporter that missed records, and costs CloudVision no call if it has them.
	catchUp
	resend
)

// storageKey has the time of the last request for everything. Whatever has had no record since is still owed after a restart.
func (k repeatKind) storageKey() string {
	if k == catchUp {
		return "catch_up"
	}
	return "repeat_all"
}

// repeatRequests passes on what an exporter asks to be sent again: to the processors that run, and to those that start next.
type repeatRequests struct {
	mu          sync.Mutex
	jobs, nodes sets.Set[string]
	// catchUp is set by a request that came while no processor ran, and lasts until one stops.
	catchUp bool
	running sets.Set[*store]
}

// Repeat implements peer.Repeater.
func (r *repeatRequests) Repeat(jobIDs, nodes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jobs, r.nodes = r.jobs.Union(sets.New(jobIDs...)), r.nodes.Union(sets.New(nodes...))
}

// CatchUp implements peer.Repeater.
func (r *repeatRequests) CatchUp() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.catchUp = r.catchUp || len(r.running) == 0
	for s := range r.running {
		s.repeatAll(catchUp)
	}
}

// take is called once the store's timers run.
func (r *repeatRequests) take(s *store) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running = r.running.Union(sets.New(s))
	if r.catchUp {
		s.repeatAll(catchUp)
	} else if s.history != nil {
		s.resumeRepeats()
	}
	taken := s.repeat(resend, r.jobs.Has, r.nodes.Has)
	r.jobs.Delete(taken.Runs...)
	r.nodes.Delete(taken.Nodes...)
}

func (r *repeatRequests) drop(s *store) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running.Delete(s)
	r.catchUp = false
}

func (s *store) repeatAll(kind repeatKind) fabricapi.Keys {
	every, asked := func(string) bool { return true }, time.Now()
	var keys fabricapi.Keys
	// A failure is reported, and matters only if a restart comes before the repeats.
	_ = s.update(context.Background(), func(tx *txn) error {
		if s.history != nil {
			for subject := range s.history.streams {
				s.beginRepeat(subject, asked)
				tx.editSource().sequenceOf(subject).Owed = true
			}
		}
		if keys = s.markForRepeat(kind, every, every); len(keys.Runs)+len(keys.Nodes) > 0 {
			tx.operations = append(tx.operations, storage.SetOperation(kind.storageKey(), []byte(asked.Format(time.RFC3339Nano))))
		}
		return nil
	})
	return keys
}

// resumeRepeats begins again those that a restart has cut short, since a baseline needs all of its records.
func (s *store) resumeRepeats() {
	s.mu.Lock()
	defer s.mu.Unlock()
	owed := func(subject record.Subject) func(string) bool {
		isOwed := s.history.source.sequenceOf(subject).Owed
		if isOwed {
			s.beginRepeat(subject, time.Now())
		}
		return func(string) bool { return isOwed }
	}
	s.markForRepeat(catchUp, owed(record.SubjectJobs), owed(record.SubjectNodes))
}

func (s *store) loadOwedRepeats(ctx context.Context) error {
	for _, kind := range []repeatKind{catchUp, resend} {
		value, err := s.storage.Get(ctx, kind.storageKey())
		if err != nil {
			return err
		}
		asked, _ := time.Parse(time.RFC3339Nano, string(value)) // Without one, nothing is owed.
		for _, e := range s.entries {
			if e.LastTime.Before(asked) {
				e.repeat = kind
			}
		}
	}
	return nil
}

// repeat has the wanted runs and nodes sent again, each as soon as it has been observed since the start, and gives them.
func (s *store) repeat(kind repeatKind, wantsRun, wantsNode func(string) bool) fabricapi.Keys {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.markForRepeat(kind, wantsRun, wantsNode)
}

func (s *store) markForRepeat(kind repeatKind, wantsRun, wantsNode func(string) bool) (keys fabricapi.Keys) {
	for k, e := range s.entries {
		switch {
		case e.Node != nil && len(e.Node.Interfaces) > 0 && wantsNode(e.Node.Name):
			keys.Nodes = append(keys.Nodes, e.Node.Name)
		case e.Job != nil && e.Job.Stage() == jobrules.StageRunning && wantsRun(e.Job.Run.ID):
			keys.Runs = append(keys.Runs, e.Job.Run.ID)
		default:
			continue
		}
		e.repeat = max(e.repeat, kind)
		s.schedule(k, e)
	}
	return keys
}

// planRepeat gives the time at which the key's record is repeated, or zero.
// Each key has its own phase within refresh_interval, so that repeats are spread out.
func (s *store) planRepeat(k key, e *entry) time.Time {
	if s.refreshInterval == 0 && e.repeat == noRepeat {
		return time.Time{}
	}
	switch _, open := e.refresh(); {
	case !open:
		e.nextRefresh = time.Time{}
	case e.repeat != noRepeat:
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
	if event, open := e.refresh(); open && (e.repeat != noRepeat || len(e.unsent) == 0) {
		event.CatchUp = e.repeat == catchUp
		tx.emit(e, event)
	}
}
