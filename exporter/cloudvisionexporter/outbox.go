package cloudvisionexporter

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

var errClosed = errors.New("the exporter has shut down")

// maxClusters bounds what senders can make the outbox remember.
const maxClusters = 1024

// outbox holds an entry for each key that is not done, in memory and in storage, and a tombstone for the others.
//
// A new record is saved before it can be sent. The result of a call is saved afterwards, in the
// background and for many keys at once: losing that to a crash only repeats the call.
type outbox struct {
	store  *statestore.Store
	health *health
	dryRun bool
	// tombstones has a store of its own in a dry run, which leaves the stored entries as they are.
	tombstones statestore.Tombstones[tombstone]
	// beforeDryRun has the keys that were open when a dry run began.
	beforeDryRun map[key]bool

	// writeLock is held from reading entries until they are written, so that an older entry never overwrites a newer one.
	// It is a channel so that waiting for it can be cancelled. It guards closed and ending.
	writeLock chan struct{}
	closed    bool
	// ending holds the jobs that are being cancelled on request.
	ending map[key]bool

	wakeRepairs chan struct{}
	wakeSaver   chan struct{}
	stopSaving  context.CancelFunc
	saver       sync.WaitGroup

	// mu guards the fields below, and is never held during I/O.
	mu      sync.Mutex
	entries map[key]entry
	// size counts the entries that have something pending.
	size int
	// unsaved holds the keys whose entries differ from the stored ones.
	unsaved     map[key]struct{}
	latestClock time.Time
	// clusters holds those that the entries have named since the start.
	clusters map[string]bool
}

func newOutbox(store *statestore.Store, health *health, config *Config) *outbox {
	tombstones := statestore.Tombstones[tombstone]{Store: store, Retention: config.Retention}
	if config.DryRun {
		tombstones.Store = statestore.InMemory(statestore.Owner{})
	}
	return &outbox{
		store:       store,
		health:      health,
		dryRun:      config.DryRun,
		tombstones:  tombstones,
		writeLock:   make(chan struct{}, 1),
		wakeRepairs: make(chan struct{}, 1),
		wakeSaver:   make(chan struct{}, 1),
		entries:     map[key]entry{},
		unsaved:     map[key]struct{}{},
		ending:      map[key]bool{},
		clusters:    map[string]bool{},
	}
}

// admit gives each update its admission, and saves those that it takes in one batch, together with alsoWrite.
// It returns the keys that began to wait. After an error nothing has changed.
func (o *outbox) admit(ctx context.Context, updates []update, maxSize int, alsoWrite ...*storage.Operation) ([]key, error) {
	if len(updates)+len(alsoWrite) == 0 {
		return nil, nil
	}
	if err := o.lock(ctx); err != nil {
		return nil, err
	}
	defer o.unlock()
	keys := make([]key, len(updates))
	for i := range updates {
		if keys[i] = updates[i].key; o.ending[keys[i]] {
			return nil, fmt.Errorf("%s is being cancelled by `fabricctl reconcile`", keys[i])
		}
	}
	done, err := o.readTombstones(ctx, updates)
	if err != nil {
		return nil, err
	}
	staged := o.stage(updates, done, maxSize)
	operations, err := o.recordOperations(updates, staged)
	if err == nil {
		err = o.writeEntries(ctx, staged, append(operations, alsoWrite...))
	}
	if err != nil {
		return nil, err
	}
	due := o.commit(keys, staged)
	o.dropDone(staged)
	return due, nil
}

// lock takes writeLock, unless the outbox is closed.
func (o *outbox) lock(ctx context.Context) error {
	select {
	case o.writeLock <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if o.closed {
		o.unlock()
		return errClosed
	}
	return nil
}

func (o *outbox) unlock() { <-o.writeLock }

// stage works out the entries that the updates lead to.
func (o *outbox) stage(updates []update, done map[key]entry, maxSize int) map[key]entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, size := o.now(), o.size
	staged := make(map[key]entry, len(updates))
	for i := range updates {
		u := &updates[i]
		before, found := staged[u.key]
		if !found {
			if before, found = o.entries[u.key]; !found {
				before = done[u.key]
			}
		}
		var after entry
		after, u.admission = before.apply(u, now, o.latestClock)
		if u.admission == queued && before.Pending == nil {
			if size >= maxSize {
				u.admission = outboxFull
				continue
			}
			size++
		}
		if u.admission.changesEntry() {
			u.time, staged[u.key] = after.Time, after
		}
	}
	return staged
}

// commit makes saved entries current, in the given order, in which a key may come twice.
func (o *outbox) commit(keys []key, staged map[key]entry) (due []key) {
	o.mu.Lock()
	defer o.mu.Unlock()
	committed := make(map[key]bool, len(staged))
	for _, k := range keys {
		next, found := staged[k]
		if !found || committed[k] {
			continue
		}
		committed[k] = true
		// A call may have ended during the write. If so, the key is marked as unsaved.
		current, inMemory := o.entries[k]
		if inMemory {
			next.Accepted, next.Rejected, next.Outcome = current.Accepted, current.Rejected, current.Outcome
		}
		if current.Pending == nil && next.Pending != nil {
			due = append(due, k)
		}
		o.put(k, next)
	}
	return due
}

func (o *outbox) put(k key, e entry) {
	if o.entries[k].Pending != nil {
		o.size--
	}
	if e.Pending != nil {
		o.size++
	}
	if e.Cluster != "" && len(o.clusters) < maxClusters {
		o.clusters[e.Cluster] = true
	}
	if o.entries[k] = e; e.Time.IsZero() {
		delete(o.entries, k)
	}
}

// now reads the wall clock. The caller holds mu.
func (o *outbox) now() time.Time {
	now := time.Now().UTC()
	o.latestClock = later(o.latestClock, now)
	return now
}

func (o *outbox) get(k key) entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.entries[k]
}

// each shows every entry in memory to visit, which must be quick and not use the outbox.
func (o *outbox) each(visit func(key, entry)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for k, e := range o.entries {
		visit(k, e)
	}
}

func (o *outbox) namedClusters() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Sorted(maps.Keys(o.clusters))
}

// ack notes that sent needs no more sending. Unless a newer payload has come meanwhile, fallback
// (which may be nil) takes its place. It reports whether the key has anything left to send.
func (o *outbox) ack(k key, sent *payload, answer reply, fallback *payload) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := o.entries[k]
	e.Outcome = e.Outcome.after(sent, answer, o.now())
	if e.Rejected = sent.members; answer.result != resultRejected {
		e.Accepted, e.Rejected = sent.members, members{}
	}
	if e.Pending == sent {
		e.Pending, e.Replaced = fallback, false
	}
	if fallback == nil {
		e.Since = o.now()
	}
	o.putUnsaved(k, e)
	return e.Pending != nil
}

// putUnsaved makes an entry current, and has it saved in the background. The caller holds mu.
func (o *outbox) putUnsaved(k key, e entry) {
	o.put(k, e)
	o.unsaved[k] = struct{}{}
	select {
	case o.wakeSaver <- struct{}{}:
	default:
	}
}

// waiting gives the keys that have something to send, those that have waited longest first.
func (o *outbox) waiting() []key {
	o.mu.Lock()
	defer o.mu.Unlock()
	keys := make([]key, 0, o.size)
	for k, e := range o.entries {
		if e.Pending != nil {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, func(a, b key) int { return o.entries[a].Since.Compare(o.entries[b].Since) })
	return keys
}

func (o *outbox) backlog() (size int, oldest time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.size == 0 {
		return 0, 0
	}
	now := o.now()
	for _, e := range o.entries {
		if e.Pending != nil {
			oldest = max(oldest, now.Sub(e.Since))
		}
	}
	return o.size, oldest
}
