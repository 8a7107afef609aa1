package store

import (
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// HoldingID is a hash of a holding's cluster and of its id in the records.
type HoldingID int64

// Outline is where and when a holding was.
type Outline struct {
	ID   HoldingID
	Run  int64
	Node NodeID
	span.Span
	// NICCount leaves out what stands for the host network or an attachment that is not resolved.
	NICCount int
	// Unconfirmed is Forever unless it may not have been held from then on.
	Unconfirmed span.Instant
}

// Holding is a row of the table holdings. Its fields are those of record.Holding.
type Holding struct {
	Outline
	// Reported is the timestamp of its newest record.
	Reported               span.Instant
	source                 int64
	number                 uint64
	StartUnseen, EndUnseen bool
	// Holder is the pod's UID or, without a pod, the holding's id in the records. It is empty for one that was made from job events.
	Holder     string
	Pod, PodIP string
	NICs       record.PackedNICs
}

const outlineColumns = "id, run, node, since, until, nic_count, unconfirmed"

// Approximate reports whether there is no time at which it was certainly held.
func (o Outline) Approximate() bool { return o.Unconfirmed <= o.Since }

// FromEvents reports whether it was made from job events, and not reported as a holding.
func (h *Holding) FromEvents() bool { return h.Holder == "" }

func (o *Outline) columns() []any {
	return []any{&o.ID, &o.Run, &o.Node, &o.Since, &o.Until, &o.NICCount, &o.Unconfirmed}
}

func (r Reader) holdings(condition string, args ...any) ([]Holding, error) {
	return database.Select(r.tx, func(h *Holding) []any {
		return append(h.columns(), &h.Reported, &h.source, &h.number, &h.StartUnseen, &h.EndUnseen, &h.Pod, &h.Holder, &h.PodIP, &h.NICs)
	}, "SELECT "+outlineColumns+", reported, source, number, start_unseen, end_unseen, pod, holder, pod_ip, nics FROM holdings "+condition, args...)
}

// Holdings gives those of the ids that exist, in no order.
func (r Reader) Holdings(ids []HoldingID) ([]Holding, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return r.holdings("WHERE id IN (" + database.Numbers(ids...) + ")")
}

// RunsOn gives the ids of the runs that held one of the nodes in the window, newest first.
func (r Reader) RunsOn(nodes []NodeID, window span.Span) ([]int64, error) {
	if len(nodes) == 0 {
		return nil, nil
	}
	overlapping, err := r.holdingsOverlapping(window)
	if err != nil {
		return nil, err
	}
	return database.Select(r.tx, database.OneColumn[int64],
		"SELECT id FROM runs WHERE id IN (SELECT run FROM holdings WHERE"+overlapping+"AND node IN ("+database.Numbers(nodes...)+"))"+newestFirst,
		window.Since, window.Until)
}

// OutlinesOn gives the holdings of any run on the nodes that overlap the window.
func (r Reader) OutlinesOn(nodes []NodeID, window span.Span) ([]Outline, error) {
	overlapping, err := r.holdingsOverlapping(window)
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	return database.Select(r.tx, (*Outline).columns,
		"SELECT "+outlineColumns+" FROM holdings WHERE"+overlapping+"AND node IN ("+database.Numbers(nodes...)+")", window.Since, window.Until)
}

// OutlinesOfPod gives those of the pods with that name, in any namespace.
func (r Reader) OutlinesOfPod(name string) ([]Outline, error) {
	return database.Select(r.tx, (*Outline).columns, "SELECT "+outlineColumns+" FROM holdings WHERE pod = $1 AND pod <> ''", name)
}

// HasPods reports whether any holding is a pod's.
func (r Reader) HasPods() (bool, error) {
	return r.tx.Row("SELECT 1 FROM holdings WHERE pod <> '' ORDER BY pod LIMIT 1").Into(new(int))
}

// Outlines gives the runs' holdings that overlap the window: those on the nodes, unless that is nil.
func (r Reader) Outlines(runs []int64, nodes []NodeID, window span.Span) ([]Outline, error) {
	query := "SELECT " + outlineColumns + " FROM holdings WHERE run IN (" + database.Numbers(runs...) + ") AND until > $1 AND since < $2"
	if nodes != nil {
		query += " AND node IN (" + database.Numbers(nodes...) + ")"
	}
	return database.Select(r.tx, (*Outline).columns, query, window.Since, window.Until)
}

// Count is how much a run held.
type Count struct{ Nodes, NICs int }

// Counts gives what each of the runs held in the window. A NIC counts once for each pod that had it.
func (r Reader) Counts(runs []int64, window span.Span) (map[int64]Count, error) {
	if len(runs) == 0 {
		return nil, nil
	}
	type row struct {
		run int64
		Count
	}
	rows, err := database.Select(r.tx, func(c *row) []any { return []any{&c.run, &c.Nodes, &c.NICs} },
		"SELECT run, COUNT(DISTINCT CASE WHEN node < 0 THEN node END), CAST(SUM(nic_count) AS BIGINT) FROM holdings WHERE run IN ("+
			database.Numbers(runs...)+") AND until > $1 AND since < $2 GROUP BY run", window.Since, window.Until)
	counts := make(map[int64]Count, len(rows))
	for _, c := range rows {
		counts[c.run] = c.Count
	}
	return counts, err
}

// replaceHoldings deletes some rows and inserts others. The caller has the runs of both saved.
func (w *Writer) replaceHoldings(old, next []Holding) error {
	ids := make([]HoldingID, len(old))
	for i := range old {
		ids[i] = old[i].ID
		w.useAddresses(old[i].Node, old[i].NICs, -1)
		w.grown -= old[i].size()
	}
	if len(ids) > 0 {
		if err := w.tx.ExecOnce("DELETE FROM holdings WHERE id IN (" + database.Numbers(ids...) + ")"); err != nil {
			return err
		}
	}
	rows := make([][]any, len(next))
	for i := range next {
		h := &next[i]
		slot, err := w.slotFor(h.Span)
		if err != nil {
			return err
		}
		h.NICCount = w.useAddresses(h.Node, h.NICs, +1)
		w.grown += h.size()
		rows[i] = []any{
			int64(h.ID), h.Run, int64(h.Node), int64(h.Since), int64(h.Until), int64(h.NICCount), int64(h.Unconfirmed), int64(h.Reported),
			h.source, int64(h.number), int64(slot), h.StartUnseen, h.EndUnseen, h.Pod, h.Holder, h.PodIP, h.ipBits(), []byte(h.NICs),
		}
	}
	return w.tx.Insert("holdings", rows, "")
}

func (h *Holding) size() int64 {
	return int64(410 + 2*len(h.Pod) + len(h.Holder) + len(h.PodIP) + len(h.NICs))
}
