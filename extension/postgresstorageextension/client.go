package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

var _ interface {
	storage.Client
	storage.Walker
	statestore.RemoteClient
} = (*client)(nil)

// stateOwner is what storage.Extension tells stores apart by.
type stateOwner struct {
	kind component.Kind
	id   component.ID
	name string
}

// String is the column stores.component. An id may have a slash, but no space.
func (o stateOwner) String() string {
	return strings.TrimSpace(path.Join(strings.ToLower(o.kind.String()), o.id.String()) + " " + o.name)
}

// fence is what a write must find in the table leases.
type fence struct {
	collector string
	term      int64
	holder    string
}

// client is one component's state during one term.
type client struct {
	pool    *pgxpool.Pool
	timeout time.Duration
	term    *election.Term
	fence   fence
	// store is set by open.
	store int64
	// lostWrites is told when the database turns out to lack writes that it had confirmed.
	lostWrites   func(loss)
	stopWatching func()

	// mu is held for the whole of each call. No other client writes to the store, so that isolates the calls.
	mu        sync.Mutex
	lastWrite int64
	// undo takes back a write that was answered with an error, and may have happened all the same.
	undo    changes
	journal journal
}

// open waits for any write of the last term that is still in progress, and shuts out later ones.
func (c *client) open(ctx context.Context, owner stateOwner) error {
	if err := c.attempt(ctx, func(ctx context.Context) error {
		return deposedIfNoRows(c.pool.QueryRow(ctx, `
			INSERT INTO postgres_storage.stores (collector, component, term, last_write)
			SELECT collector, $4, term, 0 FROM postgres_storage.leases WHERE collector = $1 AND term = $2 AND holder = $3
			ON CONFLICT (collector, component) DO UPDATE SET term = excluded.term WHERE stores.term <= excluded.term
			RETURNING id, last_write`, c.fence.collector, c.fence.term, c.fence.holder, owner.String()).Scan(&c.store, &c.lastWrite))
	}); err != nil {
		return fmt.Errorf("cannot open the state of %s: %w", owner.id, err)
	}
	c.journal = journal{after: c.lastWrite, confirmed: c.lastWrite}
	return nil
}

func deposedIfNoRows(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return errDeposed
	}
	return err
}

// attempt gives a use of the database its deadline. Without the lease it fails at once, so an outage holds up no caller for long.
func (c *client) attempt(ctx context.Context, use func(context.Context) error) error {
	ctx, release, err := c.term.Hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeoutCause(ctx, c.timeout, fmt.Errorf("PostgreSQL did not answer within `timeout`, %s", c.timeout))
	defer cancel()
	switch err = use(ctx); {
	case errors.Is(err, errDeposed):
		c.term.End()
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("%w: %w", context.Cause(ctx), err)
	}
	return err
}

// exclusively runs one call, on a store that has no trace of a write that failed.
func (c *client) exclusively(ctx context.Context, call func() error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.takeBack(ctx); err != nil {
		return err
	}
	return call()
}

// Get implements storage.Client.
func (c *client) Get(ctx context.Context, key string) ([]byte, error) {
	values, err := c.GetAll(ctx, []string{key})
	return values[key], err
}

// GetAll implements statestore.RemoteClient.
func (c *client) GetAll(ctx context.Context, keys []string) (values map[string][]byte, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	err = c.exclusively(ctx, func() (err error) {
		values, err = c.read(ctx, keys)
		return err
	})
	return values, err
}

// Set implements storage.Client.
func (c *client) Set(ctx context.Context, key string, value []byte) error {
	return c.Batch(ctx, storage.SetOperation(key, value))
}

// Delete implements storage.Client.
func (c *client) Delete(ctx context.Context, key string) error {
	return c.Batch(ctx, storage.DeleteOperation(key))
}

// Batch implements storage.Client. After an error, no later call sees any of the operations.
func (c *client) Batch(ctx context.Context, operations ...*storage.Operation) error {
	return c.exclusively(ctx, func() error { return c.apply(ctx, operations) })
}

// Close implements storage.Client. A write that cannot be taken back now stays, as it would after a crash.
func (c *client) Close(ctx context.Context) error {
	c.stopWatching()
	// The next leader loads what is stored, so this is the last chance to make up for a failover.
	_ = c.exclusively(ctx, func() error { return c.verify(ctx) })
	return nil
}
