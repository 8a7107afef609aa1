package questions

import (
	"cmp"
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
	// episodes, if set, has those of the holdings' ports.
	episodes map[portKey][]episode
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
		if answer.FaultKinds = faultsIn(l.episodes[portKey{p.node, p.port.Name}], p.Span); p.inferred {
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
		l.page, l.room = append(l.page, answer), l.room-1
	}
	return err
}

// sorted gives the page by node and NIC.
func (l *holdingList) sorted() []fabricapi.Holding {
	slices.SortStableFunc(l.page, func(a, b fabricapi.Holding) int {
		return cmp.Or(strings.Compare(a.Node, b.Node), strings.Compare(a.NIC, b.NIC), a.From.Compare(b.From))
	})
	return append([]fabricapi.Holding{}, l.page...)
}
