package lifecycleprocessor

import (
	"context"
	"hash/maphash"
	"maps"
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
	tombstones      statestore.Tombstones[tombstone]
	report          *reporter
	seed            maphash.Seed

	// send has a key's unsent records collected, and wake has tick called for it.
	send, wake func(key, time.Duration)

	// mu guards all below. It is held over writes to storage, which keeps them in order.
	mu    sync.Mutex
	codec *compactCodec
	// entries lacks the jobs that have been gone for a while, which have only their tombstones.
	entries        map[key]*entry
	tombstoneCount int
	// heard has the receivers that have sent anything since the start.
	heard  map[string]bool
	sights map[sightKey]sight
	// podJobs has the job of each pod that is in a run, by UID.
	podJobs  map[string]key
	holders  holderIndex
	attached attachedNICs
	// delivered has the runs that are yet to be taken up. beforeTakeUp is nil once those are known.
	delivered    jobrules.Delivered
	beforeTakeUp *observedSoFar
	// history is nil if holdings are turned off.
	history *history
	health  *healthOutbox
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
		tombstones:      statestore.Tombstones[tombstone]{Store: storage, Retention: config.Retention, Keeps: tombstone.isKept, KeptBytes: keptTombstoneBytes},
		codec:           newCompactCodec(),
		heard:           map[string]bool{},
		sights:          map[sightKey]sight{},
		report:          report,
		seed:            maphash.MakeSeed(),
		entries:         map[key]*entry{},
		podJobs:         map[string]key{},
		attached:        attachedNICs{byNode: map[string][]attachedBy{}, listed: map[string]bool{}},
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
	err := s.apply(ctx, inputs)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.noteRefused(inputs); s.history != nil {
			s.closeCoverage(time.Now())
		}
	}
	return err
}

func (s *store) apply(ctx context.Context, inputs []input) error {
	return s.update(ctx, func(tx *txn) error {
		var jobs []key
		for _, in := range inputs {
			if in.Job != nil {
				jobs = append(jobs, jobKey(in.Job.Key))
			} else if in.Marker != nil {
				jobs = append(jobs, s.podlessToTakeUp(in.Marker)...)
			}
		}
		restored, err := s.restore(ctx, jobs)
		if err != nil {
			return err
		}
		maps.Copy(tx.edited, restored)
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
	tx := &txn{store: s, now: time.Now(), edited: map[key]*entry{}, unwatched: map[string][]string{}, pods: map[string]*podNews{}}
	if err := edit(tx); err != nil {
		return err
	}
	tx.releaseTakenOver()
	if err := tx.finishHistory(ctx); err != nil {
		return err
	}
	dropped := 0
	for _, e := range tx.edited {
		if waiting := len(e.unsent); len(e.emitted) > 0 {
			e.unsent = e.unsent.trim(e.offered)
			dropped += waiting - len(e.unsent)
		}
	}
	tombstones := countTombstones(tx.edited)
	if err := s.save(ctx, tx); err != nil {
		return err
	}
	s.tombstoneCount += countTombstones(tx.edited) - tombstones
	s.report.replaced(ctx, dropped)
	for k, e := range tx.edited {
		s.report.emitted(ctx, e.emitted)
		if e.emitted = nil; s.expired(e, tx.now) {
			e = nil
		}
		s.put(k, e)
		s.schedule(k, e)
	}
	if tx.source != nil {
		s.history.source = *tx.source
	}
	for _, apply := range tx.saved {
		apply()
	}
	for _, workload := range tx.overflowed {
		s.report.tooLarge(ctx, workload)
	}
	for receiver, jobs := range tx.unwatched {
		s.report.leftOpen("Jobs are left open, as their namespace or kind is no longer watched; they end once it is watched again", receiver, jobs)
	}
	return nil
}

// put replaces a key's entry, or forgets the key if e is nil.
func (s *store) put(k key, e *entry) {
	s.holders.replace(k, s.entries[k], e)
	left, joined := e.job().PodsSince(s.entries[k].job())
	for _, uid := range left {
		if s.podJobs[uid] == k && (e == nil || !e.Job.Has(&record.Pod{UID: uid})) {
			delete(s.podJobs, uid)
		}
	}
	for _, uid := range joined {
		s.podJobs[uid] = k
	}
	if e != nil {
		s.entries[k] = e
	} else {
		delete(s.entries, k)
		if s.beforeTakeUp != nil {
			delete(s.beforeTakeUp.snapshots, k)
		}
	}
}

func (s *store) schedule(k key, e *entry) {
	if e == nil {
		return
	}
	due := []time.Time{s.rulesDue(e), s.planRepeat(k, e)}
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

func (s *store) rulesDue(e *entry) time.Time {
	if e.Job != nil {
		return s.rulesFor(e).Due(e.Job)
	}
	return s.nodeRules.Due(e.Node)
}

func (s *store) expiry(e *entry) time.Time {
	if e.Job != nil {
		return s.jobRules.Expiry(e.Job)
	}
	return s.nodeRules.Expiry(e.Node)
}

// expired reports whether the entry may be dropped from memory.
func (s *store) expired(e *entry, now time.Time) bool {
	expiry := s.expiry(e)
	return !expiry.IsZero() && !now.Before(expiry) && len(e.unsent) == 0
}

func countTombstones(entries map[key]*entry) (count int) {
	for _, e := range entries {
		if e.saved.isTombstone {
			count++
		}
	}
	return count
}

// swept takes the result of deleting the tombstones that have expired.
func (s *store) swept(count int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tombstoneCount = max(s.tombstoneCount-count, 0)
	s.report.wrote(context.Background(), err)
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
			e.offered = event.Time
		}
	}
}

// Ack implements keyqueue.Source.
func (s *store) Ack(keys []key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var cleared []key
	for _, k := range keys {
		if e := s.entries[k]; e != nil && len(e.unsent) > 0 && !e.unsent[0].Time.After(e.offered) {
			waiting := len(e.unsent)
			e.unsent = e.unsent.after(e.offered)
			s.report.sent(waiting - len(e.unsent))
			cleared = append(cleared, k)
			s.schedule(k, e)
		}
	}
	s.saveUnsent(context.Background(), cleared)
}

// Refused implements keyqueue.Source. The records stay as they are until the key has more than trim keeps.
func (*store) Refused([]key) {}
