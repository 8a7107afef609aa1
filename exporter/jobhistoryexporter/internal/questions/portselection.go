package questions

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// portSelection is the ports that a query asks about.
type portSelection struct {
	all   bool
	ports map[portKey]record.Port
	// nodes has the names of the things that are nodes, and planned says of each switch or switch port whether a port is planned for it.
	nodes   []string
	planned []func(*record.Port) bool
}

// selectPorts takes the inventories with their plan applied.
func (q *question) selectPorts(inventories []store.Inventory) (portSelection, error) {
	s := portSelection{all: len(q.Things) == 0, ports: map[portKey]record.Port{}}
	// In a bring-up, a switch that no port hears yet is known only from the plan.
	known := slices.DeleteFunc(slices.Clone(q.Things), func(typed string) bool {
		if q.Plan == nil {
			return false
		}
		name, _ := cleanName(typed)
		switchName, switchPort, hasPort := portname.Cut(name)
		isPlanned := func(port *record.Port) bool {
			return cabling.NamesSwitch(switchName, port.PlannedSwitch, "") && (!hasPort || portname.FitPort(switchPort, port.PlannedSwitchPort, "") != portname.NoFit)
		}
		if _, err := q.resolve(typed); !fabricapi.HasCode(err, fabricapi.NotFound) || !anyPort(inventories, isPlanned) {
			return false
		}
		s.planned = append(s.planned, isPlanned)
		return true
	})
	things, err := q.weighThings(known, func(*store.Holding, *placed) error { return nil })
	for _, t := range things {
		if err := q.loadInventories(t.nodes, q.window); err != nil {
			return s, err
		}
		if maps.Copy(s.ports, q.portsOf(t.thing, t.evidence)); t.isPlannedFor != nil {
			s.planned = append(s.planned, t.isPlannedFor)
		} else if t.kind == fabricapi.ThingNode {
			s.nodes = append(s.nodes, q.nodes[t.nodes[0]].Name)
			q.doubtWithoutInventory(t.nodes[0], q.window)
		}
	}
	return s, err
}

// has also takes a port that is planned for one of the things and leads elsewhere.
func (s portSelection) has(node store.NodeID, port *record.Port) bool {
	_, found := s.ports[portKey{node, port.Name}]
	return s.all || found || port.PlannedSwitch != "" && slices.ContainsFunc(s.planned, func(isPlanned func(*record.Port) bool) bool { return isPlanned(port) })
}

// hasRow takes a row that could not be read far enough to tell.
func (s portSelection) hasRow(e fabricapi.PlanError) bool {
	return e.Node == "" || s.has(0, &record.Port{PlannedSwitch: e.Switch, PlannedSwitchPort: e.SwitchPort}) ||
		slices.ContainsFunc(s.nodes, func(node string) bool { return portname.SameHost(node, e.Node) })
}
