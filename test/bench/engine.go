package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

type engine string

const (
	sqlite     engine = "SQLite"
	postgreSQL engine = "PostgreSQL"
)

func (o *options) chooseEngine(name string) error {
	for _, e := range []engine{sqlite, postgreSQL} {
		if strings.EqualFold(name, string(e)) {
			o.engines = []engine{e}
			return nil
		}
	}
	return errors.New("must be sqlite or postgresql")
}

// history is a gateway with a job_history of its own.
type history struct {
	gateway
	engine engine
	// database is nil on SQLite.
	database *lab.Postgres
}

func (b *bench) withHistory(ctx context.Context, e engine, use func(history) error) (err error) {
	h := history{engine: e}
	if e == postgreSQL {
		if h.database, err = lab.StartPostgres(ctx); err != nil {
			return err
		}
		defer h.database.Close()
	}
	return b.withGateway(ctx, "debug, job_history", h.overrides(), func(g gateway) error {
		h.gateway = g
		if err := h.awaitOpen(ctx); err != nil {
			return err
		}
		return use(h)
	})
}

func (h history) overrides() []string {
	if h.database == nil {
		return nil
	}
	return []string{fmt.Sprintf("exporters::job_history::dsn: %q", h.database.DSN())}
}

func (h history) awaitOpen(ctx context.Context) error {
	return h.WaitFor(ctx, func(ctx context.Context) error {
		_, err := h.API().Jobs(ctx, fabricapi.Query{Limit: 1})
		return err
	})
}

// restart gives what was used from the start until all was at rest.
func (h history) restart(ctx context.Context, overrides ...string) (usage, error) {
	h.Options.Overrides = append(h.overrides(), overrides...)
	before, err := h.databaseUsage()
	if err := errors.Join(err, h.Terminate(), h.Start(ctx)); err != nil {
		return usage{}, err
	}
	after, err := atRest(ctx, h.usage)
	return after.above(before), err
}

// usage has the CPU time of PostgreSQL too, since a scan of a table costs the collector nothing.
func (h history) usage() (usage, error) {
	used, err := usageOf(h.Process)
	server, serverErr := h.databaseUsage()
	used.cpu += server.cpu
	return used, errors.Join(err, serverErr)
}

func (h history) databaseUsage() (used usage, err error) {
	if h.database != nil {
		used.cpu, err = cpuOfFamily(h.database.PID())
	}
	return used, err
}

// size gives the bytes on disk: SQLite's files, or PostgreSQL's tables with their indexes and the room of dead rows.
func (h history) size(ctx context.Context) (bytes float64, err error) {
	if h.database == nil {
		return folderSize(h.StorageDir())
	}
	connection, err := pgx.Connect(ctx, h.database.DSN())
	if err != nil {
		return 0, err
	}
	defer connection.Close(ctx)
	err = connection.QueryRow(ctx, "SELECT SUM(pg_total_relation_size(relid))::float8 FROM pg_stat_user_tables").Scan(&bytes)
	return bytes, err
}

// awaitAutovacuum waits until the holdings have no more dead rows than they usually do. The benchmark sends a month in minutes,
// so it ends with those of about two days.
func (h history) awaitAutovacuum(ctx context.Context) error {
	connection, err := pgx.Connect(ctx, h.database.DSN())
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	const isDue = "SELECT n_dead_tup > 50 + 0.02 * n_live_tup FROM pg_stat_user_tables WHERE relname = 'holdings'"
	for due := true; due; {
		if err := errors.Join(connection.QueryRow(ctx, isDue).Scan(&due), sleep(ctx, time.Second)); err != nil {
			return err
		}
	}
	_, err = atRest(ctx, h.usage)
	return err
}

func folderSize(path string) (bytes float64, err error) {
	files, err := os.ReadDir(path)
	for _, file := range files {
		info, err := file.Info()
		if err != nil {
			return 0, err
		}
		bytes += float64(info.Size())
	}
	return bytes, err
}
