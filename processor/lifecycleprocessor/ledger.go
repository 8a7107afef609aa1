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

// ledger is the memory of what was said. Its entries change only by a draft that storage has taken.
type ledger struct {
	jobRules        jobrules.Rules
	nodeRules       noderules.Rules
	refreshInterval time.Duration
	store           *statestore.Store
	report          *reporter
	seed            maphash.Seed

	// send has a key's unsent records collected, and wake has tick called for it.
	send, wake func(key, time.Duration)

	// mu guards all below. It is held over writes to storage, which keeps them in order.
	mu      sync.Mutex
	entries map[key]*entry
	// podHomes has the job of each pod that is in a run, by UID.
	podHomes map[string]key
	// A draft changes these two directly. They follow from observations, and a refused one comes again.
	strays strays
	// leftOpen has the jobs that were named in a warning for being out of sight.
	leftOpen map[key]bool
}

func newLedger(config *Config, store *statestore.Store, report *reporter) *ledger {
	return &ledger{
		jobRules: jobrules.Rules{
			StabilityDelay:   config.StabilityDelay,
			MaxWait:          config.MaxWait,
			PendingTimeout:   config.PendingTimeout,
			ImagePullTimeout: config.ImagePullTimeout,
			Retention:        config.Retention,
		},
		nodeRules:       noderules.Rules{GracePeriod: config.NodeGracePeriod, Retention: config.Retention},
		refreshInterval: config.RefreshInterval,
		store:           store,
		report:          report,
		seed:            maphash.MakeSeed(),
		entries:         map[key]*entry{},
		podHomes:        map[string]key{},
		strays:          strays{},
		leftOpen:        map[key]bool{},
	}
}

// begin takes up what the last process left undone.
func (l *ledger) begin(send, wake func(key, time.Duration)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.send, l.wake = send, wake
	for k, e := range l.entries {
		l.schedule(k, e)
	}
}

// observe applies all of the inputs or none.
func (l *ledger) observe(ctx context.Context, inputs []input) error {
	return l.change(ctx, func(d *draft) error {
		for _, in := range inputs {
			if err := d.observe(in); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *ledger) tick(ctx context.Context, keys []key) error {
	return l.change(ctx, func(d *draft) error {
		for _, k := range keys {
			d.tick(k)
		}
		return nil
	})
}

func (l *ledger) change(ctx context.Context, edit func(*draft) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	d := &draft{ledger: l, now: time.Now(), edited: map[key]*entry{}}
	if err := edit(d); err != nil {
		return err
	}
	for k, e := range d.edited {
		if expiry := l.expiry(e); !expiry.IsZero() && !d.now.Before(expiry) && len(e.unsent) == 0 {
			d.edited[k] = nil
		}
	}
	if err := l.save(ctx, d.edited); err != nil {
		return err
	}
	for k, e := range d.edited {
		if e != nil {
			l.report.made(ctx, e.unsent[l.unsentCount(k):])
		}
		l.put(k, e)
		l.schedule(k, e)
	}
	for _, workload := range d.overflowed {
		l.report.tooLarge(ctx, workload)
	}
	return nil
}

func (l *ledger) unsentCount(k key) int {
	if e := l.entries[k]; e != nil {
		return len(e.unsent)
	}
	return 0
}

// put replaces a key's entry, or forgets the key if e is nil.
func (l *ledger) put(k key, e *entry) {
	for _, uid := range l.entries[k].pods() {
		if l.podHomes[uid] == k {
			delete(l.podHomes, uid)
		}
	}
	for _, uid := range e.pods() {
		l.podHomes[uid] = k
	}
	if e != nil {
		l.entries[k] = e
		return
	}
	delete(l.entries, k)
	delete(l.strays, k)
	delete(l.leftOpen, k)
}

func (l *ledger) schedule(k key, e *entry) {
	if e == nil {
		return
	}
	due := []time.Time{l.rulesDue(e), l.planRefresh(k, e)}
	if e.uncleared {
		due = append(due, time.Now().Add(timerRetry))
	}
	if len(e.unsent) > 0 {
		l.send(k, 0)
	} else {
		due = append(due, l.expiry(e))
	}
	if due = slices.DeleteFunc(due, time.Time.IsZero); len(due) > 0 {
		l.wake(k, time.Until(slices.MinFunc(due, time.Time.Compare)))
	}
}

// planRefresh gives each key its own phase within the interval, so that repeats are spread out.
func (l *ledger) planRefresh(k key, e *entry) time.Time {
	if l.refreshInterval == 0 {
		return time.Time{}
	}
	if _, open := e.repeat(); !open {
		e.nextRefresh = time.Time{}
	} else if e.nextRefresh.IsZero() {
		phase := maphash.Comparable(l.seed, k) >> 1
		e.nextRefresh = time.Now().Add(l.refreshInterval - time.Duration(phase)%l.refreshInterval)
	}
	return e.nextRefresh
}

func (l *ledger) rulesDue(e *entry) time.Time {
	if e.Job != nil {
		return l.jobRules.Due(e.Job)
	}
	return l.nodeRules.Due(e.Node)
}

func (l *ledger) expiry(e *entry) time.Time {
	if e.Job != nil {
		return l.jobRules.Expiry(e.Job)
	}
	return l.nodeRules.Expiry(e.Node)
}

// keysWithUnsent gives the keys that have records for the next component.
func (l *ledger) keysWithUnsent() (keys []key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for k, e := range l.entries {
		if len(e.unsent) > 0 {
			keys = append(keys, k)
		}
	}
	return keys
}

// Collect implements pump.Source.
func (l *ledger) Collect(k key, batch *record.Batch) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if e := l.entries[k]; e != nil {
		for _, event := range e.unsent {
			batch.AddEvent(event)
		}
		e.collected = len(e.unsent)
	}
}

// Settle implements pump.Source.
func (l *ledger) Settle(keys []key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var cleared []key
	for _, k := range keys {
		if e := l.entries[k]; e != nil && e.collected > 0 {
			// A fresh slice, so that the sent events can be freed.
			e.unsent, e.collected = append([]record.Event(nil), e.unsent[e.collected:]...), 0
			cleared = append(cleared, k)
			l.schedule(k, e)
		}
	}
	l.saveUnsent(context.Background(), cleared)
}
