package lifecycleprocessor

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/noderules"
)

// store has the state of every job and node, and their unsent records. It changes only by a txn that has been saved.
type store struct {
	jobRules        jobrules.Rules
	nodeRules       noderules.Rules
	refreshInterval time.Duration
	storage         *statestore.Store
	report          *reporter
	seed            maphash.Seed

	// send has a key's unsent records collected, and wake has tick called for it.
	send, wake func(key, time.Duration)

	// mu guards all below. It is held over writes to storage, which keeps them in order.
	mu      sync.Mutex
	entries map[key]*entry
	// podJobs has the job of each pod that is in a run, by UID.
	podJobs  map[string]key
	holders  holderIndex
	attached attachedNICs
}

func newStore(config *Config, storage *statestore.Store, report *reporter) *store {
	return &store{
		jobRules: jobrules.Rules{
			StabilityDelay:   config.StabilityDelay,
			MaxWait:          config.MaxWait,
			PendingTimeout:   config.PendingTimeout,
			IdleTimeout:      config.IdleTimeout,
			ImagePullTimeout: config.ImagePullTimeout,
			Retention:        config.Retention,
		},
		nodeRules:       noderules.Rules{StabilityDelay: config.StabilityDelay, GracePeriod: config.NodeGracePeriod, Retention: config.Retention},
		refreshInterval: config.RefreshInterval,
		storage:         storage,
		report:          report,
		seed:            maphash.MakeSeed(),
		entries:         map[key]*entry{},
		podJobs:         map[string]key{},
		attached:        attachedNICs{byNode: map[string][]attachedBy{}},
		holders:         holderIndex{byNode: map[string][]key{}},
	}
}

// resume schedules the timers and the unsent records of the state that was loaded.
func (s *store) resume(send, wake func(key, time.Duration)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.send, s.wake = send, wake
	for k, e := range s.entries {
		s.schedule(k, e)
	}
}

// observe applies all of the inputs or none.
func (s *store) observe(ctx context.Context, inputs []input) error {
	return s.update(ctx, func(tx *txn) error {
		for _, in := range inputs {
			if err := tx.observe(in); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *store) tick(ctx context.Context, keys []key) error {
	return s.update(ctx, func(tx *txn) error {
		for _, k := range keys {
			tx.tick(k)
		}
		return nil
	})
}

// update runs a transaction. If edit or the write fails, the store is as it was.
func (s *store) update(ctx context.Context, edit func(*txn) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := &txn{store: s, now: time.Now(), edited: map[key]*entry{}, unwatched: map[string][]string{}}
	if err := edit(tx); err != nil {
		return err
	}
	tx.releaseTakenOver()
	for k, e := range tx.edited {
		if expiry := s.expiry(e); !expiry.IsZero() && !tx.now.Before(expiry) && len(e.unsent) == 0 {
			tx.edited[k] = nil
		}
	}
	if err := s.save(ctx, tx.edited); err != nil {
		return err
	}
	for k, e := range tx.edited {
		if e != nil {
			s.report.emitted(ctx, e.unsent[s.unsentCount(k):])
		}
		s.put(k, e)
		s.schedule(k, e)
	}
	for _, workload := range tx.overflowed {
		s.report.tooLarge(ctx, workload)
	}
	for receiver, jobs := range tx.unwatched {
		s.report.unwatched(receiver, jobs)
	}
	return nil
}

func (s *store) unsentCount(k key) int {
	if e := s.entries[k]; e != nil {
		return len(e.unsent)
	}
	return 0
}

// put replaces a key's entry, or forgets the key if e is nil.
func (s *store) put(k key, e *entry) {
	s.holders.replace(k, s.entries[k], e)
	for _, uid := range s.entries[k].pods() {
		if s.podJobs[uid] == k {
			delete(s.podJobs, uid)
		}
	}
	for _, uid := range e.pods() {
		s.podJobs[uid] = k
	}
	if e != nil {
		s.entries[k] = e
	} else {
		delete(s.entries, k)
	}
}

func (s *store) schedule(k key, e *entry) {
	if e == nil {
		return
	}
	due := []time.Time{s.rulesDue(e), s.planRefresh(k, e)}
	if e.clearFailed {
		due = append(due, time.Now().Add(timerRetry))
	}
	if len(e.unsent) > 0 {
		s.send(k, 0)
	} else {
		due = append(due, s.expiry(e))
	}
	if due = slices.DeleteFunc(due, time.Time.IsZero); len(due) > 0 {
		s.wake(k, time.Until(slices.MinFunc(due, time.Time.Compare)))
	}
}

// planRefresh gives each key its own phase within the interval, so that repeats are spread out.
func (s *store) planRefresh(k key, e *entry) time.Time {
	if s.refreshInterval == 0 {
		return time.Time{}
	}
	if _, open := e.refresh(); !open {
		e.nextRefresh = time.Time{}
	} else if e.nextRefresh.IsZero() {
		phase := maphash.Comparable(s.seed, k) >> 1
		e.nextRefresh = time.Now().Add(s.refreshInterval - time.Duration(phase)%s.refreshInterval)
	}
	return e.nextRefresh
}

func (s *store) rulesDue(e *entry) time.Time {
	if e.Job != nil {
		return s.jobRules.Due(e.Job)
	}
	return s.nodeRules.Due(e.Node)
}

func (s *store) expiry(e *entry) time.Time {
	if e.Job != nil {
		return s.jobRules.Expiry(e.Job)
	}
	return s.nodeRules.Expiry(e.Node)
}

// keysWithUnsent gives the keys that have records for the next component.
func (s *store) keysWithUnsent() (keys []key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for k, e := range s.entries {
		if len(e.unsent) > 0 {
			keys = append(keys, k)
		}
	}
	return keys
}

// Collect implements keyqueue.Source.
func (s *store) Collect(k key, batch *record.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.entries[k]; e != nil {
		for _, event := range e.unsent {
			batch.AddEvent(event)
		}
		e.inFlight = len(e.unsent)
	}
}

// Ack implements keyqueue.Source.
func (s *store) Ack(keys []key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var cleared []key
	for _, k := range keys {
		if e := s.entries[k]; e != nil && e.inFlight > 0 {
			// A fresh slice, so that the sent events can be freed.
			e.unsent, e.inFlight = append([]record.Event(nil), e.unsent[e.inFlight:]...), 0
			cleared = append(cleared, k)
			s.schedule(k, e)
		}
	}
	s.saveUnsent(context.Background(), cleared)
}
