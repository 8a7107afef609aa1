package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/shirou/gopsutil/v4/disk"
	"go.opentelemetry.io/collector/component"
	_ "modernc.org/sqlite" // The driver needs no cgo.
)

var errReplaced = errors.New("the file has been deleted or replaced")

// sqliteEngine keeps the history in one file.
type sqliteEngine struct {
	path string
	// file is the one that was opened.
	file atomic.Pointer[os.FileInfo]
}

// SQLite gives the engine whose file is in the directory, and is named after the exporter.
func SQLite(directory string, id component.ID) Engine { return newSQLite(directory, id) }

func newSQLite(directory string, id component.ID) *sqliteEngine {
	name := id.Type().String()
	if id.Name() != "" {
		name += "_" + url.QueryEscape(id.Name())
	}
	return &sqliteEngine{path: filepath.Join(directory, name+".db")}
}

func (e *sqliteEngine) String() string { return e.path }

func (e *sqliteEngine) Fix() string {
	return fmt.Sprintf("See that `directory` is writable and has room, and that no other program has %s open. "+
		"If that file is damaged, delete it with its -wal and -shm files, and a new history begins", e.path)
}

func (e *sqliteEngine) open(ctx context.Context, schema Schema) (*pools, error) {
	p, err := e.connect()
	if err != nil {
		return nil, err
	}
	if err := e.prepare(ctx, p, schema); err != nil {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

func (e *sqliteEngine) prepare(ctx context.Context, p *pools, schema Schema) error {
	var pages int
	err := p.write.QueryRowContext(ctx, "PRAGMA page_count").Scan(&pages)
	if err == nil && pages == 0 {
		_, err = p.write.ExecContext(ctx, "PRAGMA auto_vacuum = incremental")
	}
	if err != nil {
		return err
	}
	if err := inTransaction(ctx, p.write, nil, func(tx *sql.Tx) error {
		return e.migrate(newSQLiteTx(ctx, tx), schema)
	}); err != nil {
		return err
	}
	// A copy that VACUUM INTO has made lacks WAL, and without it a question would block the writer.
	if _, err := p.write.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
		return err
	}
	file, err := os.Stat(e.path)
	e.file.Store(&file)
	return err
}

// migrate begins only if the volume has room. A migration that filled it would do so at each try, and keep the other components from saving.
func (e *sqliteEngine) migrate(tx *Tx, schema Schema) error {
	version, err := tx.ensureVersion(schema)
	if err != nil {
		return err
	}
	if version > 0 && version < len(schema.Migrations) {
		size, sizeErr := tx.FileSize()
		volume, volumeErr := disk.Usage(filepath.Dir(e.path))
		if err := errors.Join(sizeErr, volumeErr); err != nil {
			return err
		}
		if needed := uint64(size.Used + size.Used/10); volume.Free < needed {
			return fmt.Errorf("migrating it needs %d MiB of free room, and its volume has %d; enlarge the volume", needed>>20+1, volume.Free>>20)
		}
	}
	return tx.migrate(schema, len(schema.Migrations))
}

// connect writes nothing.
func (e *sqliteEngine) connect() (*pools, error) {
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
			db.SetMaxIdleConns(connections)
		}
		return db, err
	}
	var p pools
	// With synchronous(normal), a commit outlasts the process without waiting for the disk.
	if p.write, err = open(1, "cache_size(-2048)", "synchronous(normal)", "journal_size_limit(8388608)"); err != nil {
		return nil, err
	}
	if p.read, err = open(MaxReaders, "cache_size(-1024)", "query_only(true)"); err != nil {
		return nil, errors.Join(err, p.write.Close())
	}
	return &p, nil
}

func (*sqliteEngine) LeftBehind() string { return "" }

// replaced looks whether the open file has been deleted or exchanged. Writes to it would succeed, and be lost.
func (e *sqliteEngine) replaced() bool {
	file, err := os.Stat(e.path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(file, *e.file.Load())
}

func (e *sqliteEngine) transact(ctx context.Context, on *pools, access access, use func(*Tx) error) error {
	if access == writing && e.replaced() {
		return errReplaced
	}
	return inTransaction(ctx, on.of(access), nil, func(tx *sql.Tx) error { return use(newSQLiteTx(ctx, tx)) })
}

func newSQLiteTx(ctx context.Context, tx *sql.Tx) *Tx {
	return &Tx{&sqliteStatements{ctx: context.WithoutCancel(ctx), tx: tx, prepared: map[string]*sql.Stmt{}}}
}

// maxPrepared bounds the statements that are kept. A long transaction has very many that spell their keys out.
const maxPrepared = 64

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

func (s *sqliteStatements) exec(query string, recurs bool, args []any) error {
	if !recurs {
		_, err := s.tx.ExecContext(s.ctx, query, args...)
		return err
	}
	statement, err := s.prepare(query)
	if err == nil {
		_, err = statement.ExecContext(s.ctx, args...)
	}
	return err
}

func (s *sqliteStatements) query(query string, args []any) (*sql.Rows, error) {
	if len(s.prepared) >= maxPrepared && s.prepared[query] == nil {
		return s.tx.QueryContext(s.ctx, query, args...)
	}
	statement, err := s.prepare(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(s.ctx, args...)
}

// rowsInAnInsert is 1, as the driver's time to bind parameters grows with the square of their number.
func (*sqliteStatements) rowsInAnInsert() int { return 1 }

func (*sqliteStatements) statementsOf(migration Migration) string { return migration.SQLite }

func (*sqliteStatements) pairsIn(parameter string) string {
	return "(SELECT CAST(key AS BIGINT) AS key, value FROM json_each(" + parameter + "))"
}

func (*sqliteStatements) EstimatesSize() bool { return false }
