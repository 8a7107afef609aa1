package jobhistoryexporter

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
)

// statements runs those of one transaction, in the way that suits its engine.
type statements interface {
	// exec is told whether the statement is likely to come again.
	exec(query string, recurs bool, args []any) (sql.Result, error)
	query(query string, args []any) (*sql.Rows, error)
}

// txn is a transaction.
type txn struct{ statements statements }

// inTransaction commits unless use fails.
func inTransaction(ctx context.Context, db *sql.DB, options *sql.TxOptions, use func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	if err := use(tx); err != nil {
		_ = tx.Rollback() // The database has already done so after some errors.
		return err
	}
	return tx.Commit()
}

func (tx *txn) exec(query string, args ...any) error {
	_, err := tx.statements.exec(query, true, args)
	return err
}

// execOnce is for a statement that is not worth keeping.
func (tx *txn) execOnce(query string, args ...any) error {
	_, err := tx.statements.exec(query, false, args)
	return err
}

// optionalRow is the result of a query that gives one row or none.
type optionalRow struct {
	rows *sql.Rows
	err  error
}

func (tx *txn) row(query string, args ...any) optionalRow {
	rows, err := tx.statements.query(query, args)
	return optionalRow{rows, err}
}

func (r optionalRow) into(columns ...any) (found bool, err error) {
	if r.err != nil {
		return false, r.err
	}
	if found = r.rows.Next(); found {
		err = r.rows.Scan(columns...)
	}
	err = errors.Join(err, r.rows.Close(), r.rows.Err())
	return found && err == nil, err
}

// selectAll reads each row into the fields that columns points to.
func selectAll[T any](tx *txn, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := tx.statements.query(query, args)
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
