package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// dialect runs the statements of one transaction, in the way that suits its engine.
type dialect interface {
	// exec is told whether the statement is likely to come again.
	exec(query string, recurs bool, args []any) error
	query(query string, args []any) (*sql.Rows, error)
	// rowsInAnInsert is how many rows it is fastest to insert at once.
	rowsInAnInsert() int
	statementsOf(migration Migration) string
	// pairsIn is PairsIn for the parameter's name.
	pairsIn(parameter string) string
	// EstimatesSize is true of PostgreSQL, whose files do not shrink when rows are removed. It has no FileSize.
	EstimatesSize() bool
}

// Tx is a transaction. Statements name their parameters $1, $2 and so on.
type Tx struct{ dialect }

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

// Exec is for a statement that may come again.
func (tx *Tx) Exec(query string, args ...any) error { return tx.exec(query, true, args) }

// ExecOnce is for a statement that is not worth keeping, and for several without parameters.
func (tx *Tx) ExecOnce(query string, args ...any) error { return tx.exec(query, false, args) }

// Insert adds rows to a table, which is given with its columns. The statement ends with onConflict.
func (tx *Tx) Insert(table string, rows [][]any, onConflict string) error {
	var query string
	for size := 0; len(rows) > 0; rows = rows[size:] {
		if next := min(len(rows), tx.rowsInAnInsert()); next != size {
			size, query = next, "INSERT INTO "+table+" VALUES "+parameterRows(next, len(rows[0]))+" "+onConflict
		}
		args := slices.Clip(rows[0])
		for _, row := range rows[1:size] {
			args = append(args, row...)
		}
		if err := tx.Exec(query, args...); err != nil {
			return err
		}
	}
	return nil
}

// parameterRows gives ($1,$2),($3,$4) for two rows of two columns.
func parameterRows(rows, columns int) string {
	lists := make([]string, rows)
	for i := range lists {
		lists[i] = "(" + Parameters(1+i*columns, columns) + ")"
	}
	return strings.Join(lists, ",")
}

// Parameters gives $3,$4 for two that begin with the third.
func Parameters(first, count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("$", first+i)
	}
	return strings.Join(names, ",")
}

// Numbers spells numbers out for a statement, which costs far less than a parameter for each.
func Numbers[T ~int64](numbers ...T) string {
	var text []byte
	for i, number := range numbers {
		if i > 0 {
			text = append(text, ',')
		}
		text = strconv.AppendInt(text, int64(number), 10)
	}
	return string(text)
}

// Pairs gives a list of pairs of numbers as one parameter, which both engines read faster than a list of values.
// A key may come more than once.
func Pairs[T any](items []T, pair func(T) (key, value int64)) string {
	const longest = len(`"-9223372036854775808":-9223372036854775808,`)
	text := append(make([]byte, 0, 2+longest*len(items)), '{')
	for i, item := range items {
		if i > 0 {
			text = append(text, ',')
		}
		key, value := pair(item)
		text = strconv.AppendInt(append(text, '"'), key, 10)
		text = strconv.AppendInt(append(text, `":`...), value, 10)
	}
	return string(append(text, '}'))
}

// PairsIn gives a table with the columns key and value, for the Pairs in that parameter.
func (tx *Tx) PairsIn(parameter int) string { return tx.pairsIn(Parameters(parameter, 1)) }

// OptionalRow is the result of a query that gives one row or none.
type OptionalRow struct {
	rows *sql.Rows
	err  error
}

// Row runs a query whose result Into must read.
func (tx *Tx) Row(query string, args ...any) OptionalRow {
	rows, err := tx.query(query, args)
	return OptionalRow{rows, err}
}

// Into reads the row into what columns points to.
func (r OptionalRow) Into(columns ...any) (found bool, err error) {
	if r.err != nil {
		return false, r.err
	}
	if found = r.rows.Next(); found {
		err = r.rows.Scan(columns...)
	}
	err = errors.Join(err, r.rows.Close(), r.rows.Err())
	return found && err == nil, err
}

// Select reads each row into the fields that columns points to.
func Select[T any](tx *Tx, columns func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := tx.query(query, args)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var value, zero T
	into := columns(&value)
	for rows.Next() {
		value = zero
		if err := rows.Scan(into...); err != nil {
			return nil, err
		}
		if len(all) == cap(all) {
			all = slices.Grow(all, len(all)) // append grows a long list by only a quarter, and so leaves four times its size as garbage.
		}
		all = append(all, value)
	}
	return all, rows.Err()
}

// OneColumn is for Select.
func OneColumn[T any](value *T) []any { return []any{value} }

// FileSize is what an SQLite file takes.
type FileSize struct {
	// Free is the bytes beyond Used that Shrink can give back.
	Used, Free int64
}

// FileSize reads no table.
func (tx *Tx) FileSize() (size FileSize, err error) {
	_, err = tx.Row(`SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`).Into(&size.Used, &size.Free)
	return size, err
}

// Shrink gives some of an SQLite file's free pages back to the file system.
func (tx *Tx) Shrink() error {
	// The pragma frees one page for each row that is read.
	_, err := Select(tx, func(*struct{}) []any { return nil }, "PRAGMA incremental_vacuum(1024)")
	return err
}
