package jobhistoryexporter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// importFile copies the SQLite history, if there is one, into a PostgreSQL history that has never had a record.
func importFile(ctx context.Context, file *sqliteEngine, to *txn) (imported bool, err error) {
	if hasRecords, err := to.row("SELECT 1 FROM clusters LIMIT 1").into(new(int)); hasRecords || err != nil {
		return false, err
	}
	if _, err := os.Stat(file.path); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	source, err := file.open(ctx)
	if err == nil {
		err = errors.Join(file.transact(ctx, source, reading, func(from *txn) error { return copyTables(from, to) }), source.close())
	}
	if err != nil {
		return false, fmt.Errorf("cannot import %s; to begin without it, set `directory` to \"\": %w", file, err)
	}
	return true, nil
}

func copyTables(from, to *txn) error {
	tables, err := selectAll(from, oneColumn[string], "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
	if err != nil {
		return err
	}
	for _, table := range tables {
		if err := to.execOnce("DELETE FROM " + table); err != nil {
			return err
		}
		if err := copyRows(from, to, table); err != nil {
			return err
		}
		if err := to.execOnce("ANALYZE " + table); err != nil {
			return err
		}
	}
	return to.execOnce("SELECT setval(pg_get_serial_sequence('runs', 'id'), MAX(id)) FROM runs")
}

// copyRows relies on the columns having the same order in both engines.
func copyRows(from, to *txn, table string) error {
	const valuesInAStatement, bytesInAStatement = 3000, 1 << 20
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
		values []any
		size   int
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
		values = append(values, row...)
		if more = rows.Next(); !more || len(values) >= valuesInAStatement || size >= bytesInAStatement {
			if err := to.execOnce("INSERT INTO "+table+" VALUES "+parameterRows(len(values), len(columns)), values...); err != nil {
				return err
			}
			values, size = values[:0], 0
		}
	}
	return rows.Err()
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
