package jobhistoryexporter

import (
	"context"
	"database/sql"
	"errors"
	"sync/atomic"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

var errNotOpen = errors.New("the database is still being opened, or imported")

// maxReaders bounds the memory that questions take, as each holds a connection while it is answered.
const maxReaders = 2

// engine is what differs between SQLite and PostgreSQL. All other statements are the same for both.
type engine interface {
	// String says where the history is, and fix what to do if it cannot be written.
	String() string
	fix() string
	// open gives one connection that writes and a pool that reads beside it, on a database that has the schema.
	open(ctx context.Context) (*pools, error)
	// mustReopen reports whether what was opened is no longer this exporter's history.
	mustReopen() bool
	// leftBehind names a file whose history could not be imported, or gives "".
	leftBehind() string
	// transact runs a transaction on one of the pools.
	transact(ctx context.Context, on *pools, access access, use func(*txn) error) error
	// size gives the bytes that are in use, and those beyond them that shrink can give back.
	size(tx *txn) (used, free int64, err error)
	shrink(tx *txn) error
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

// database hands out transactions. Only the writer opens and closes it.
type database struct {
	engine engine
	term   *election.Term
	pools  atomic.Pointer[pools]
}

func (d *database) isOpen() bool { return d.pools.Load() != nil }

func (d *database) open(ctx context.Context) error {
	ctx, cancel, err := d.term.Hold(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	opened, err := d.engine.open(ctx)
	if err == nil {
		d.pools.Store(opened)
	}
	return err
}

func (d *database) close() error {
	if p := d.pools.Swap(nil); p != nil {
		return p.close()
	}
	return nil
}

func (d *database) update(ctx context.Context, change func(*txn) error) error {
	ctx, cancel, err := d.term.Hold(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	return d.transact(ctx, writing, change)
}

func (d *database) view(ctx context.Context, read func(*txn) error) error {
	return d.transact(ctx, reading, read)
}

func (d *database) transact(ctx context.Context, access access, use func(*txn) error) error {
	if p := d.pools.Load(); p != nil {
		return d.engine.transact(ctx, p, access, use)
	}
	return errNotOpen
}
