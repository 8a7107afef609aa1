package questions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/similar"
)

// thing is what a name given to Who stands for.
type thing struct {
	kind fabricapi.ThingType
	name string
	// nodes has all on which it has been.
	nodes []store.NodeID
	has   func(*place) bool
	// mac is set for a MAC. nic is set for a NIC, and for a MAC that an inventory lists: it is as nicNode listed it nearest to the time asked for.
	mac     mac.Addr
	nic     record.Interface
	nicNode store.NodeID
}

func (q *question) resolve(typed string) (thing, error) {
	name, s := fabricapi.CutScope(strings.TrimSpace(typed))
	if name == "" {
		return thing{}, fabricapi.Errorf(fabricapi.Invalid, "give a MAC, a node, node/nic, a switch or switch:port")
	}
	if addr, err := mac.ParseTyped(name); err == nil {
		// Twelve hex digits may also be a node's name, and a switch may have no name but its MAC.
		if t, found, err := q.resolveMAC(typed, addr, s); found || err != nil {
			return t, err
		}
		if things, err := q.nodesAndSwitches(name, s); len(things) != 1 || err != nil {
			return thing{}, cmp.Or(err, notFound("MAC", addr.String()+s.Suffix(), nil))
		}
	} else if switchName, port, found := portname.Cut(name); found {
		return q.resolvePort(typed, switchName, port, s)
	} else if nodeName, nicName, found := strings.Cut(name, "/"); found {
		return q.resolveNIC(typed, nodeName, nicName, s)
	}
	things, err := q.nodesAndSwitches(name, s)
	if err != nil {
		return thing{}, err
	}
	return q.single(typed, name, things)
}

// nodesAndSwitches spells a node as "name/" and a switch as "name:" if the name fits both.
func (q *question) nodesAndSwitches(name string, s fabricapi.Scope) ([]thing, error) {
	nodes, err := q.nodeThings(name, s)
	if err != nil {
		return nil, err
	}
	cables, err := q.cablesTo(name, s)
	switches := q.switchThings(name, s, cables)
	if len(nodes) > 0 && len(switches) > 0 {
		for i := range nodes {
			nodes[i].name = nodes[i].part("/")
		}
		for i := range switches {
			switches[i].name = switches[i].part(":")
		}
	}
	return append(nodes, switches...), err
}

// part names a part of the thing, keeping its cluster last.
func (t thing) part(suffix string) string {
	name, s := fabricapi.CutScope(t.name)
	return name + suffix + s.Suffix()
}

// single gives the one node or switch that fits, or else an error with candidates.
func (q *question) single(typed, name string, things []thing) (thing, error) {
	if len(things) == 1 {
		return things[0], nil
	}
	var names []string
	for _, t := range things {
		names = append(names, t.name)
	}
	if len(things) > 1 {
		return thing{}, ambiguous(typed, names)
	}
	names, err := q.NodeAndSwitchNames()
	return thing{}, cmp.Or(err, notFound("node or switch", typed, askable(similar.Names(name, names), func(like string) error {
		things, err := q.nodesAndSwitches(like, fabricapi.Scope{})
		if len(things) > 1 {
			_, err = q.single(like, like, things)
		}
		return err
	})))
}

func (q *question) resolveMAC(typed string, addr mac.Addr, s fabricapi.Scope) (t thing, found bool, err error) {
	byMAC, err := q.NodesWith(addr)
	nodes := slices.DeleteFunc(byMAC[addr], func(n store.Node) bool { return !s.Has(n.Cluster) })
	if err != nil || len(nodes) == 0 {
		return t, false, err
	}
	if slices.ContainsFunc(nodes, func(n store.Node) bool { return n.Cluster != nodes[0].Cluster }) {
		var candidates []string
		for _, n := range nodes {
			candidates = append(candidates, addr.String()+"@"+n.Cluster)
		}
		return t, false, ambiguous(typed, candidates)
	}
	t = thing{kind: fabricapi.ThingMAC, name: addr.String() + s.Suffix(), nodes: q.noteNodes(nodes...), mac: addr}
	t.nic, t.nicNode, _, err = q.nearestNIC(t.nodes, func(nic record.Interface) bool { return nic.MAC == addr })
	t.has = func(p *place) bool {
		return p.held.MAC == addr || p.nic.MAC == addr || p.port.MAC == addr || t.isUnlisted(p)
	}
	return t, true, err
}

// isUnlisted reports whether the place is the thing's NIC at a time when its node did not list that, as for a VF that was in a pod at the install.
func (t thing) isUnlisted(p *place) bool {
	return t.nic.Name != "" && p.node == t.nicNode && p.nic.Name == "" &&
		(p.held.MAC == t.nic.MAC && !t.nic.MAC.IsZero() || p.held.PCIAddress == t.nic.PCIAddress && t.nic.PCIAddress != "")
}

// nearestNIC finds a NIC in the inventories of the window, or else in that of any time which is nearest.
// If there is none, it gives the names of all that it has seen.
func (q *question) nearestNIC(nodes []store.NodeID, wanted func(record.Interface) bool) (found record.Interface, on store.NodeID, names []string, err error) {
	for _, during := range []span.Span{q.window, span.Always()} {
		if err := q.loadInventories(nodes, during); err != nil {
			return found, 0, nil, err
		}
		nearest := span.Forever
		for _, node := range nodes {
			for v := range q.inventoriesOf(node, during) {
				nics := v.Whole().Interfaces
				for _, port := range v.Ports {
					nics = append(nics, port.NIC())
				}
				for _, nic := range nics {
					if distance := max(v.Since-q.at, q.at-v.Until, 0); wanted(nic) && distance < nearest {
						found, on, nearest = nic, node, distance
					} else if !slices.Contains(names, nic.Name) {
						names = append(names, nic.Name)
					}
				}
			}
		}
		if on != 0 {
			return found, on, nil, nil
		}
	}
	return found, 0, names, nil
}

func (q *question) nodeThings(name string, s fabricapi.Scope) (things []thing, err error) {
	nodes, err := q.NodesCalled(name)
	inScope := slices.DeleteFunc(slices.Clone(nodes), func(n store.Node) bool { return !s.Has(n.Cluster) })
	for _, n := range preferExact(inScope, name, func(n store.Node) string { return n.Name }) {
		shared := slices.ContainsFunc(nodes, func(other store.Node) bool { return other.Cluster != n.Cluster })
		things = append(things, thing{
			kind: fabricapi.ThingNode, name: n.Name + fabricapi.Scope{Cluster: n.Cluster, Set: shared}.Suffix(), nodes: q.noteNodes(n),
			has: func(p *place) bool { return p.node == n.ID },
		})
	}
	return things, err
}

func (q *question) resolveNIC(typed, nodeName, nicName string, s fabricapi.Scope) (thing, error) {
	things, err := q.nodeThings(nodeName, s)
	if err != nil {
		return thing{}, err
	}
	if len(things) > 1 && nicName != "" {
		for i := range things {
			things[i].name = things[i].part("/" + nicName)
		}
	}
	t, err := q.single(typed, nodeName, things)
	if err != nil || nicName == "" {
		return t, err
	}
	var names []string
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		if t.nic, t.nicNode, names, err = q.nearestNIC(t.nodes, func(nic record.Interface) bool { return same(nic.Name, nicName) }); err != nil {
			return thing{}, err
		} else if name := t.nic.Name; name != "" {
			t.kind, t.name = fabricapi.ThingNIC, t.part("/"+name)
			t.has = func(p *place) bool {
				return p.node == t.nicNode && (p.nic.Name == name || p.port.Name == name || p.port.Bond == name) || t.isUnlisted(p)
			}
			return t, nil
		}
	}
	return thing{}, notFound("NIC", typed, t.partsLike("/", nicName, names))
}

// partsLike gives the thing's parts that may have been meant, or else its first few.
func (t thing) partsLike(separator, typed string, parts []string) []string {
	slices.Sort(parts)
	parts = slices.Compact(parts)
	if like := similar.Names(typed, parts); len(like) > 0 {
		parts = like
	}
	parts = parts[:min(len(parts), maxCandidates)]
	for i, part := range parts {
		parts[i] = t.part(separator + part)
	}
	return parts
}
