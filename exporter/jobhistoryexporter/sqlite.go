package jobhistoryexporter

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"go.opentelemetry.io/collector/component"
	_ "modernc.org/sqlite" // The driver needs no cgo.
)

// sqliteEngine keeps the history in one file.
type sqliteEngine struct {
	path string
	// file is the one that was opened.
	file os.FileInfo
}

func databasePath(directory string, id component.ID) string {
	name := id.Type().String()
	if id.Name() != "" {
		name += "_" + url.QueryEscape(id.Name())
	}
	return filepath.Join(directory, name+".db")
}

func (e *sqliteEngine) String() string { return e.path }

func (e *sqliteEngine) fix() string {
	return fmt.Sprintf("See that `directory` is writable and has room, and that no other program has %s open. "+
		"If that file is damaged, delete it with its -wal and -shm files, and a new history begins", e.path)
}

func (e *sqliteEngine) open(ctx context.Context) (*pools, error) {
	p, err := e.connect(ctx)
	if err != nil {
		return nil, err
	}
	err = e.transact(ctx, p, writing, func(tx *txn) error { return tx.migrate(schema) })
	if err == nil {
		e.file, err = os.Stat(e.path)
	}
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

// connect writes to no file that has content.
func (e *sqliteEngine) connect(ctx context.Context) (*pools, error) {
	path, err := filepath.Abs(e.path)
	if err != nil {
		return nil, err
	}
	if err = os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return nil, err
	}
	open := func(connections int, pragmas ...string) (*sql.DB, error) {
		query := url.Values{"_pragma": append(pragmas, "busy_timeout(1000)", "temp_store(memory)")}
		db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: filepath.ToSlash(path), RawQuery: query.Encode()}).String())
		if err == nil {
			db.SetMaxOpenConns(connections)
		}
		return db, err
	}
	var p pools
	// With synchronous(normal), a commit outlasts the process without waiting for the disk.
	if p.write, err = open(1, "cache_size(-4096)", "synchronous(normal)", "journal_size_limit(8388608)"); err != nil {
		return nil, err
	}
	var pages int
	if err = p.write.QueryRowContext(ctx, "PRAGMA page_count").Scan(&pages); err == nil && pages == 0 {
		_, err = p.write.ExecContext(ctx, "PRAGMA auto_vacuum = incremental; PRAGMA journal_mode = wal")
	}
	if err == nil {
		p.read, err = open(maxReaders, "cache_size(-1024)", "query_only(true)")
	}
	if err != nil {
		return nil, errors.Join(err, p.write.Close())
	}
	return &p, nil
}

func (*sqliteEngine) leftBehind() string { return "" }

// mustReopen looks whether the open file has been deleted or exchanged. Writes to it would succeed, and be lost.
func (e *sqliteEngine) mustReopen() bool {
	file, err := os.Stat(e.path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(file, e.file)
}

func (*sqliteEngine) transact(ctx context.Context, on *pools, access access, use func(*txn) error) error {
	return inTransaction(ctx, on.of(access), nil, func(tx *sql.Tx) error {
		return use(&txn{&sqliteStatements{ctx: context.WithoutCancel(ctx), tx: tx, prepared: map[string]*sql.Stmt{}}})
	})
}

func (*sqliteEngine) size(tx *txn) (used, free int64, err error) {
	_, err = tx.row(`SELECT (page_count - freelist_count) * page_size, freelist_count * page_size
		FROM pragma_page_count(), pragma_freelist_count(), pragma_page_size()`).into(&used, &free)
	return used, free, err
}

// shrink gives some of the file's free pages back to the file system.
func (*sqliteEngine) shrink(tx *txn) error {
	// The pragma frees one page for each row that is read.
	_, err := selectAll(tx, func(*struct{}) []any { return nil }, "PRAGMA incremental_vacuum(1024)")
	return err
}

// sqliteStatements prepares each statement once.
type sqliteStatements struct {
	// ctx never ends, which spares the driver a goroutine for each statement. The end of the caller's ends the whole transaction.
	ctx      context.Context
	tx       *sql.Tx
	prepared map[string]*sql.Stmt
}

func (s *sqliteStatements) prepare(query string) (statement *sql.Stmt, err error) {
	if statement = s.prepared[query]; statement == nil {
		statement, err = s.tx.PrepareContext(s.ctx, query)
		s.prepared[query] = statement
	}
	return statement, err
}

func (s *sqliteStatements) exec(query string, recurs bool, args []any) (sql.Result, error) {
	if !recurs {
		return s.tx.ExecContext(s.ctx, query, args...)
	}
	statement, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(s.ctx, args...)
}

func (s *sqliteStatements) query(query string, args []any) (*sql.Rows, error) {
	statement, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(s.ctx, args...)
}
