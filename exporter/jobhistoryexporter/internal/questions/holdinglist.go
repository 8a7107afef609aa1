package questions

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// holdingList gathers one page of a run's holdings.
type holdingList struct {
	// skip is how many come before the page, and room how many more it takes.
	skip, room int
	page       []fabricapi.Holding
	omitted    int
	// filter, if set, says which holdings to mark.
	filter func(*place) bool
	// ports has that of each holding of the page.
	ports []heldPort
}

// list adds the places of a holding. Approximate is about the window.
func (q *question) list(l *holdingList, h *store.Holding, places []placed, window span.Span) error {
	certainUntil, err := q.certainUntil(h, q.nodes[h.Node].Cluster)
	for _, p := range places {
		switch {
		case l.skip > 0:
			l.skip--
			continue
		case l.room == 0:
			l.omitted++
			continue
		}
		answer := fabricapi.Holding{
			Node: q.nodes[p.node].Name, Pod: h.Pod, PodIP: h.PodIP, MAC: p.held.MAC.String(), GUID: p.held.GUID.String(), Network: p.held.Network,
			PCIAddress: p.held.PCIAddress, RDMADevice: p.held.RDMADevice,
			NIC: p.nic.Name, Parent: p.nic.Parent, Switch: p.port.Switch, SwitchPort: p.port.SwitchPort, Inferred: p.inferred,
			LinkLayer: p.port.LinkLayer, Planned: p.port.OnlyPlanned(), Matches: l.filter != nil && l.filter(&p.place),
			From: p.Since.Time(), Until: p.End(), ApproximateFrom: h.StartUnseen && p.Since == h.Since,
		}
		if p.inferred {
			answer.NIC = p.port.Name
		}
		if h.Pod == "" && p.held.UsesNodeNICs() {
			answer.Network = "" // Only a pod can be on another network than its node's.
		}
		for _, ip := range p.held.IPs {
			answer.IPs = append(answer.IPs, ip.String())
		}
		if certainUntil < p.Until {
			answer.CertainUntil, answer.Approximate = max(certainUntil, p.Since).Time(), certainUntil < min(window.Until, q.present.Now+1)
		}
		if p.Span != h.Span {
			answer.Whole = &fabricapi.Period{From: h.Since.Time(), Until: h.End(), ApproximateFrom: h.StartUnseen}
			if certainUntil < h.Until {
				answer.Whole.CertainUntil = max(certainUntil, h.Since).Time()
			}
		}
		l.page, l.ports, l.room = append(l.page, answer), append(l.ports, p.heldPort()), l.room-1
	}
	return err
}

// markFaults gives each holding of the lists the faults that its port had under it, before the given time. It comes before sorted.
func (q *question) markFaults(until span.Instant, lists ...*holdingList) error {
	window, wanted, nodes := span.Of(until, until), map[portKey]bool{}, map[store.NodeID]bool{}
	for _, l := range lists {
		for _, held := range l.ports {
			window.Since, wanted[held.portKey], nodes[held.node] = min(window.Since, held.Since), true, true
		}
	}
	if window.Empty() {
		return nil
	}
	ids := slices.Collect(maps.Keys(nodes))
	episodes, episodesErr := q.episodesOn(ids, window)
	periods, linkless, err := q.readLinkless(ids, window, func(key portKey) bool { return wanted[key] })
	if err = cmp.Or(episodesErr, err); err != nil {
		return err
	}
	for _, l := range lists {
		for i, held := range l.ports {
			all := episodes[held.portKey]
			if linkless[held.portKey] {
				all = slices.Concat(all, periods.lostUnder(held, window, all))
			}
			l.page[i].FaultKinds = faultsIn(all, held.Span)
		}
	}
	return nil
}

// sorted gives the page by node and NIC.
func (l *holdingList) sorted() []fabricapi.Holding {
	slices.SortStableFunc(l.page, func(a, b fabricapi.Holding) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.NIC, b.NIC), a.From.Compare(b.From))
	})
	return append([]fabricapi.Holding{}, l.page...)
}
