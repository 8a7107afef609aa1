package store

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
)

// rowsInAStep keeps a transaction of housekeeping short, as records wait for it.
const rowsInAStep = 256

// Size gives what the history takes, without the health of ports. It reads no table of any size.
func (r Reader) Size() (database.FileSize, error) {
	if !r.tx.EstimatesSize() {
		size, sizeErr := r.tx.FileSize()
		health, _, err := r.HealthBudget()
		size.Used = max(size.Used-health, 0)
		return size, cmp.Or(sizeErr, err)
	}
	var size database.FileSize
	_, err := r.tx.Row("SELECT bytes + addresses * $1 FROM estimated_size", addressSize).Into(&size.Used)
	return size, err
}

// Shrink gives some of the room that was freed back to the file system.
func (w *Writer) Shrink() error { return w.tx.Shrink() }

// RemoveOldest removes the few holdings, runs and inventories that ended first, if that was by the given time.
func (w *Writer) RemoveOldest(endedBy span.Instant) (removed bool, err error) {
	const oldest = "WHERE until <= $1 AND until < " + forever + " ORDER BY until LIMIT $2"
	var ends []span.Instant
	for _, table := range []string{"holdings", "runs", "inventories"} {
		more, err := database.Select(w.tx, database.OneColumn[span.Instant], "SELECT until FROM "+table+" "+oldest, endedBy, rowsInAStep)
		if ends = append(ends, more...); err != nil {
			return false, err
		}
	}
	if slices.Sort(ends); len(ends) == 0 {
		return false, nil
	}
	horizon := ends[min(len(ends), rowsInAStep)-1]
	w.horizon = max(w.horizon, horizon)
	if err := w.tx.Exec("UPDATE horizon SET removed_until = $1", w.horizon); err != nil {
		return false, err
	}
	holdings, err := w.holdings(oldest, horizon, rowsInAStep)
	if err == nil {
		err = w.replaceHoldings(holdings, nil)
	}
	if err != nil || len(holdings) == rowsInAStep {
		return true, err // A run goes after the last of its holdings.
	}
	runs, err := w.Reader.runs(oldest, horizon, rowsInAStep)
	if err == nil {
		err = w.deleteRuns(runs)
	}
	if err != nil {
		return false, err
	}
	inventories, err := w.storedInventories(oldest, horizon, rowsInAStep)
	for i := 0; i < len(inventories) && err == nil; i++ {
		err = w.cutInventory(inventories[i], span.Always())
	}
	return true, err
}

// RemoveUnused removes the coverage from before the given time, the sources that have been silent since then with all that they
// left open, and the slots and nodes that nothing is left of. It reads every node.
func (w *Writer) RemoveUnused(before span.Instant) error {
	silent, err := database.Select(w.tx, sourceColumns, selectSources+"WHERE heard < $1 AND name <> ''", before)
	for i := 0; i < len(silent) && err == nil; i++ {
		if err = w.retire(&silent[i], silent[i].Heard, silent[i].Heard); err == nil {
			err = w.tx.Exec("DELETE FROM sources WHERE id = $1", silent[i].ID)
		}
	}
	if err == nil {
		// Only a migration leaves a holding from job events open and in doubt. Its run's finish was lost in a gap.
		err = w.endJobs(before, "holder = '' AND unconfirmed < $1",
			"from_events AND described < $1 AND NOT EXISTS (SELECT 1 FROM holdings WHERE run = runs.id AND until > $1)", before)
	}
	if err == nil {
		err = w.tx.Exec("DELETE FROM coverage WHERE until < $1 OR source NOT IN (SELECT id FROM sources)", max(before, w.horizon))
	}
	if err == nil {
		err = w.removeSilentHealth(before)
	}
	if err == nil {
		err = w.tx.Exec("DELETE FROM slots WHERE until <= $1", w.horizon)
	}
	if err != nil {
		return err
	}
	unused, err := w.Reader.nodes(`WHERE NOT EXISTS (SELECT 1 FROM inventories WHERE node = nodes.id)
		AND NOT EXISTS (SELECT 1 FROM holdings WHERE slot IN (SELECT slot FROM slots) AND node = nodes.id)`)
	for i := 0; i < len(unused) && err == nil; i++ {
		w.grown, err = w.grown-unused[i].size(), w.tx.Exec("DELETE FROM nodes WHERE id = $1", unused[i].ID)
	}
	return err
}
