package store

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file applies the agents' reports, and removes what is old of them. A report has all of its node's last day, so only what differs
// from the one before is written: for a healthy node, one row.

// healthRow is a Period or an Episode.
type healthRow[T any] interface {
	comparable
	// is reports whether the two are versions of one row.
	is(T) bool
	values() []any
	// size is more than it takes with its indexes in either engine, so that what is left of the file's size is not too high.
	size() int64
	// update is a statement that takes the values, and writes them over the version that has the same end.
	update() string
	// deletion gives a statement that deletes it, with its arguments.
	deletion() (string, []any)
	end() span.Instant
	// closedAt gives it as it is if nothing more is said of it.
	closedAt(reported span.Instant) T
}

const healthRowSize = 260

func (p Period) is(other Period) bool {
	return p.Port == other.Port && p.Since == other.Since && p.ClockBehind() == other.ClockBehind()
}

func (p Period) values() []any {
	return []any{p.Node, p.Port, p.Since, p.Until, p.RDMAOnly, p.Problem, p.Lacks}
}

func (p Period) size() int64 { return int64(healthRowSize + 2*len(p.Port+p.Problem+p.Lacks)) }

func (Period) update() string {
	return "UPDATE port_periods SET rdma_only = $5, problem = $6, lacks = $7 WHERE node = $1 AND port = $2 AND since = $3 AND until = $4"
}

func (p Period) deletion() (string, []any) {
	return "DELETE FROM port_periods WHERE node = $1 AND until = $2 AND port = $3 AND since = $4 AND problem = $5", []any{p.Node, p.Until, p.Port, p.Since, p.Problem}
}

func (p Period) end() span.Instant { return p.Until }

func (p Period) closedAt(reported span.Instant) Period {
	p.Until = reported
	return p
}

func (e Episode) is(other Episode) bool {
	return e.Port == other.Port && e.Kind == other.Kind && e.Since == other.Since
}

func (e Episode) values() []any {
	return []any{e.Node, e.Port, e.Since, e.Until, string(e.Kind), e.Seen, e.Counter, e.Amount, e.Threshold}
}

func (e Episode) size() int64 { return int64(healthRowSize + 2*len(e.Port+string(e.Kind)+e.Counter)) }

func (Episode) update() string {
	return "UPDATE episodes SET seen = $6, counter = $7, amount = $8, threshold = $9 WHERE node = $1 AND port = $2 AND since = $3 AND until = $4 AND kind = $5"
}

func (e Episode) deletion() (string, []any) {
	return "DELETE FROM episodes WHERE node = $1 AND until = $2 AND port = $3 AND since = $4 AND kind = $5", []any{e.Node, e.Until, e.Port, e.Since, string(e.Kind)}
}

func (e Episode) end() span.Instant { return e.Until }

func (e Episode) closedAt(span.Instant) Episode {
	e.Until = e.Seen
	return e
}

func (w *Writer) recordHealth(cluster string, health *record.Health, sent span.Instant) error {
	node, report := NewNode(cluster, health.Node).ID, health.Report
	before, reported := HealthReport{}, span.InstantOf(report.Time)
	found, err := w.tx.Row("SELECT reported, received FROM health_reports WHERE node = $1", node).Into(&before.Reported, &before.Received)
	if err != nil || found && sent <= before.Received {
		return err
	} else if !found {
		w.healthGrown += healthRowSize
	}
	periods, episodes := rowsOf(node, report)
	// What had ended by the report before is in the table, or has been removed. An episode is closed some time after its end.
	news := min(before.Reported, reported)
	const ofNode = "WHERE node = $1 AND until >= $2"
	storedPeriods, err := w.periods(ofNode, node, news)
	if err == nil {
		err = mergeHealth(w, "port_periods", storedPeriods, withClockBehind(periods, storedPeriods, before.Reported, reported), before.Reported, news)
	}
	if err != nil {
		return err
	}
	storedEpisodes, err := w.episodes(ofNode, node, news)
	if err == nil {
		err = mergeHealth(w, "episodes", storedEpisodes, episodes, before.Reported, news)
	}
	if err != nil {
		return err
	}
	return w.tx.Exec("INSERT INTO health_reports VALUES ($1, $2, $3, $4) ON CONFLICT (node) DO UPDATE SET reported = $2, received = $3, stopped = $4",
		node, reported, sent, report.Stopped)
}

func rowsOf(node NodeID, report *porthealth.Report) (periods []Period, episodes []Episode) {
	for _, port := range report.Ports {
		for i, p := range port.Periods {
			row := Period{node, port.Name, span.Of(span.InstantOf(p.Since), span.InstantOf(p.Until)), port.RDMAOnly, p.Problem, porthealth.JoinKinds(p.Lacks)}
			if i == len(port.Periods)-1 && p.Until.Equal(report.Time) && !report.Stopped {
				row.Until = span.Forever
			}
			periods = append(periods, row)
		}
	}
	for _, e := range report.Episodes {
		seen := span.InstantOf(e.Until)
		row := Episode{node, e.Port, span.Of(span.InstantOf(e.Since), seen), e.Kind, seen, e.Counter, e.Amount, e.Threshold}
		if e.Open {
			row.Until = span.Forever
		}
		episodes = append(episodes, row)
	}
	return periods, episodes
}

// withClockBehind makes each time in which the node's clock was behind reach from its last good report to its next.
// The faults of that time are dated too early, so it ends later than its own reports say.
func withClockBehind(periods, stored []Period, before, reported span.Instant) []Period {
	isBehind := len(periods) > 0 && !slices.ContainsFunc(periods, func(p Period) bool { return !p.ClockBehind() })
	for i := 0; i < len(periods) && isBehind; i++ {
		periods[i].Span = span.Of(max(periods[i].Since, min(before, reported)), span.Forever)
	}
	for _, old := range stored {
		if !old.ClockBehind() || old.Until != span.Forever {
			continue
		}
		if isBehind || reported <= before {
			periods = slices.DeleteFunc(periods, func(p Period) bool { return p.Port == old.Port })
		} else {
			old.Until = reported
		}
		periods = append(periods, old)
	}
	return periods
}

// mergeHealth brings a node's rows that last until news or later to those of a report. An open one that the report lacks ends with the
// report before.
func mergeHealth[T healthRow[T]](w *Writer, table string, stored, reported []T, before, news span.Instant) error {
	var next []T
	for _, row := range reported {
		if (row.end() >= news || slices.ContainsFunc(stored, row.is)) && !slices.ContainsFunc(next, row.is) {
			next = append(next, row)
		}
	}
	for _, old := range stored {
		if old.end() == span.Forever && !slices.ContainsFunc(next, old.is) {
			next = append(next, old.closedAt(before))
		}
	}
	var rows [][]any
	for _, row := range next {
		i := slices.IndexFunc(stored, row.is)
		if i >= 0 && stored[i] == row {
			continue
		}
		if i >= 0 && stored[i].end() == row.end() {
			// Each report in a storm changes every open episode, and this leaves the indexes alone.
			w.healthGrown += row.size() - stored[i].size()
			if err := w.tx.Exec(row.update(), row.values()...); err != nil {
				return err
			}
			continue
		}
		if i >= 0 {
			if err := deleteHealth(w, stored[i]); err != nil {
				return err
			}
		}
		rows, w.healthGrown = append(rows, row.values()), w.healthGrown+row.size()
	}
	return w.tx.Insert(table, rows, "")
}

func deleteHealth[T healthRow[T]](w *Writer, row T) error {
	w.healthGrown -= row.size()
	statement, args := row.deletion()
	return w.tx.Exec(statement, args...)
}

// RemoveOldestHealth removes the few periods and episodes that ended first, if that was by the given time.
// No port counts as measured before the end of a removed episode, or of a removed time in which a clock was behind.
func (w *Writer) RemoveOldestHealth(endedBy span.Instant) (removed bool, err error) {
	const oldest = "WHERE until <= $1 ORDER BY until LIMIT $2"
	episodes, err := w.episodes(oldest, endedBy, rowsInAStep)
	if len(episodes) == rowsInAStep {
		endedBy = episodes[rowsInAStep-1].Until
	}
	if err != nil {
		return false, err
	}
	periods, err := w.periods(oldest, endedBy, rowsInAStep)
	if len(periods) == rowsInAStep {
		episodes = slices.DeleteFunc(episodes, func(e Episode) bool { return e.Until > periods[rowsInAStep-1].Until })
	}
	var removedUntil span.Instant
	for i := 0; i < len(periods) && err == nil; i++ {
		if err = deleteHealth(w, periods[i]); periods[i].ClockBehind() {
			removedUntil = periods[i].Until
		}
	}
	for i := 0; i < len(episodes) && err == nil; i++ {
		err, removedUntil = deleteHealth(w, episodes[i]), max(removedUntil, episodes[i].Until)
	}
	if err == nil && removedUntil > 0 {
		err = w.tx.Exec("UPDATE health_budget SET removed_until = $1 WHERE removed_until < $1", removedUntil)
	}
	return len(periods)+len(episodes) > 0, err
}

// removeSilentHealth closes what the nodes that have not reported since the given time left open, and forgets those nodes.
func (w *Writer) removeSilentHealth(before span.Instant) error {
	const silent = " node IN (SELECT node FROM health_reports WHERE received < $1)"
	nodes, err := database.Select(w.tx, database.OneColumn[NodeID], "SELECT node FROM health_reports WHERE received < $1", before)
	w.healthGrown -= int64(len(nodes)) * healthRowSize
	for _, statement := range []string{
		"UPDATE port_periods SET until = (SELECT reported FROM health_reports WHERE node = port_periods.node) WHERE until = " + forever + " AND" + silent,
		"UPDATE episodes SET until = seen WHERE until = " + forever + " AND" + silent,
		"DELETE FROM health_reports WHERE received < $1",
	} {
		if err == nil && len(nodes) > 0 {
			err = w.tx.Exec(statement, before)
		}
	}
	return err
}
