package store

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file reads the health of ports.

// HealthReport is what is stored of a node's newest report, besides its periods and episodes.
type HealthReport struct {
	Node               NodeID
	Reported, Received span.Instant
	Stopped            bool
}

// Period is a row of the table port_periods. Its fields are those of porthealth.Period and porthealth.Port.
type Period struct {
	Node NodeID
	Port string
	span.Span
	RDMAOnly       bool
	Problem, Lacks string
}

// ClockBehind reports whether the period overrules the port's others.
func (p Period) ClockBehind() bool { return p.Problem == porthealth.ClockBehind }

// Episode is a row of the table episodes. Its fields are those of porthealth.Episode.
type Episode struct {
	Node NodeID
	Port string
	span.Span
	Kind              porthealth.Kind
	Seen              span.Instant
	Counter           string
	Amount, Threshold int64
}

// columns has plain types, as database/sql allocates for each value that it converts, and a storm has tens of thousands of rows.
func (p *Period) columns() []any {
	return []any{(*int64)(&p.Node), &p.Port, (*int64)(&p.Since), (*int64)(&p.Until), &p.RDMAOnly, &p.Problem, &p.Lacks}
}

func (e *Episode) columns() []any {
	return []any{
		(*int64)(&e.Node), &e.Port, (*int64)(&e.Since), (*int64)(&e.Until), (*string)(&e.Kind), (*int64)(&e.Seen), &e.Counter, &e.Amount, &e.Threshold,
	}
}

func (r Reader) periods(condition string, args ...any) ([]Period, error) {
	return database.Select(r.tx, (*Period).columns, "SELECT * FROM port_periods "+condition, args...)
}

func (r Reader) episodes(condition string, args ...any) ([]Episode, error) {
	return database.Select(r.tx, (*Episode).columns, "SELECT * FROM episodes "+condition, args...)
}

// ofNodes keeps the planner from the index of all ends.
func ofNodes(nodes []NodeID) string {
	return "WHERE node IN (" + database.Numbers(append(slices.Clip(nodes), 0)...) + ") AND until + 0 >= $1 AND since < $2"
}

// Periods gives those of the nodes that reach into the window.
func (r Reader) Periods(nodes []NodeID, window span.Span) ([]Period, error) {
	return r.periods(ofNodes(nodes), window.Since, window.Until)
}

// PeriodsWithoutLink gives those of Periods in which the port had no link.
func (r Reader) PeriodsWithoutLink(nodes []NodeID, window span.Span) ([]Period, error) {
	return r.periods(ofNodes(nodes)+" AND problem = $3", window.Since, window.Until, porthealth.NoLink)
}

// Episodes gives those of the nodes that reach into the window, or are open, by node and port. Each port's newest is first.
func (r Reader) Episodes(nodes []NodeID, window span.Span) ([]Episode, error) {
	all, err := r.episodes(ofNodes(nodes), window.Since, window.Until)
	slices.SortFunc(all, func(a, b Episode) int {
		if a.Node != b.Node {
			return cmp.Compare(a.Node, b.Node)
		}
		if a.Port != b.Port {
			return cmp.Compare(a.Port, b.Port)
		}
		return cmp.Or(cmp.Compare(b.Since, a.Since), porthealth.CompareKinds(a.Kind, b.Kind))
	})
	return all, err
}

// HealthReports gives those of the nodes that have reported.
func (r Reader) HealthReports(nodes []NodeID) (map[NodeID]HealthReport, error) {
	rows, err := database.Select(r.tx, func(h *HealthReport) []any { return []any{&h.Node, &h.Reported, &h.Received, &h.Stopped} },
		"SELECT * FROM health_reports WHERE node IN ("+database.Numbers(append(slices.Clip(nodes), 0)...)+")")
	reports := make(map[NodeID]HealthReport, len(rows))
	for _, row := range rows {
		reports[row.Node] = row
	}
	return reports, err
}

// HealthBudget gives about how many bytes the health of ports takes, and the time by which episodes may have been removed.
func (r Reader) HealthBudget() (bytes int64, removedUntil span.Instant, err error) {
	_, err = r.tx.Row("SELECT bytes, removed_until FROM health_budget").Into(&bytes, &removedUntil)
	return bytes, removedUntil, err
}
