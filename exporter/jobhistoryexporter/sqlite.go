package jobhistoryexporter

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"

	"go.opentelemetry.io/collector/component"
	_ "modernc.org/sqlite" // The driver needs no cgo.
)

// These are what the schema needs of SQLite's own dialect.
const (
	// generatedKey is a primary key that the database numbers.
	generatedKey = "INTEGER PRIMARY KEY"
	// keyOnly stores a table of short rows in the index of its primary key.
	keyOnly = "WITHOUT ROWID"
)

// maxReaders bounds the memory that questions take, as each holds a connection while it is answered.
const maxReaders = 2

func databasePath(directory string, id component.ID) string {
	name := id.Type().String()
	if id.Name() != "" {
		name += "_" + url.QueryEscape(id.Name())
	}
	return filepath.Join(directory, name+".db")
}

// openSQLite gives one connection that writes, and a pool that reads beside it. It writes to no file that has content.
func openSQLite(ctx context.Context, path string) (write, read *sql.DB, err error) {
	if path, err = filepath.Abs(path); err != nil {
		return nil, nil, err
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, nil, err
	}
	open := func(connections int, pragmas ...string) (*sql.DB, error) {
		query := url.Values{"_pragma": append(pragmas, "busy_timeout(1000)", "temp_store(memory)")}
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: query.Encode()}).String())
		if err == nil {
			db.SetMaxOpenConns(connections)
		}
		return db, err
	}
	// With synchronous(normal), a commit outlasts the process without waiting for the disk.
	if write, err = open(1, "cache_size(-4096)", "synchronous(normal)", "journal_size_limit(8388608)"); err != nil {
		return nil, nil, err
	}
	var pages int
	if err = write.QueryRowContext(ctx, "PRAGMA page_count").Scan(&pages); err == nil && pages == 0 {
		_, err = write.ExecContext(ctx, "PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal")
	}
	if err == nil {
		read, err = open(maxReaders, "cache_size(-1024)", "query_only(true)")
	}
	if err != nil {
		return nil, nil, errors.Join(err, write.Close())
	}
	return write, read, nil
}

// size gives the bytes that are in use, and those that the file has beyond them.
func (tx *txn) size() (used, free int64, err error) {
	_, err = tx.row(`SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`).into(&used, &free)
	return used, free, err
}

// shrink gives some of the file's free pages back to the file system.
func (tx *txn) shrink() error {
	// The pragma frees one page for each row that is read.
	_, err := selectAll(tx, func(*struct{}) []any { return nil }, "PRAGMA incremental_vacuum(1024)")
	return err
}
