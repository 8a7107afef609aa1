package questions

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// recabling is a moment from which a port was on another switch port.
type recabling struct {
	at            span.Instant
	node          store.NodeID
	before, after record.Port
}

func (r recabling) key() portKey { return portKey{r.node, r.after.Name} }

// recablings gives those of the nodes within a span, oldest first. A cable that is not known for a while is compared with the last that was.
func (q *question) recablings(nodes []store.NodeID, during span.Span) (all []recabling, err error) {
	inventories, err := q.withSwitchNames(q.PortsOfChanged(nodes, during))
	last := map[portKey]record.Port{}
	for _, v := range inventories {
		for _, port := range v.Ports {
			if port.Switch == "" {
				continue
			}
			key := portKey{v.NodeID, port.Name}
			if before, found := last[key]; found && !q.onSameSwitchPort(v.NodeID, &before, &port) {
				all = append(all, recabling{v.Since, v.NodeID, before, port})
			}
			last[key] = port
		}
	}
	slices.SortStableFunc(all, func(a, b recabling) int { return cmp.Compare(a.at, b.at) })
	return all, err
}

func (q *question) onSameSwitchPort(node store.NodeID, a, b *record.Port) bool {
	sameSwitch := a.Switch == b.Switch || cabling.IsGUID(b.ChassisID) && cmp.Or(a.ChassisID, a.Switch) == b.ChassisID
	return sameSwitch && (a.SwitchPort == b.SwitchPort || cabling.SamePort(q.cableOf(node, a), q.cableOf(node, b)))
}

func (q *question) describeRecabling(r recabling) fabricapi.Recabling {
	return fabricapi.Recabling{
		Time: r.at.Time(), Cluster: q.nodes[r.node].Cluster, Node: q.nodes[r.node].Name, NIC: r.after.Name, FromPlan: r.before.OnlyPlanned(),
		From: fabricapi.SwitchPortName(r.before.Switch, r.before.SwitchPort), To: fabricapi.SwitchPortName(r.after.Switch, r.after.SwitchPort),
	}
}

// recablingsUnder gives those of the ports that the holdings of a run were on at the time.
func (q *question) recablingsUnder(r *store.Run, outlines []store.Outline) (under []recabling, err error) {
	all, err := q.recablings(nodesOf(outlines), r.Span)
	if err != nil || all == nil {
		return nil, err
	}
	byNode := map[store.NodeID][]recabling{}
	for _, move := range all {
		byNode[move.node] = append(byNode[move.node], move)
	}
	isDuring := func(o store.Outline, move recabling) bool { return o.Since < move.at && move.at < o.Until }
	untouched := func(o store.Outline) bool {
		return !slices.ContainsFunc(byNode[o.Node], func(move recabling) bool { return isDuring(o, move) })
	}
	err = q.eachHolding(outlines, span.Always(), untouched, func(h *store.Holding, places []placed) error {
		byNode[h.Node] = slices.DeleteFunc(byNode[h.Node], func(move recabling) bool {
			isOn := isDuring(h.Outline, move) && slices.ContainsFunc(places, func(p placed) bool { return p.port.Name == move.after.Name && p.Overlaps(move.at.Span()) })
			if isOn {
				under = append(under, move)
			}
			return isOn
		})
		return nil
	})
	return under, err
}
