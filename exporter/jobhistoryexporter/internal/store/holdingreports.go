package store

import (
	"cmp"
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file applies the records of holdings. Those that come in a row are applied together, which saves several statements for each.

// holdingsReport is one such record.
type holdingsReport struct {
	run      *Run
	holdings []Holding
	nodes    []Node
}

func (w *Writer) recordHoldings(run *Run, event record.Event, from origin) {
	if run.State == "" {
		run.name(event.Job.Workload)
	}
	report := holdingsReport{run, make([]Holding, len(event.Holdings)), make([]Node, len(event.Holdings))}
	for i := range event.Holdings {
		h := &event.Holdings[i]
		report.nodes[i] = NewNode(run.Cluster, h.Node)
		report.holdings[i] = Holding{
			Outline: Outline{
				ID: HoldingID(hash(run.Cluster, h.ID)), Run: run.ID, Node: report.nodes[i].ID,
				Span: span.Lasting(span.InstantOf(h.Start), span.EndOf(h.End)), Unconfirmed: span.EndOf(h.Unconfirmed),
			},
			Reported: from.sent, source: from.source, number: from.number,
			StartUnseen: h.StartUnseen, EndUnseen: h.EndUnseen, Holder: cmp.Or(h.PodUID, h.ID), Pod: h.Pod, NICs: h.NICs,
		}
		if h.PodIP.IsValid() {
			report.holdings[i].PodIP = h.PodIP.String()
		}
	}
	w.reports = append(w.reports, report)
}

// flushHoldings stores each holding of the gathered records, unless a newer record has spoken of it.
func (w *Writer) flushHoldings() error {
	reports := w.reports
	w.reports = nil
	var ids []HoldingID
	var nodes []Node
	for _, report := range reports {
		for i := range report.holdings {
			ids = append(ids, report.holdings[i].ID)
		}
		nodes = append(nodes, report.nodes...)
	}
	stored, err := w.Holdings(ids)
	if err == nil {
		err = w.addNodes(nodes)
	}
	if err != nil {
		return err
	}
	edit := newHoldingsEdit(stored, len(ids))
	for _, report := range reports {
		if taken := edit.apply(report); report.run.fromEvents {
			if err := w.overruleAllocation(report.run, taken); err != nil {
				return err
			}
		}
	}
	for _, id := range edit.left {
		if _, err := w.runWithID(id); err != nil {
			return err
		}
	}
	return w.replaceHoldings(edit.replaced, edit.written)
}

// holdingsEdit works out which rows to delete and which to insert.
type holdingsEdit struct {
	// stored has the rows as they were, and index the places in written.
	stored            map[HoldingID]*Holding
	index             map[HoldingID]int
	replaced, written []Holding
	// left has the runs that a stored holding has moved out of.
	left []int64
}

func newHoldingsEdit(stored []Holding, reported int) *holdingsEdit {
	e := &holdingsEdit{stored: make(map[HoldingID]*Holding, len(stored)), index: make(map[HoldingID]int, reported), written: make([]Holding, 0, reported)}
	for i := range stored {
		e.stored[stored[i].ID] = &stored[i]
	}
	return e
}

// apply gives those of the report's holdings that stand.
func (e *holdingsEdit) apply(report holdingsReport) (taken []Holding) {
	taken = report.holdings[:0]
	for _, next := range report.holdings {
		if old := e.newest(next.ID); old != nil {
			if !next.overrules(old) {
				continue
			}
			for _, earlier := range next.follow(*old) {
				e.put(earlier)
			}
		}
		e.put(next)
		taken, report.run.Since = append(taken, next), min(report.run.Since, next.Since)
	}
	return taken
}

func (e *holdingsEdit) newest(id HoldingID) *Holding {
	if i, found := e.index[id]; found {
		return &e.written[i]
	}
	return e.stored[id]
}

func (e *holdingsEdit) put(h Holding) {
	old := e.stored[h.ID]
	if old != nil && old.Run != h.Run {
		e.left = append(e.left, old.Run)
	}
	if i, found := e.index[h.ID]; found {
		e.written[i] = h
		return
	}
	if old != nil {
		e.replaced = append(e.replaced, *old)
	}
	e.index[h.ID], e.written = len(e.written), append(e.written, h)
}

// overrules is false for an old record, and for another source's word on a holding whose end was seen: a sender that has lost
// its state knows less than it once said.
func (h *Holding) overrules(old *Holding) bool {
	endSeen := old.Until != span.Forever && !old.EndUnseen
	return h.Reported > old.Reported && (!endSeen || h.source == old.source && !h.EndUnseen)
}

// follow keeps what the stored holding has said of the past. If another source finds other addresses, they changed at no known time,
// and the result has the old ones' part.
func (h *Holding) follow(old Holding) (earlier []Holding) {
	switch {
	case h.source == old.source || h.NICs == old.NICs && (h.PodIP == old.PodIP || h.PodIP == "" || old.PodIP == ""):
		h.Span, h.PodIP, h.StartUnseen = span.Lasting(old.Since, h.Until), cmp.Or(h.PodIP, old.PodIP), old.StartUnseen
	case h.Until != span.Forever:
		h.Span, h.NICs, h.PodIP, h.StartUnseen, h.EndUnseen = span.Lasting(old.Since, h.Until), old.NICs, old.PodIP, old.StartUnseen, true
	default:
		h.Since, h.StartUnseen = h.Reported, true
		old.ID, old.Span, old.EndUnseen = HoldingID(hash(fmt.Sprint(old.ID, old.Reported))), span.Lasting(old.Since, min(old.Until, h.Since)), true
		earlier = []Holding{old}
	}
	return earlier
}
