// Package store has the tables of the history: it writes records into them, reads them back and removes what is old.
package store

import (
	"context"
	"embed"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
)

//go:embed migrations
var migrations embed.FS

// Schema gives the numbered migrations of both engines. A released one is never changed.
func Schema() database.Schema {
	migration := func(version int, convert func(*database.Tx) error) database.Migration {
		read := func(engine string) string {
			statements, _ := migrations.ReadFile(fmt.Sprintf("migrations/%s/%d.sql", engine, version)) // It is embedded.
			return string(statements)
		}
		return database.Migration{SQLite: read("sqlite"), PostgreSQL: read("postgres"), Convert: convert}
	}
	return database.Schema{
		Migrations:  []database.Migration{migration(1, nil), migration(2, convertVersion1)},
		HasRecords:  "SELECT 1 FROM sources",
		AfterImport: "UPDATE estimated_size SET addresses = (SELECT COUNT(*) FROM addresses)",
	}
}

// Reader reads the tables in one transaction.
type Reader struct{ tx *database.Tx }

// View reads one state of the history.
func View(ctx context.Context, db *database.DB, read func(Reader) error) error {
	return db.View(ctx, func(tx *database.Tx) error { return read(Reader{tx}) })
}

// Writer changes the tables in one transaction. What many records touch is gathered, and written once at the end.
type Writer struct {
	Reader
	// started is when the exporter did.
	started span.Instant
	horizon span.Instant

	sources   []*writtenSource
	runs      map[runName]*Run
	lastRunID int64
	// reports has the records of holdings that have not been applied, in order.
	reports   []holdingsReport
	nodes     map[NodeID]bool
	slots     map[slot]bool
	addresses []addressUse
	cables    map[cableUse]cableCounts
	// These are the changes to the table estimated_size.
	grown, addedAddresses int64
	// healthGrown is the change to the table health_budget.
	healthGrown int64
}

// Update commits the change unless it fails. started is when the exporter did: the history knows nothing of its own from before that.
func Update(ctx context.Context, db *database.DB, started span.Instant, change func(*Writer) error) error {
	return db.Update(ctx, func(tx *database.Tx) error {
		w, err := newWriter(tx, started)
		if err == nil {
			err = change(w)
		}
		if err != nil {
			return err
		}
		return w.flush()
	})
}

func newWriter(tx *database.Tx, started span.Instant) (w *Writer, err error) {
	w = &Writer{
		Reader: Reader{tx}, started: started, runs: map[runName]*Run{}, nodes: map[NodeID]bool{}, slots: map[slot]bool{},
		cables: map[cableUse]cableCounts{},
	}
	_, err = tx.Row("SELECT removed_until, (SELECT COALESCE(MAX(id), 0) FROM runs) FROM horizon").Into(&w.horizon, &w.lastRunID)
	return w, err
}

// flush writes what has been gathered. Each step may add to those after it.
func (w *Writer) flush() error {
	for _, step := range []func() error{w.flushHoldings, w.flushSources, w.flushRuns, w.flushAddresses, w.flushCables} {
		if err := step(); err != nil {
			return err
		}
	}
	if grown := w.healthGrown; grown != 0 {
		w.healthGrown = 0
		if err := w.tx.Exec("UPDATE health_budget SET bytes = bytes + $1", grown); err != nil {
			return err
		}
	}
	grown, added := w.grown, w.addedAddresses
	if w.grown, w.addedAddresses = 0, 0; grown == 0 && added == 0 {
		return nil
	}
	return w.tx.Exec("UPDATE estimated_size SET bytes = bytes + $1, addresses = addresses + $2", grown, added)
}

// Horizon is the time by which what had ended may have been removed.
func (r Reader) Horizon() (horizon span.Instant, err error) {
	_, err = r.tx.Row("SELECT removed_until FROM horizon").Into(&horizon)
	return horizon, err
}

// hash gives an id that need not be looked up.
func hash(parts ...string) uint64 {
	sum := fnv.New64a()
	_, _ = io.WriteString(sum, strings.Join(parts, "\x00")) // A hash takes every write.
	return sum.Sum64()
}

// asJSON is a text column that has a value as JSON, or is empty.
type asJSON struct{ value any }

// Scan implements sql.Scanner.
func (j asJSON) Scan(value any) error {
	if text, _ := value.(string); text != "" {
		return json.Unmarshal([]byte(text), j.value)
	}
	return nil
}

func toJSON(value any) string {
	text, _ := json.Marshal(value) // All that is stored so has only numbers and text.
	if string(text) == "null" {
		return ""
	}
	return string(text)
}
