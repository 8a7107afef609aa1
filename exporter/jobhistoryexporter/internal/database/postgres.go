package database

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
)

const (
	// answerTimeout is how long a statement may take.
	answerTimeout = 15 * time.Second
	// idleTimeout is when the server ends the transaction of a leader that has frozen, whose locks keep the next one out.
	idleTimeout = 10 * time.Second
	// maxIdentifierBytes is where PostgreSQL cuts a name short.
	maxIdentifierBytes = 63
	// plannerSettings keep to nested loops over indexes, for which every statement is written. The planner cannot tell how
	// few rows a span of time has, and would read whole tables.
	plannerSettings = `SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off;
		SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off`
)

var (
	errNoAnswer    = fmt.Errorf("PostgreSQL did not answer within %s", answerTimeout)
	errOtherWriter = errors.New("another collector has begun to write this history; unless that is a replica of this one, give each its own `name`")
)

// postgresEngine keeps the history in a schema of its own.
type postgresEngine struct {
	connection *pgx.ConnConfig
	reread     stdlib.OptionOpenDB
	schema     string
	// file is nil unless a new history begins as a copy of it.
	file   *sqliteEngine
	logger *zap.Logger

	// writer is this exporter's mark in the table of that name, and displaced is set when a write finds it gone.
	writer    atomic.Value
	displaced atomic.Bool
	// tooLateToImport is set if the schema had records of its own before the file was seen.
	tooLateToImport atomic.Bool
}

// PostgreSQL gives the engine whose schema is named after the exporter and the collector.
// If directory is set, a new history begins as a copy of the SQLite file there.
func PostgreSQL(dsn configopaque.String, id component.ID, name, directory string, logger *zap.Logger) (Engine, error) {
	config, err := postgres.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	// Many statements spell their keys out, and are never run again.
	config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeExec
	schema := id.String() + "_" + name
	if len(schema) > maxIdentifierBytes {
		return nil, fmt.Errorf("the schema %q is longer than %d bytes; shorten `name` or the exporter's id", schema, maxIdentifierBytes)
	}
	e := &postgresEngine{connection: config.ConnConfig, reread: stdlib.OptionBeforeConnect(postgres.Reread(dsn)), schema: schema, logger: logger}
	if directory != "" {
		e.file = newSQLite(directory, id)
	}
	return e, nil
}

func (e *postgresEngine) String() string { return "the PostgreSQL schema " + e.schema }

func (*postgresEngine) Fix() string {
	return "See that the database is up and has room, that `dsn` is right, and that the role may create schemas"
}

func (e *postgresEngine) open(ctx context.Context, schema Schema) (*pools, error) {
	p := &pools{write: stdlib.OpenDB(*e.connection, e.reread), read: stdlib.OpenDB(*e.connection, e.reread)}
	p.write.SetMaxOpenConns(1)
	p.read.SetMaxOpenConns(MaxReaders)
	p.read.SetMaxIdleConns(MaxReaders)
	e.writer.Store(rand.Text())
	e.displaced.Store(false)
	var result importResult
	if err := e.begin(ctx, p.write, nil, func(tx *Tx) (err error) {
		if err = e.takeOver(tx, schema); err == nil && e.file != nil {
			result, err = importFile(ctx, e.file, tx, schema)
		}
		if err != nil {
			return err
		}
		return tx.Exec("UPDATE writer SET mark = $1", e.writer.Load())
	}); err != nil {
		return nil, errors.Join(err, p.close())
	}
	e.tooLateToImport.Store(result.tooLate)
	switch {
	case result.tooLate:
		e.logger.Error("The history was not imported, as the schema already has records; `fabricctl check` has the fix", zap.Stringer("from", e.file))
	case result.done:
		e.logger.Info("The history has been imported", zap.Stringer("from", e.file), zap.String("schema", e.schema), zap.Int("invalid_rows", result.invalid))
	}
	return p, nil
}

// takeOver makes or migrates the schema. The new mark then shuts out the last writer, once its transaction has ended.
func (e *postgresEngine) takeOver(tx *Tx, schema Schema) error {
	if err := tx.Exec("SELECT pg_advisory_xact_lock(hashtext($1))", e.schema); err != nil {
		return err
	}
	// A role that owns the schema need not be allowed to create one.
	exists, err := tx.Row("SELECT 1 FROM pg_namespace WHERE nspname = $1", e.schema).Into(new(int))
	if err == nil && !exists {
		err = tx.ExecOnce("CREATE SCHEMA " + pgx.Identifier{e.schema}.Sanitize())
	}
	if err != nil {
		return err
	}
	return tx.migrate(schema, len(schema.Migrations))
}

func (e *postgresEngine) replaced() bool { return e.displaced.Load() }

func (e *postgresEngine) LeftBehind() string {
	if e.tooLateToImport.Load() {
		return e.file.path
	}
	return ""
}

func (e *postgresEngine) transact(ctx context.Context, on *pools, access access, use func(*Tx) error) error {
	if access == reading {
		// An answer takes many statements, which must all see the same records.
		return e.begin(ctx, on.read, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, use)
	}
	return e.begin(ctx, on.write, nil, func(tx *Tx) error {
		found, err := tx.Row("SELECT 1 FROM writer WHERE mark = $1 FOR UPDATE", e.writer.Load()).Into(new(int))
		switch {
		case found:
			return use(tx)
		case err == nil:
			e.displaced.Store(true)
			return errOtherWriter
		case postgres.HasState(err, postgres.UndefinedTable):
			e.displaced.Store(true)
		}
		return err
	})
}

// begin sets nothing for the session, as a connection pooler may give each transaction another.
func (e *postgresEngine) begin(ctx context.Context, db *sql.DB, options *sql.TxOptions, use func(*Tx) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	deadline := time.AfterFunc(answerTimeout, func() { cancel(errNoAnswer) })
	defer deadline.Stop()
	err := inTransaction(ctx, db, options, func(begun *sql.Tx) error {
		tx := &Tx{&postgresStatements{ctx: ctx, tx: begun, deadline: deadline}}
		if err := tx.ExecOnce(fmt.Sprintf("SET LOCAL search_path = %s; SET LOCAL idle_in_transaction_session_timeout = %d; %s",
			pgx.Identifier{e.schema}.Sanitize(), idleTimeout.Milliseconds(), plannerSettings)); err != nil {
			return err
		}
		return use(tx)
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// postgresStatements gives each statement answerTimeout, however long the transaction is.
type postgresStatements struct {
	ctx      context.Context
	tx       *sql.Tx
	deadline *time.Timer
}

func (s *postgresStatements) exec(query string, _ bool, args []any) error {
	s.deadline.Reset(answerTimeout)
	_, err := s.tx.ExecContext(s.ctx, query, storable(args)...)
	return err
}

func (s *postgresStatements) query(query string, args []any) (*sql.Rows, error) {
	s.deadline.Reset(answerTimeout)
	return s.tx.QueryContext(s.ctx, query, storable(args)...)
}

func (*postgresStatements) rowsInAnInsert() int { return 500 }

func (*postgresStatements) statementsOf(migration Migration) string { return migration.PostgreSQL }

func (*postgresStatements) pairsIn(parameter string) string {
	return "(SELECT key::bigint, value::bigint FROM json_each_text(" + parameter + "::json)) AS pairs"
}

func (*postgresStatements) EstimatesSize() bool { return true }

// Storable replaces the bytes that PostgreSQL takes in no text.
func Storable(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = Storable(text)
		}
	}
	return args
}

// unstorable reports whether PostgreSQL refused a value itself, as one that is too long for an index. No retry would mend that.
func unstorable(err error) bool { return postgres.HasState(err, "22", "54") }
