package database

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
func importFile(ctx context.Context, file *sqliteEngine, to *Tx, schema Schema) (result importResult, err error) {
	if _, err := os.Stat(file.path); errors.Is(err, fs.ErrNotExist) {
		return result, nil
	}
	var imported, hasRecords bool
	if _, err := to.Row("SELECT imported, EXISTS ("+schema.HasRecords+") FROM writer").Into(&imported, &hasRecords); err != nil || imported {
		return result, err
	}
	if hasRecords {
		return importResult{tooLate: true}, nil
	}
	source, err := file.connect()
	if err == nil {
		err = errors.Join(file.transact(ctx, source, reading, func(from *Tx) (err error) {
			result.invalid, err = copyHistory(from, to, schema)
			return err
		}), source.close())
	}
	if err != nil {
		return result, fmt.Errorf("cannot import %s; to begin without it, set `directory` to \"\": %w", file, err)
	}
	result.done = true
	return result, to.ExecOnce("UPDATE writer SET imported = true")
}

// copyHistory makes the tables anew in the file's version, and migrates them once they are filled. The file is thus left as it is.
func copyHistory(from, to *Tx, schema Schema) (invalid int, err error) {
	version, err := from.version(schema)
	if err != nil {
		return 0, err
	}
	empty, err := Select(to, OneColumn[string], "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()")
	if err == nil {
		err = to.ExecOnce("DROP TABLE " + strings.Join(empty, ", "))
	}
	if err == nil {
		err = to.migrate(schema, version)
	}
	if err == nil {
		invalid, err = copyTables(from, to)
	}
	if err == nil {
		err = to.migrate(schema, len(schema.Migrations))
	}
	if err != nil {
		return 0, err
	}
	return invalid, to.ExecOnce(schema.AfterImport)
}

func copyTables(from, to *Tx) (invalid int, err error) {
	tables, err := Select(from, OneColumn[string], "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
	if err != nil {
		return 0, err
	}
	for _, table := range tables {
		if err := to.ExecOnce("DELETE FROM " + table); err != nil {
			return 0, err
		}
		if err := copyRows(from, table, func(rows [][]any) error {
			refused, err := insertRows(to, table, rows)
			invalid += refused
			return err
		}); err != nil {
			return 0, err
		}
		if err := to.ExecOnce("ANALYZE " + table); err != nil {
			return 0, err
		}
	}
	return invalid, nil
}

// copyRows hands a table's rows to insert, some at a time.
func copyRows(from *Tx, table string, insert func(rows [][]any) error) error {
	const rowsInAStatement, bytesInAStatement = 1000, 1 << 20
	rows, err := from.query("SELECT * FROM "+table, nil)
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
			blob, _ := value.([]byte)
			size += len(text) + len(blob)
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
func insertRows(to *Tx, table string, rows [][]any) (refused int, err error) {
	if err := to.ExecOnce("SAVEPOINT rows"); err != nil {
		return 0, err
	}
	if err = to.Insert(table, rows, ""); err == nil {
		return 0, to.ExecOnce("RELEASE rows")
	} else if !unstorable(err) {
		return 0, err
	}
	if err := to.ExecOnce("ROLLBACK TO rows; RELEASE rows"); err != nil || len(rows) == 1 {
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
