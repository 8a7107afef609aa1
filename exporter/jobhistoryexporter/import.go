package jobhistoryexporter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// importResult is zero if there is nothing to import.
type importResult struct {
	done, tooLate bool
	// invalid counts the rows that PostgreSQL does not take.
	invalid int
}

// importFile copies the SQLite history, if there is one, into a PostgreSQL history that has never had a record.
func importFile(ctx context.Context, file *sqliteEngine, to *txn) (result importResult, err error) {
	if _, err := os.Stat(file.path); errors.Is(err, fs.ErrNotExist) {
		return result, nil
	}
	var imported, hasRecords bool
	if _, err := to.row("SELECT imported, EXISTS (SELECT 1 FROM clusters) FROM writer").into(&imported, &hasRecords); err != nil || imported {
		return result, err
	}
	if hasRecords {
		return importResult{tooLate: true}, nil
	}
	source, err := file.open(ctx)
	if err == nil {
		err = errors.Join(file.transact(ctx, source, reading, func(from *txn) (err error) {
			result.invalid, err = copyTables(from, to)
			return err
		}), source.close())
	}
	if err != nil {
		return result, fmt.Errorf("cannot import %s; to begin without it, set `directory` to \"\": %w", file, err)
	}
	result.done = true
	return result, to.execOnce("UPDATE writer SET imported = true")
}

func copyTables(from, to *txn) (invalid int, err error) {
	tables, err := selectAll(from, oneColumn[string], "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
	if err != nil {
		return 0, err
	}
	for _, table := range tables {
		if err := to.execOnce("DELETE FROM " + table); err != nil {
			return 0, err
		}
		if err := copyRows(from, table, func(rows [][]any) error {
			refused, err := insertRows(to, table, rows)
			invalid += refused
			return err
		}); err != nil {
			return 0, err
		}
		if err := to.execOnce("ANALYZE " + table); err != nil {
			return 0, err
		}
	}
	if invalid > 0 {
		// A run that was left out would leave rows that nothing ever removes.
		err = to.execOnce(`DELETE FROM holders WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = run);
			DELETE FROM holdings WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = run);
			DELETE FROM unconfirmed WHERE NOT EXISTS (SELECT 1 FROM runs WHERE id = run)`)
	}
	return invalid, errors.Join(err, to.execOnce("SELECT setval(pg_get_serial_sequence('runs', 'id'), MAX(id)) FROM runs"))
}

// copyRows hands a table's rows to insert, some at a time.
func copyRows(from *txn, table string, insert func(rows [][]any) error) error {
	const rowsInAStatement, bytesInAStatement = 1000, 1 << 20
	rows, err := from.statements.query("SELECT * FROM "+table, nil)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	var (
		some [][]any
		size int
	)
	for more := rows.Next(); more; {
		row, into := make([]any, len(columns)), make([]any, len(columns))
		for i := range row {
			into[i] = &row[i]
		}
		if err := rows.Scan(into...); err != nil {
			return err
		}
		for _, value := range row {
			text, _ := value.(string)
			size += len(text)
		}
		some = append(some, row)
		if more = rows.Next(); !more || len(some) == rowsInAStatement || size >= bytesInAStatement {
			if err := insert(some); err != nil {
				return err
			}
			some, size = nil, 0
		}
	}
	return rows.Err()
}

// insertRows relies on the columns having the same order in both engines. It finds the rows that PostgreSQL refuses by halving.
func insertRows(to *txn, table string, rows [][]any) (refused int, err error) {
	if err := to.execOnce("SAVEPOINT rows"); err != nil {
		return 0, err
	}
	values := slices.Concat(rows...)
	if err = to.execOnce("INSERT INTO "+table+" VALUES "+parameterRows(len(values), len(rows[0])), values...); err == nil {
		return 0, to.execOnce("RELEASE rows")
	} else if !unstorable(err) {
		return 0, err
	}
	if err := to.execOnce("ROLLBACK TO rows; RELEASE rows"); err != nil || len(rows) == 1 {
		return 1, err
	}
	for half := range slices.Chunk(rows, (len(rows)+1)/2) {
		more, err := insertRows(to, table, half)
		if refused += more; err != nil {
			return 0, err
		}
	}
	return refused, nil
}

// parameterRows gives ($1,$2),($3,$4) for four values in two columns.
func parameterRows(values, columns int) string {
	var text strings.Builder
	for i := range values {
		switch {
		case i == 0:
			text.WriteString("(")
		case i%columns == 0:
			text.WriteString("),(")
		default:
			text.WriteString(",")
		}
		fmt.Fprint(&text, "$", i+1)
	}
	return text.String() + ")"
}
