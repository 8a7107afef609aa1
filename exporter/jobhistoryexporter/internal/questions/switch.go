package questions

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// cablesTo gives the cables of each switch that fits the name.
func (q *question) cablesTo(name string, s fabricapi.Scope) ([]store.Cable, error) {
	cables, err := q.CablesTo(name)
	return slices.DeleteFunc(cables, func(c store.Cable) bool { return !s.Has(c.Cluster) || !portname.SameHost(c.Switch, name) }), err
}

func (q *question) nodesOf(cables []store.Cable) []store.NodeID {
	nodes := make([]store.Node, len(cables))
	for i, c := range cables {
		nodes[i] = c.Node
	}
	return q.noteNodes(nodes...)
}

func (q *question) switchThings(name string, s fabricapi.Scope, cables []store.Cable) (things []thing) {
	var spellings []string
	for _, c := range cables {
		spellings = append(spellings, c.Switch)
	}
	for _, full := range fullest(name, spellings, portname.SameHost) {
		things = append(things, thing{
			kind: fabricapi.ThingSwitch, name: full + s.Suffix(), nodes: q.nodesOf(cables),
			has: func(p *place) bool { return portname.SameHost(p.port.Switch, full) },
		})
	}
	return things
}

func (q *question) resolvePort(typed, switchName, port string, s fabricapi.Scope) (thing, error) {
	cables, err := q.cablesTo(switchName, s)
	if err != nil {
		return thing{}, err
	}
	things := q.switchThings(switchName, s, cables)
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
		ports = append(ports, c.Port)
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
	t.nodes = q.nodesOf(slices.DeleteFunc(cables, func(c store.Cable) bool { return !portname.SamePort(c.Port, fits[0]) }))
	t.has = func(p *place) bool { return onSwitch(p) && portname.SamePort(p.port.SwitchPort, fits[0]) }
	return t, nil
}
