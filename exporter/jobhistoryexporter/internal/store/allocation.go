package store

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file turns the job events of a source that sends no coverage, such as a tenant's scheduler, into holdings.

// item is one thing that job events say a run holds: a node, a NIC on it, or with anyPort a use of its fabric that no NIC shows.
type item struct {
	node    NodeID
	mac     mac.Addr
	pci     string
	anyPort bool
}

// allocation says when a run held each item. An approximate one was held at some time in its span.
type allocation struct{ exact, approximate map[item]span.Set }

func newAllocation() allocation { return allocation{map[item]span.Set{}, map[item]span.Set{}} }

// listed is what one job event lists.
type listed struct {
	nodes []string
	// placed has the MACs whose node is given, and macs the others.
	placed []record.PodNIC
	macs   []mac.Addr
	// anyPort is set if it uses the fabric in a way that no MAC shows, as on the host network.
	anyPort bool
}

func listedBy(job *record.Job) listed {
	l := listed{nodes: job.Nodes, anyPort: job.HostNetwork || job.UnresolvedNICs > 0 || job.Tenant && len(job.MACs) == 0}
	placed := map[mac.Addr]bool{}
	for _, nic := range job.NICs {
		if _, held := slices.BinarySearchFunc(job.MACs, nic.MAC, mac.Compare); held && nic.Node != "" {
			l.placed, placed[nic.MAC] = append(l.placed, nic), true
		}
	}
	l.macs = slices.DeleteFunc(slices.Clone(job.MACs), func(addr mac.Addr) bool { return placed[addr] })
	return l
}

// locate finds the node of each MAC. near has the nodes that they may be on, unless the run is a tenant's or that is empty.
// A MAC whose node is not known goes on the one without a name, and the nodes that have no MAC are then given all their fabric ports.
func (w *Writer) locate(run *Run, l listed, near []string) (items []item, err error) {
	if err = w.flushAddresses(); err != nil {
		return nil, err
	}
	candidates, err := w.NodesWith(l.macs...)
	if err != nil {
		return nil, err
	}
	var nodes []Node
	hasMAC, isNear := map[NodeID]bool{}, map[string]bool{}
	place := func(name string, addr mac.Addr, pci string) {
		n := NewNode(run.Cluster, name)
		items, nodes, hasMAC[n.ID] = append(items, item{node: n.ID, mac: addr, pci: pci}, item{node: n.ID}), append(nodes, n), true
	}
	for _, name := range near {
		isNear[name] = true
	}
	for _, nic := range l.placed {
		place(nic.Node, nic.MAC, nic.PCIAddress)
	}
	for _, addr := range l.macs {
		fits := slices.DeleteFunc(candidates[addr], func(n Node) bool {
			return n.Cluster != run.Cluster || n.Name == "" || !run.Tenant && len(near) > 0 && !isNear[n.Name]
		})
		switch {
		case len(fits) == 1:
			place(fits[0].Name, addr, "")
		case len(near) == 1 && !run.Tenant:
			place(near[0], addr, "")
		default:
			place("", addr, "")
		}
	}
	unplaced := hasMAC[NewNode(run.Cluster, "").ID]
	allHaveMACs := !slices.ContainsFunc(l.nodes, func(name string) bool { return !hasMAC[NewNode(run.Cluster, name).ID] })
	for _, name := range l.nodes {
		n := NewNode(run.Cluster, name)
		if items, nodes = append(items, item{node: n.ID}), append(nodes, n); (l.anyPort || unplaced) && !hasMAC[n.ID] || unplaced && allHaveMACs {
			items = append(items, item{node: n.ID, anyPort: true})
		}
	}
	return items, w.addNodes(nodes)
}

// recordAllocation makes the run hold what a start or update lists until its next record, or ends it.
func (w *Writer) recordAllocation(run *Run, event record.Event, from origin) error {
	endBefore := max(run.End, run.Start+1)
	if run.describe(event.Job, from); slices.Contains(run.reports, from.sent) && event.Name != record.JobFinished {
		return nil
	}
	items, err := w.locate(run, listedBy(event.Job), event.Job.Nodes)
	if err != nil {
		return err
	}
	if event.Name == record.JobFinished {
		return w.editAllocation(run, span.Always(), from, func(a allocation) {
			a.finish(items, span.Lasting(run.Start, run.End), span.Of(endBefore, run.reports.after(endBefore-1)))
		})
	}
	reported := span.Of(from.sent, min(run.reports.after(from.sent), max(run.End, run.Start+1)))
	if run.reports = run.reports.with(from.sent); event.Name == record.JobStarted {
		reported.Since = min(reported.Since, run.Start)
	}
	return w.editAllocation(run, reported, from, func(a allocation) { a.report(items, reported) })
}

// trimAllocation ends what job events have said of a run, as far as an event from a source with coverage contradicts it.
// That follows the source's upgrade.
func (w *Writer) trimAllocation(run *Run, sent span.Instant) error {
	if !run.fromEvents {
		return nil
	}
	return w.editAllocation(run, span.Always(), origin{}, func(a allocation) {
		if run.Finished() {
			a.finish(nil, span.Lasting(run.Start, run.End), span.Span{})
			return
		}
		// Its pods' holdings speak for what it holds from now on.
		for i, spans := range a.exact {
			a.exact[i] = spans.Without(span.Of(sent, span.Forever))
		}
	})
}

// report has just these items held during the span.
func (a allocation) report(items []item, during span.Span) {
	for i, spans := range a.exact {
		a.exact[i] = spans.Without(during)
	}
	for _, i := range items {
		if a.exact[i] = a.exact[i].With(during); a.approximate[i].Overlaps(during) {
			delete(a.approximate, i)
		}
	}
}

// finish fits all into the run's span. What only finishes list was held at no known time.
// quiet is from the end that the run had until now to its next update. That update was cut off, so what follows it is approximate.
func (a allocation) finish(items []item, run, quiet span.Span) {
	for _, all := range []map[item]span.Set{a.exact, a.approximate} {
		for i, spans := range all {
			if len(spans) > 0 && spans[len(spans)-1].Until == quiet.Since {
				spans = spans.With(quiet)
			}
			all[i] = spans.Without(span.Of(run.Until, span.Forever))
		}
	}
	shown := map[item]bool{}
	for i, spans := range a.exact {
		// A finish may know less of where a MAC is than the records before it did, or more.
		shown[i.anywhere()] = shown[i.anywhere()] || len(spans) > 0
	}
	for _, i := range items {
		if !shown[i.anywhere()] {
			a.approximate[i] = span.Set{run}
		} else {
			a.approximate[i] = a.approximate[i].With(span.Of(quiet.Until, run.Until))
		}
	}
}

// anywhere leaves out where a MAC is.
func (i item) anywhere() item {
	if i.mac.IsZero() {
		return i
	}
	return item{mac: i.mac}
}

// overruleAllocation takes out of what job events have said of a run all that its pods' holdings now say.
func (w *Writer) overruleAllocation(run *Run, holdings []Holding) error {
	covered, hull := map[item][]span.Span{}, span.Of(span.Forever, 0)
	for _, h := range holdings {
		items := []item{{node: h.Node}, {node: h.Node, anyPort: true}, {node: NewNode(run.Cluster, "").ID}}
		for nic := range h.NICs.All() {
			items = append(items, item{mac: nic.MAC})
		}
		for _, i := range items {
			covered[i] = append(covered[i], h.Span)
		}
		hull = hull.Hull(h.Span)
	}
	return w.editAllocation(run, hull, origin{}, func(a allocation) {
		for _, all := range []map[item]span.Set{a.exact, a.approximate} {
			for i, spans := range all {
				all[i] = spans.Without(covered[i.anywhere()]...)
			}
		}
	})
}

// editAllocation reads the run's holdings from job events that overlap or touch the window, and writes those that the edit has changed.
// If from is zero, they keep their source.
func (w *Writer) editAllocation(run *Run, window span.Span, from origin, edit func(allocation)) error {
	before, err := w.holdings("WHERE run = $1 AND until >= $2 AND since <= $3 AND holder = ''", run.ID, window.Since, window.Until)
	if err != nil {
		return err
	}
	a := newAllocation()
	for _, h := range before {
		if a.add(h); from.source == 0 {
			from = origin{source: h.source, sent: h.Reported}
		}
	}
	edit(a)
	after := a.holdings(run, from)
	before = slices.DeleteFunc(before, func(h Holding) bool {
		unchanged := after[h.ID].NICs == h.NICs && after[h.ID].Span == h.Span
		if unchanged {
			delete(after, h.ID)
		}
		return unchanged
	})
	return w.replaceHoldings(before, slices.Collect(maps.Values(after)))
}

func (a allocation) add(h Holding) {
	all := a.exact
	if h.Approximate() {
		all = a.approximate
	}
	all[item{node: h.Node}] = all[item{node: h.Node}].With(h.Span)
	for nic := range h.NICs.All() {
		i := item{node: h.Node, mac: nic.MAC, pci: nic.PCIAddress, anyPort: !nic.Addressed()}
		all[i] = all[i].With(h.Span)
	}
}

// holdings gives one for each node and span, and adds their time to the run's.
func (a allocation) holdings(run *Run, from origin) map[HoldingID]Holding {
	type group struct {
		node NodeID
		span.Span
		approximate bool
	}
	groups, withNICs := map[group][]record.HeldNIC{}, map[NodeID]span.Set{}
	for approximate, all := range map[bool]map[item]span.Set{false: a.exact, true: a.approximate} {
		for i, spans := range all {
			for _, s := range spans {
				if g := (group{i.node, s, approximate}); i != (item{node: i.node}) {
					groups[g] = append(groups[g], record.HeldNIC{Interface: record.Interface{MAC: i.mac, PCIAddress: i.pci}})
					withNICs[i.node] = withNICs[i.node].With(s)
				}
			}
		}
	}
	// A holding of NICs holds their node too, so the node needs one of its own only for the rest of its time.
	for approximate, all := range map[bool]map[item]span.Set{false: a.exact, true: a.approximate} {
		for i, spans := range all {
			if i == (item{node: i.node}) && i.node.Named() {
				for _, s := range spans.Without(withNICs[i.node]...) {
					groups[group{i.node, s, approximate}] = nil
				}
			}
		}
	}
	holdings := make(map[HoldingID]Holding, len(groups))
	for g, nics := range groups {
		slices.SortFunc(nics, func(a, b record.HeldNIC) int {
			return cmp.Or(mac.Compare(a.MAC, b.MAC), cmp.Compare(a.PCIAddress, b.PCIAddress))
		})
		h := Holding{
			Outline:  Outline{ID: HoldingID(hash(run.Cluster, run.RunID, fmt.Sprint(g))), Run: run.ID, Node: g.node, Span: g.Span, Unconfirmed: span.Forever},
			Reported: from.sent, source: from.source, NICs: record.PackNICs(nics...),
		}
		if g.approximate {
			h.Unconfirmed = g.Since
		}
		holdings[h.ID], run.Since, run.fromEvents = h, min(run.Since, g.Since), true
	}
	return holdings
}
