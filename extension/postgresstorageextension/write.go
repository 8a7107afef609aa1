package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/collector/extension/xextension/storage"

	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

// resendInterval is the pause before a write is sent again over a new connection.
const resendInterval = 100 * time.Millisecond

// diskFull is an SQLSTATE.
const diskFull = "53100"

// changes has the new value of each key, or nil for one to delete.
type changes map[string][]byte

// apply first reads all that the operations touch. That answers their reads, and is what a failed write is taken back to.
func (c *client) apply(ctx context.Context, operations []*storage.Operation) error {
	if len(operations) == 0 {
		return nil
	}
	keys := make([]string, len(operations))
	for i, operation := range operations {
		keys[i] = operation.Key
	}
	before, err := c.read(ctx, keys)
	if err != nil {
		return err
	}
	after, undo := changes{}, changes{}
	for _, operation := range operations {
		switch key := operation.Key; operation.Type {
		case storage.Get:
			var changed bool
			if operation.Value, changed = after[key]; !changed {
				operation.Value = before[key]
			}
		case storage.Set:
			if after[key], undo[key] = operation.Value, before[key]; operation.Value == nil {
				after[key] = []byte{}
			}
		case storage.Delete:
			after[key], undo[key] = nil, before[key]
		default:
			return fmt.Errorf("the operation on %q has the unknown type %d", key, operation.Type)
		}
	}
	if len(after) == 0 {
		return nil
	}
	mayHaveHappened, err := c.write(ctx, after)
	if err != nil && mayHaveHappened {
		c.undo = undo
	}
	return err
}

// takeBack need not know whether the write happened. If that is still on its way, the higher number of this one shuts it out.
func (c *client) takeBack(ctx context.Context) error {
	if c.undo == nil {
		return nil
	}
	_, err := c.write(ctx, c.undo)
	if err == nil {
		c.undo = nil
	}
	return err
}

// writeStatement is one message and so one transaction, in which a replica that freezes cannot keep a lock.
// It does the same when it is repeated, and nothing once a later write or term has come, or while an earlier write is missing.
const writeStatement = `
	WITH allowed AS (
		UPDATE postgres_storage.stores SET last_write = $5 WHERE id = $4 AND term = $2 AND last_write BETWEEN $9 AND $5
			AND EXISTS (SELECT FROM postgres_storage.leases WHERE collector = $1 AND term = $2 AND holder = $3)
		RETURNING id
	), deleted AS (
		DELETE FROM postgres_storage.entries WHERE store = (TABLE allowed) AND key = ANY ($6)
	), stored AS (
		INSERT INTO postgres_storage.entries SELECT id, key, value FROM allowed, unnest($7::bytea[], $8::bytea[]) AS new (key, value)
		ON CONFLICT (store, key) DO UPDATE SET value = excluded.value
	)
	SELECT EXISTS (TABLE allowed), last_write FROM postgres_storage.stores WHERE id = $4 AND term = $2`

// write first makes up for any writes that the database has lost.
func (c *client) write(ctx context.Context, all changes) (mayHaveHappened bool, err error) {
	err = c.withAllWrites(ctx, func() error {
		uncertain, err := c.writeAfter(ctx, c.journal.confirmed, all)
		mayHaveHappened = mayHaveHappened || uncertain
		return err
	})
	if err == nil {
		c.journal.add(c.lastWrite, all)
	}
	return mayHaveHappened, err
}

// writeAfter sends the changes until the database has answered, or the time is up. The database must have the write of that number.
func (c *client) writeAfter(ctx context.Context, previous int64, all changes) (mayHaveHappened bool, err error) {
	c.lastWrite++
	// A caller that gives up would leave the outcome open for no reason.
	err = c.attempt(context.WithoutCancel(ctx), func(ctx context.Context) error {
		for {
			err := c.send(ctx, c.pool, previous, all)
			if err == nil || errors.Is(err, errDeposed) || errors.As(err, new(behindError)) || postgres.RolledBack(err) {
				return err
			}
			if mayHaveHappened = true; !sleep(ctx, resendInterval) {
				return err
			}
		}
	})
	if postgres.HasState(err, diskFull) {
		err = fmt.Errorf("%w: %w", storage.ErrStorageFull, err)
	}
	return mayHaveHappened, err
}

// querier is a pool or a transaction.
type querier interface {
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
}

func (c *client) send(ctx context.Context, to querier, previous int64, all changes) error {
	var deleted, keys, values [][]byte
	for key, value := range all {
		if value == nil {
			deleted = append(deleted, []byte(key))
		} else {
			keys, values = append(keys, []byte(key)), append(values, value)
		}
	}
	var written bool
	var lastWrite int64
	err := to.QueryRow(ctx, writeStatement, c.fence.collector, c.fence.term, c.fence.holder, c.store, c.lastWrite, deleted, keys, values, previous).
		Scan(&written, &lastWrite)
	switch {
	case err != nil || written:
		return deposedIfNoRows(err)
	case lastWrite < previous:
		return behindError{lastWrite}
	}
	return errDeposed
}
