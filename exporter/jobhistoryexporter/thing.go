package jobhistoryexporter

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/similar"
)

// thing is what a name given to Who stands for.
type thing struct {
	kind fabricapi.ThingType
	name string
	// scope is set for all but a switch or its port, which clusters may share.
	scope fabricapi.Scope
	// nodes has all on which it has been. It is nil for a MAC that is in no inventory.
	nodes []node
	mac   mac.Addr
	has   func(place) bool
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
	switches := switchThings(name, s, cables)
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
	names, err := selectAll(q.txn, oneColumn[string], "SELECT name FROM nodes UNION SELECT switch FROM cables")
	return thing{}, cmp.Or(err, notFound("node or switch", typed, askable(similar.Names(name, names), func(like string) error {
		things, err := q.nodesAndSwitches(like, fabricapi.Scope{})
		if len(things) > 1 {
			_, err = q.single(like, like, things)
		}
		return err
	})))
}

func (q *question) resolveMAC(typed string, addr mac.Addr, s fabricapi.Scope) (t thing, found bool, err error) {
	nodes, err := q.nodesWith(macKey(addr))
	if err != nil {
		return t, false, err
	}
	var clusters []string
	for _, n := range nodes {
		clusters = append(clusters, n.cluster)
	}
	// Other times are searched only to tell a MAC that is free from one that is not known.
	for _, window := range []span{q.window, always()} {
		holders, err := selectAll(q.txn, oneColumn[string],
			"SELECT DISTINCT cluster FROM runs WHERE id IN (SELECT run FROM holders WHERE"+inSlots+"AND item = $3) AND until > $1 AND since < $2",
			window.since, window.until, macKey(addr))
		if err != nil {
			return t, false, err
		}
		if clusters = slices.DeleteFunc(append(clusters, holders...), func(c string) bool { return !s.Has(c) }); len(clusters) > 0 {
			break
		}
	}
	slices.Sort(clusters)
	if clusters = slices.Compact(clusters); len(clusters) == 0 {
		return t, false, nil
	}
	if len(clusters) > 1 {
		for i, cluster := range clusters {
			clusters[i] = addr.String() + "@" + cluster
		}
		return t, false, ambiguous(typed, clusters)
	}
	t = thing{
		kind: fabricapi.ThingMAC, name: addr.String() + s.Suffix(), scope: fabricapi.Scope{Cluster: clusters[0], Set: true}, mac: addr,
		has: func(p place) bool { return p.mac == addr || p.nicMAC == addr || p.portMAC == addr },
	}
	for _, n := range nodes {
		if t.scope.Has(n.cluster) {
			t.nodes = append(t.nodes, n)
		}
	}
	return t, true, nil
}

func (q *question) nodeThings(name string, s fabricapi.Scope) (things []thing, err error) {
	nodes, err := q.nodes("WHERE host = $1", portname.Host(name))
	nodes = slices.DeleteFunc(nodes, func(n node) bool { return !portname.SameHost(n.name, name) })
	for _, n := range preferExact(slices.DeleteFunc(slices.Clone(nodes), func(n node) bool { return !s.Has(n.cluster) }), name, func(n node) string { return n.name }) {
		shared := slices.ContainsFunc(nodes, func(other node) bool { return other.cluster != n.cluster })
		things = append(things, thing{
			kind: fabricapi.ThingNode, name: n.name + fabricapi.Scope{Cluster: n.cluster, Set: shared}.Suffix(), scope: fabricapi.Scope{Cluster: n.cluster, Set: true}, nodes: []node{n},
			has: func(p place) bool { return p.node == n.name },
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
	// Other times are searched only to tell a NIC that the node lacked then from one that is not known.
	var names, fits []string
	for _, window := range []span{q.window, always()} {
		inventories, err := q.inventories(t.nodes[:1], window)
		if err != nil {
			return thing{}, err
		}
		for _, v := range inventories[t.nodes[0].key()] {
			for n := range v.nics() {
				if names = append(names, n.name); strings.EqualFold(n.name, nicName) {
					fits = append(fits, n.name)
				}
			}
		}
		if len(fits) > 0 {
			name := preferExact(fits, nicName, func(name string) string { return name })[0]
			t.kind, t.name = fabricapi.ThingNIC, t.part("/"+name)
			t.has = func(p place) bool {
				return p.node == t.nodes[0].name && (p.nic == name || p.parent == name || p.port == name)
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
