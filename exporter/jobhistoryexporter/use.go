package jobhistoryexporter

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

// place is where on the fabric a holding was. Its fields are empty as far as that is not known.
type place struct {
	node string
	// mac is the one that the run held. nic is the line of the inventory that it is tied to, and port the physical NIC under that.
	mac                    mac.Addr
	nic, parent, port      string
	nicMAC, portMAC        mac.Addr
	switchName, switchPort string
	inferred, approximate  bool
}

func placeOf(nodeName string, n, port nic) place {
	return place{
		node: nodeName, nic: n.name, parent: n.parent, nicMAC: n.mac,
		port: port.name, portMAC: port.mac, switchName: port.switchName, switchPort: port.switchPort,
	}
}

// use is a place that a run had for a span.
type use struct {
	place
	span
}

// usesOf gives the places of a run in the window that keep accepts. Unless nodes is nil, that accepts places on those alone.
func (q *question) usesOf(r *run, window span, nodes []node, keep func(place) bool) ([]use, error) {
	pieces, err := q.piecesOfUses(r, window, nodes, keep)
	if r.backdated(window) {
		for i := range pieces {
			pieces[i].approximate = true
		}
	}
	return slices.DeleteFunc(joinUses(pieces), func(u use) bool { return !u.overlaps(window) }), err
}

// joinUses undoes the splits at inventories that changed something else, and sorts by node, NIC and time.
func joinUses(uses []use) []use {
	slices.SortFunc(uses, func(a, b use) int {
		if a.node != b.node {
			return strings.Compare(a.node, b.node)
		}
		return cmp.Or(strings.Compare(a.nic, b.nic), mac.Compare(a.mac, b.mac), cmp.Compare(a.since, b.since),
			strings.Compare(a.port, b.port), strings.Compare(a.switchName, b.switchName), strings.Compare(a.switchPort, b.switchPort))
	})
	joined := uses[:0]
	// open has the indexes of the last use of each place of one NIC and MAC.
	open := map[place]int{}
	for _, u := range uses {
		if last := len(joined) - 1; last >= 0 && (joined[last].node != u.node || joined[last].nic != u.nic || joined[last].mac != u.mac) {
			clear(open)
		}
		// An answer does not show these, so a change of them splits nothing.
		u.nicMAC, u.portMAC = mac.Addr{}, mac.Addr{}
		if i, ok := open[u.place]; ok && u.since <= joined[i].until {
			joined[i].span = joined[i].hull(u.span)
			continue
		}
		open[u.place] = len(joined)
		joined = append(joined, u)
	}
	return joined
}

func (r *run) answerUses(uses []use) []fabricapi.Holding {
	holdings := make([]fabricapi.Holding, len(uses))
	for i, u := range uses {
		holdings[i] = fabricapi.Holding{
			Node: u.node, MAC: u.mac.String(), NIC: u.nic, Parent: u.parent, Switch: u.switchName, SwitchPort: u.switchPort,
			Inferred: u.inferred, From: u.since.time(), Until: r.end(u.until), Approximate: u.approximate,
		}
	}
	// The members of a bond whose cables are not known look the same.
	return slices.CompactFunc(holdings, func(a, b fabricapi.Holding) bool { return reflect.DeepEqual(a, b) })
}
