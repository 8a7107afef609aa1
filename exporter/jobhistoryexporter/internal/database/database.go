// Package database opens SQLite or PostgreSQL, brings it to the newest schema, and runs transactions on it.
// It has all that differs between the two, and knows nothing of what the tables mean.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// ErrNotOpen is the result of a transaction before Open has succeeded.
var ErrNotOpen = errors.New("the database is still being opened, migrated or imported")

// WriteWait is how long a change waits for the one before it, which may hang.
const WriteWait = 10 * time.Second

var errWriteHangs = fmt.Errorf("an earlier write has not ended within %s", WriteWait)

// MaxReaders is how many transactions can read at once.
const MaxReaders = 5

// Engine is SQLite or PostgreSQL.
type Engine interface {
	// String says where the history is, and Fix what to do if it cannot be written.
	String() string
	Fix() string
	// LeftBehind names a file whose history could not be imported, or gives "".
	LeftBehind() string

	// open gives one connection that writes and a pool that reads beside it, on a database that has the schema.
	open(ctx context.Context, schema Schema) (*pools, error)
	// replaced reports whether what was opened is no longer this exporter's history.
	replaced() bool
	transact(ctx context.Context, on *pools, access access, use func(*Tx) error) error
}

type access int

const (
	reading access = iota
	writing
)

type pools struct{ write, read *sql.DB }

func (p *pools) of(access access) *sql.DB {
	if access == writing {
		return p.write
	}
	return p.read
}

func (p *pools) close() error { return errors.Join(p.read.Close(), p.write.Close()) }

// DB hands out transactions. Only one goroutine may open and close it.
type DB struct {
	Engine
	schema Schema
	term   *election.Term
	pools  atomic.Pointer[pools]
	// changing has an item while a change is being made.
	changing chan struct{}
}

// New gives a database that is written only while the term's lease is held.
func New(engine Engine, schema Schema, term *election.Term) *DB {
	return &DB{Engine: engine, schema: schema, term: term, changing: make(chan struct{}, 1)}
}

// IsOpen reports whether transactions can be run.
func (d *DB) IsOpen() bool { return d.pools.Load() != nil }

// Open opens the database, unless it is open and still the same one. It reports whether it did.
func (d *DB) Open(ctx context.Context) (opened bool, err error) {
	if d.IsOpen() && !d.replaced() {
		return false, nil
	}
	if err := d.Close(); err != nil {
		return false, err
	}
	ctx, cancel, err := d.term.Hold(ctx)
	if err != nil {
		return false, err
	}
	defer cancel()
	p, err := d.open(ctx, d.schema)
	if err == nil {
		d.pools.Store(p)
	}
	return err == nil, err
}

// Close waits for the transactions that run.
func (d *DB) Close() error {
	if p := d.pools.Swap(nil); p != nil {
		return p.close()
	}
	return nil
}

// Update commits the change unless it fails. Changes are made one at a time.
func (d *DB) Update(ctx context.Context, change func(*Tx) error) error {
	select {
	case d.changing <- struct{}{}:
		defer func() { <-d.changing }()
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(WriteWait):
		return errWriteHangs
	}
	ctx, cancel, err := d.term.Hold(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.run(ctx, writing, change)
}

// View reads one state of the database, whatever is written meanwhile.
func (d *DB) View(ctx context.Context, read func(*Tx) error) error { return d.run(ctx, reading, read) }

func (d *DB) run(ctx context.Context, access access, use func(*Tx) error) error {
	if p := d.pools.Load(); p != nil {
		return d.transact(ctx, p, access, use)
	}
	return ErrNotOpen
}
