package jobhistoryexporter

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// cable is a switch port that a node has had.
type cable struct {
	node
	switchName, port string
}

// cablesTo gives the cables of each switch that fits the name.
func (q *question) cablesTo(name string, s fabricapi.Scope) ([]cable, error) {
	cables, err := selectAll(q.txn, func(c *cable) []any { return append(c.columns(), &c.switchName, &c.port) },
		"SELECT cluster, name, switch, port FROM cables JOIN nodes ON id = node WHERE cables.host = $1", portname.Host(name))
	return slices.DeleteFunc(cables, func(c cable) bool { return !s.Has(c.cluster) || !portname.SameHost(c.switchName, name) }), err
}

func nodesOf(cables []cable) (nodes []node) {
	seen := map[node]bool{}
	for _, c := range cables {
		if !seen[c.node] {
			seen[c.node], nodes = true, append(nodes, c.node)
		}
	}
	return nodes
}

func switchThings(name string, s fabricapi.Scope, cables []cable) (things []thing) {
	var spellings []string
	for _, c := range cables {
		spellings = append(spellings, c.switchName)
	}
	for _, full := range fullest(name, spellings, portname.SameHost) {
		things = append(things, thing{
			kind: fabricapi.ThingSwitch, name: full + s.Suffix(), scope: s, nodes: nodesOf(cables),
			has: func(p place) bool { return portname.SameHost(p.switchName, full) },
		})
	}
	return things
}

func (q *question) resolvePort(typed, switchName, port string, s fabricapi.Scope) (thing, error) {
	cables, err := q.cablesTo(switchName, s)
	if err != nil {
		return thing{}, err
	}
	things := switchThings(switchName, s, cables)
	if len(things) > 1 {
		for i := range things {
			things[i].name = things[i].part(":" + port)
		}
	}
	t, err := q.single(typed, switchName, things)
	if err != nil || port == "" {
		return t, err
	}
	var ports []string
	for _, c := range cables {
		ports = append(ports, c.port)
	}
	fits := fullest(port, ports, portname.SamePort)
	switch {
	case len(fits) == 0:
		return thing{}, notFound("switch port", typed, t.partsLike(":", port, ports))
	case len(fits) > 1:
		if fits = preferExact(fits, port, func(name string) string { return name }); len(fits) > 1 {
			return thing{}, ambiguous(typed, t.partsLike(":", "", fits))
		}
	}
	onSwitch := t.has
	t.kind, t.name = fabricapi.ThingSwitchPort, t.part(":"+fits[0])
	t.nodes = nodesOf(slices.DeleteFunc(cables, func(c cable) bool { return !portname.SamePort(c.port, fits[0]) }))
	t.has = func(p place) bool { return onSwitch(p) && portname.SamePort(p.switchPort, fits[0]) }
	return t, nil
}
