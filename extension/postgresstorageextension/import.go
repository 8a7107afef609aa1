package postgresstorageextension

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// importState copies a component's entries from import_from, all or none, unless that has been done.
func (p *postgresStorage) importState(ctx context.Context, owner stateOwner, to *client) (err error) {
	var imported, hasEntries bool
	if err := to.attempt(ctx, func(ctx context.Context) error {
		return to.pool.QueryRow(ctx, `SELECT imported, EXISTS (SELECT FROM postgres_storage.entries WHERE store = $1)
			FROM postgres_storage.stores WHERE id = $1`, to.store).Scan(&imported, &hasEntries)
	}); err != nil || imported {
		return err
	}
	if hasEntries {
		return fmt.Errorf("import_from: the database already has other state of %s under the name %q; "+
			"set a new name to import the volume, or remove import_from to use that state", owner.id, p.config.Name)
	}
	from, err := p.source.GetClient(ctx, owner.kind, owner.id, owner.name)
	if err != nil {
		return fmt.Errorf("import_from: cannot open the state of %s: %w", owner.id, err)
	}
	defer func() { err = errors.Join(err, from.Close(ctx)) }()
	walker, ok := from.(storage.Walker)
	if !ok {
		return fmt.Errorf("import_from: %s cannot list its keys", p.config.ImportFrom)
	}
	count, err := to.copyFrom(ctx, walker)
	if err != nil {
		return fmt.Errorf("import_from: cannot copy the state of %s: %w", owner.id, err)
	}
	if count == 0 {
		// Were this replica to lead with no state, that of the one with the volume would never be used.
		return fmt.Errorf("import_from: %s has no state of %s; run the replica that has the volume, or remove import_from to start without",
			p.config.ImportFrom, owner.id)
	}
	p.settings.Logger.Info("The state has been imported", zap.Stringer("of", owner.id), zap.Int("entries", count))
	return nil
}

// copyFrom fills an empty store in one transaction of many statements, as the entries may not fit in memory.
func (c *client) copyFrom(ctx context.Context, source storage.Walker) (count int, err error) {
	const bytesInAStatement = 1 << 20
	var tx pgx.Tx
	if err := c.attempt(ctx, func(ctx context.Context) (err error) {
		// The server ends the transaction of a replica that has frozen, or its lock would keep the next leader out.
		tx, err = c.pool.BeginTx(ctx, pgx.TxOptions{
			BeginQuery: fmt.Sprintf("BEGIN; SET LOCAL idle_in_transaction_session_timeout = %d", c.timeout.Milliseconds()),
		})
		return err
	}); err != nil {
		return 0, err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.timeout)
		defer cancel()
		_ = tx.Rollback(ctx) // It does nothing after the commit.
	}()

	var (
		part = changes{}
		size int
	)
	flush := func(ctx context.Context) error {
		err := c.send(ctx, tx, c.lastWrite, part)
		part, size = changes{}, 0
		return err
	}
	if err := source.Walk(ctx, func(key string, value []byte) ([]*storage.Operation, error) {
		part[key], count = append([]byte{}, value...), count+1
		if size += len(key) + len(value); size < bytesInAStatement {
			return nil, nil
		}
		return nil, c.attempt(ctx, flush)
	}); err != nil {
		return 0, err
	}
	return count, c.attempt(ctx, func(ctx context.Context) error {
		if err := flush(ctx); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "UPDATE postgres_storage.stores SET imported = $2 WHERE id = $1", c.store, count > 0); err != nil {
			return err
		}
		// If this reply is lost the term does not begin, and the next one finds all of the entries or none.
		return tx.Commit(ctx)
	})
}
