package questions

import (
	"cmp"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// withSwitchNames changes the ports that have been read to have the name that fits only their switch.
// Two ports are then on the same switch if they have the same name for it.
func (q *question) withSwitchNames(all []store.Inventory, err error) ([]store.Inventory, error) {
	var hosts []string
	nodes := make([]store.NodeID, len(all))
	for i, v := range all {
		nodes[i] = v.NodeID
		for j := range v.Ports {
			if host := portname.Host(v.Ports[j].Switch); v.Ports[j].Switch != "" && q.switchNames[host] == nil {
				hosts, q.switchNames[host] = append(hosts, host), map[cabling.End]string{}
			}
		}
	}
	if err == nil {
		err = q.loadNodes(nodes)
	}
	if err == nil {
		hosts, err = q.HostsInDoubt(hosts)
	}
	for i := 0; i < len(hosts) && err == nil; i++ {
		_, err = q.switchesOf(hosts[i])
	}
	for _, v := range all {
		for j := range v.Ports {
			port := &v.Ports[j]
			port.Switch = cmp.Or(q.switchNames[portname.Host(port.Switch)][q.cableOf(v.NodeID, port).End()], port.Switch)
		}
	}
	return all, err
}

func (q *question) cableOf(node store.NodeID, port *record.Port) cabling.Cable {
	return cabling.CableOf(q.nodes[node].Cluster, q.nodes[node].Name, port)
}

// switchesOf gives those with this portname.Host, and notes their names.
func (q *question) switchesOf(host string) ([]cabling.Switch, error) {
	cables, err := q.Cables(host)
	switches := cabling.Switches(cables)
	q.switchNames[host] = map[cabling.End]string{}
	for _, s := range switches {
		for _, end := range s.Ends {
			q.switchNames[host][end] = s.Name
		}
	}
	return switches, err
}

func (q *question) switchThings(name string, s fabricapi.Scope) (things []thing, err error) {
	hosts, chassis := []string{portname.Host(name)}, pasted.HardwareAddress(name).Address()
	if chassis != "" {
		if hosts, err = q.HostsWithChassis(chassis); err != nil {
			return nil, err
		}
		hosts = slices.Compact(slices.Sorted(slices.Values(append(hosts, portname.Host(name), chassis))))
	}
	var inScope []cabling.Switch
	for _, host := range hosts {
		switches, err := q.switchesOf(host)
		if err != nil {
			return nil, err
		}
		for _, sw := range switches {
			if sw.Cables = slices.DeleteFunc(sw.Cables, func(c cabling.Cable) bool { return !s.Has(c.Cluster) }); len(sw.Cables) > 0 {
				inScope = append(inScope, sw)
			}
		}
	}
	found := cabling.FindSwitches(inScope, name)
	if cabling.IsGUID(chassis) {
		found = cabling.WithGUID(inScope, chassis)
	}
	for _, sw := range found {
		t := thing{kind: fabricapi.ThingSwitch, name: sw.Name + s.Suffix(), nodes: nodesOfCables(sw.Cables), cables: sw.Cables}
		t.has = func(p *place) bool { return sw.Has(&p.port) }
		t.isPlannedFor = func(port *record.Port) bool {
			return slices.ContainsFunc(sw.Ends, func(e cabling.End) bool { return cabling.NamesSwitch(port.PlannedSwitch, e.Switch, e.ChassisID) })
		}
		if things = append(things, t); err == nil {
			err = q.loadNodes(t.nodes)
		}
	}
	return things, err
}

func nodesOfCables(cables []cabling.Cable) []store.NodeID {
	ids := make([]store.NodeID, len(cables))
	for i, c := range cables {
		ids[i] = store.NewNode(c.Cluster, c.Node).ID
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// switchPortThings gives the ports of a switch that a name fits best, and the names of all of them.
func switchPortThings(sw thing, name string) (things []thing, all []string) {
	ports := cabling.SwitchPorts(sw.cables)
	for _, port := range ports {
		all = append(all, port.Name())
	}
	for _, port := range portname.BestFits(ports, func(port cabling.SwitchPort) portname.Fit { return port.Fit(name) }) {
		things = append(things, thing{
			kind: fabricapi.ThingSwitchPort, name: sw.part(":" + port.Name()), nodes: nodesOfCables(port),
			has: func(p *place) bool {
				return sw.has(p) && slices.ContainsFunc(port, func(c cabling.Cable) bool { return c.Port == p.port.SwitchPort })
			},
			isPlannedFor: func(other *record.Port) bool {
				return sw.isPlannedFor(other) && port.Fit(other.PlannedSwitchPort) != portname.NoFit
			},
		})
	}
	return things, all
}
