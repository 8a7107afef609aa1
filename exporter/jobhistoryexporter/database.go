package jobhistoryexporter

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"sync/atomic"
)

var errNotOpen = errors.New("the database is not open")

// database hands out transactions. Only the writer opens and closes it.
type database struct {
	path  string
	pools atomic.Pointer[pools]
	// file is the one that was opened.
	file os.FileInfo
}

type pools struct{ write, read *sql.DB }

func (d *database) isOpen() bool { return d.pools.Load() != nil }

func (d *database) open(ctx context.Context) error {
	write, read, err := openSQLite(ctx, d.path)
	if err != nil {
		return err
	}
	if err = transact(ctx, write, (*txn).migrate); err == nil {
		d.file, err = os.Stat(d.path)
	}
	if err != nil {
		return errors.Join(err, read.Close(), write.Close())
	}
	d.pools.Store(&pools{write, read})
	return nil
}

// replaced reports whether the open file has been deleted or exchanged. Writes to it would succeed, and be lost.
func (d *database) replaced() bool {
	if !d.isOpen() {
		return false
	}
	file, err := os.Stat(d.path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(file, d.file)
}

func (d *database) close() error {
	if p := d.pools.Swap(nil); p != nil {
		return errors.Join(p.read.Close(), p.write.Close())
	}
	return nil
}

func (d *database) update(ctx context.Context, change func(*txn) error) error {
	if p := d.pools.Load(); p != nil {
		return transact(ctx, p.write, change)
	}
	return errNotOpen
}

func (d *database) view(ctx context.Context, read func(*txn) error) error {
	if p := d.pools.Load(); p != nil {
		return transact(ctx, p.read, read)
	}
	return errNotOpen
}

// txn is a transaction that prepares each statement once.
type txn struct {
	// ctx never ends, which spares the driver a goroutine for each statement. The end of the caller's ends the whole transaction.
	ctx        context.Context
	sql        *sql.Tx
	statements map[string]*sql.Stmt
}

func transact(ctx context.Context, db *sql.DB, use func(*txn) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := use(&txn{ctx: context.WithoutCancel(ctx), sql: tx, statements: map[string]*sql.Stmt{}}); err != nil {
		_ = tx.Rollback() // The database has already done so after some errors.
		return err
	}
	return tx.Commit()
}

func (tx *txn) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = tx.statements[query]; statement == nil {
		statement, err = tx.sql.PrepareContext(tx.ctx, query)
		tx.statements[query] = statement
	}
	return statement, err
}

func (tx *txn) exec(query string, args ...any) error {
	statement, err := tx.prepare(query)
	if err == nil {
		_, err = statement.ExecContext(tx.ctx, args...)
	}
	return err
}

// execOnce is for a statement that is not worth keeping.
func (tx *txn) execOnce(query string, args ...any) error {
	_, err := tx.sql.ExecContext(tx.ctx, query, args...)
	return err
}

// optionalRow is the result of a query that gives one row or none.
type optionalRow struct {
	row *sql.Row
	err error
}

func (tx *txn) row(query string, args ...any) optionalRow {
	statement, err := tx.prepare(query)
	if err != nil {
		return optionalRow{err: err}
	}
	return optionalRow{row: statement.QueryRowContext(tx.ctx, args...)}
}

func (r optionalRow) into(columns ...any) (found bool, err error) {
	if err = r.err; err == nil {
		err = r.row.Scan(columns...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// selectAll reads each row into the fields that columns points to.
func selectAll[T any](tx *txn, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	statement, err := tx.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(tx.ctx, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var value T
		if err := rows.Scan(columns(&value)...); err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, rows.Err()
}

func oneColumn[T any](value *T) []any { return []any{value} }

// commaSeparated spells numbers out for a statement, which costs far less than a parameter for each.
func commaSeparated[T ~int64](numbers []T) string {
	var text []byte
	for i, number := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(number), 10)
	}
	return string(text)
}
