// Package outbox keeps the newest record of each job and node until it is delivered, and decides which records need a call.
// It makes no call itself.
package outbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

var errClosed = errors.New("the exporter has shut down")

// maxClusters bounds what senders can make the outbox remember.
const maxClusters = 1024

// StorageHealth is told the result of each use of the storage.
type StorageHealth interface {
	Read(err error)
	Wrote(err error)
}

// Outbox holds an entry for each key that is not done, in memory and in storage, and a tombstone for the others.
//
// A new record is saved before it can be sent. The result of a call is saved afterwards, in the
// background and for many keys at once: losing that to a crash only repeats the call.
type Outbox struct {
	store    *statestore.Store
	Settings Settings
	logger   *zap.Logger
	health   StorageHealth
	// tombstones has a store of its own in a dry run, which leaves the stored entries as they are.
	tombstones statestore.Tombstones[tombstone]
	// beforeDryRun has the keys that were open when a dry run began.
	beforeDryRun map[Key]bool

	// writeLock is held from reading entries until they are written, so that an older entry never overwrites a newer one.
	// It is a channel so that waiting for it can be cancelled. It guards closed and ending.
	writeLock chan struct{}
	closed    bool
	// ending holds the jobs that are being cancelled on request.
	ending map[Key]bool

	wakeRepairs chan struct{}
	wakeSaver   chan struct{}
	stopSaving  context.CancelFunc
	saver       sync.WaitGroup

	// mu guards the fields below, and is never held during I/O.
	mu      sync.Mutex
	entries map[Key]Entry
	// size counts the entries that have something pending.
	size int
	// unsaved holds the keys whose entries differ from the stored ones.
	unsaved     map[Key]struct{}
	latestClock time.Time
	// clusters holds those that the entries have named since the start.
	clusters map[string]bool
}

// New takes a store that was opened for StateOwner. Resume must be called next.
func New(store *statestore.Store, settings Settings, logger *zap.Logger, health StorageHealth) *Outbox {
	tombstones := statestore.Tombstones[tombstone]{Store: store, Retention: settings.Retention}
	if settings.DryRun {
		tombstones.Store = statestore.InMemory(statestore.Owner{})
	}
	return &Outbox{
		store:       store,
		Settings:    settings,
		logger:      logger,
		health:      health,
		tombstones:  tombstones,
		writeLock:   make(chan struct{}, 1),
		wakeRepairs: make(chan struct{}, 1),
		wakeSaver:   make(chan struct{}, 1),
		entries:     map[Key]Entry{},
		unsaved:     map[Key]struct{}{},
		ending:      map[Key]bool{},
		clusters:    map[string]bool{},
	}
}

// Admit gives each update its admission, and saves those that it takes in one batch.
// It returns the keys that began to wait. After an error nothing has changed.
func (o *Outbox) Admit(ctx context.Context, updates []Update) ([]Key, error) {
	if len(updates) == 0 {
		return nil, nil
	}
	if err := o.lock(ctx); err != nil {
		return nil, err
	}
	defer o.unlock()
	return o.admitUpTo(ctx, o.Settings.MaxKeys, updates)
}

// admitUpTo needs writeLock held. alsoWrite goes into the same batch.
func (o *Outbox) admitUpTo(ctx context.Context, maxSize int, updates []Update, alsoWrite ...*storage.Operation) ([]Key, error) {
	keys := make([]Key, len(updates))
	for i := range updates {
		if keys[i] = updates[i].Key; o.ending[keys[i]] {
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
func (o *Outbox) lock(ctx context.Context) error {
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

func (o *Outbox) unlock() { <-o.writeLock }

// stage works out the entries that the updates lead to.
func (o *Outbox) stage(updates []Update, done map[Key]Entry, maxSize int) map[Key]Entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	now, size := o.now(), o.size
	staged := make(map[Key]Entry, len(updates))
	for i := range updates {
		u := &updates[i]
		before, found := staged[u.Key]
		if !found {
			if before, found = o.entries[u.Key]; !found {
				before = done[u.Key]
			}
		}
		var after Entry
		after, u.Admission = before.apply(u, now, o.latestClock)
		if u.Admission == Queued && before.Pending == nil {
			if size >= maxSize {
				u.Admission = Full
				continue
			}
			size++
		}
		if u.Admission.changesEntry() {
			u.Time, staged[u.Key] = after.Time, after
		}
	}
	return staged
}

// commit makes saved entries current, in the given order, in which a key may come twice.
func (o *Outbox) commit(keys []Key, staged map[Key]Entry) (due []Key) {
	o.mu.Lock()
	defer o.mu.Unlock()
	committed := make(map[Key]bool, len(staged))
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

func (o *Outbox) put(k Key, e Entry) {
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
func (o *Outbox) now() time.Time {
	now := time.Now().UTC()
	o.latestClock = times.Later(o.latestClock, now)
	return now
}

// Get gives a key's entry if that is in memory, and else a zero one.
func (o *Outbox) Get(k Key) Entry {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.entries[k]
}

// Each shows every entry in memory to visit, which must be quick and not use the outbox.
func (o *Outbox) Each(visit func(Key, Entry)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for k, e := range o.entries {
		visit(k, e)
	}
}

// NamedClusters gives those that records have named.
func (o *Outbox) NamedClusters() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Sorted(maps.Keys(o.clusters))
}

// Ack notes that sent needs no more sending. Unless a newer payload has come meanwhile, fallback
// (which may be nil) takes its place. It reports whether the key has anything left to send.
func (o *Outbox) Ack(k Key, sent *Payload, answer Outcome, fallback *Payload) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	e := o.entries[k]
	if e.Rejected = sent.Members; answer.Refusal == "" {
		e.Accepted, e.Rejected = sent.Members, Members{}
		if sent.Fallback {
			answer.Refusal, answer.Shortened = e.Outcome.Refusal, true
		}
	}
	e.Outcome = answer
	e.Outcome.Time = o.now()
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
func (o *Outbox) putUnsaved(k Key, e Entry) {
	o.put(k, e)
	o.unsaved[k] = struct{}{}
	select {
	case o.wakeSaver <- struct{}{}:
	default:
	}
}

// Waiting gives the keys that have something to send, those that have waited longest first.
func (o *Outbox) Waiting() []Key {
	o.mu.Lock()
	defer o.mu.Unlock()
	keys := make([]Key, 0, o.size)
	for k, e := range o.entries {
		if e.Pending != nil {
			keys = append(keys, k)
		}
	}
	slices.SortFunc(keys, func(a, b Key) int { return o.entries[a].Since.Compare(o.entries[b].Since) })
	return keys
}

// Backlog counts the keys that wait, and gives the longest wait.
func (o *Outbox) Backlog() (size int, oldest time.Duration) {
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
