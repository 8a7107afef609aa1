package questions

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Ports implements fabricapi.History. It reads the ports of every node, as any of them may double one that is asked about.
func (h *History) Ports(ctx context.Context, query fabricapi.Query) (*fabricapi.PortList, error) {
	query.Since = time.Time{}
	return ask(ctx, h, h.wide, query, func(q *question) (*fabricapi.PortList, error) {
		scope, err := q.scope()
		if err != nil {
			return nil, err
		}
		inventories, err := q.withSwitchNames(q.PortsAt(q.at))
		if err = cmp.Or(err, q.restOn(record.SubjectNodes, scope), q.restOn(record.SubjectJobs, scope)); err != nil {
			return nil, err
		}
		slices.SortFunc(inventories, func(a, b store.Inventory) int {
			nodeA, nodeB := q.nodes[a.NodeID], q.nodes[b.NodeID]
			return cmp.Or(strings.Compare(nodeA.Cluster, nodeB.Cluster), portname.Compare(nodeA.Name, nodeB.Name))
		})
		inScope := slices.DeleteFunc(slices.Clone(inventories), func(v store.Inventory) bool { return !scope.Has(q.nodes[v.NodeID].Cluster) })
		if len(inScope) == 0 {
			q.castDoubt("no node had an inventory then", q.window)
		}
		planErrors, err := q.applyPlan(inScope)
		if err != nil {
			return nil, err
		}
		asked, err := q.selectPorts()
		if err != nil {
			return nil, err
		}
		answer := &fabricapi.PortList{Moment: q.moment(), PlanErrors: slices.DeleteFunc(planErrors, func(e fabricapi.PlanError) bool { return !asked.hasRow(e) })}
		return answer, q.listPorts(answer, inScope, asked, q.doubledAmong(inventories))
	})
}

// applyPlan changes the ports to have the query's plan, if it has one. It gives the errors of whichever plan stands.
func (q *question) applyPlan(inventories []store.Inventory) ([]fabricapi.PlanError, error) {
	nodes, byName := make([]record.Node, len(inventories)), map[string][]record.Port{}
	for i, v := range inventories {
		nodes[i] = record.Node{Name: q.nodes[v.NodeID].Name, Ports: v.Ports}
		byName[nodes[i].Name] = v.Ports
	}
	if q.Plan == nil {
		// The receiver does not know a PF that a pod has taken from a node which then stops listing it.
		return slices.DeleteFunc(slices.Clone(q.PlanErrors), func(e fabricapi.PlanError) bool {
			return e.Problem == fabricapi.Unknown && cabling.FindPorts(byName[e.Node], e.NIC) != nil
		}), nil
	}
	plan, err := cabling.ReadPlan(bytes.NewReader(q.Plan.Content))
	if err != nil {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "cannot read the plan %s: %v", q.Plan.Name, err)
	}
	return answers.PlanErrors(q.Plan.Name, plan.Apply(nodes)), nil
}

// portSelection is the ports that a query asks about. With no things, it has all.
type portSelection struct {
	things []weighedThing
	ports  map[portKey]record.Port
	// nodes has the names of the things that are nodes, and switches the things that a plan can name.
	nodes    []string
	switches []thing
}

func (q *question) selectPorts() (s portSelection, err error) {
	if s.things, err = q.weighThings(func(*store.Holding, *placed) error { return nil }); err != nil {
		return s, err
	}
	s.ports = map[portKey]record.Port{}
	for _, t := range s.things {
		if err := q.loadInventories(t.nodes, q.window); err != nil {
			return s, err
		}
		if maps.Copy(s.ports, q.portsOf(t.thing, t.evidence)); t.isPlannedFor != nil {
			s.switches = append(s.switches, t.thing)
		} else if t.kind == fabricapi.ThingNode {
			s.nodes = append(s.nodes, q.nodes[t.nodes[0]].Name)
			q.doubtWithoutInventory(t.nodes[0], q.window)
		}
	}
	return s, nil
}

// has also takes a port that is planned for one of the things and leads elsewhere.
func (s portSelection) has(node store.NodeID, port *record.Port) bool {
	_, found := s.ports[portKey{node, port.Name}]
	return s.things == nil || found || port.PlannedSwitch != "" && slices.ContainsFunc(s.switches, func(t thing) bool { return t.isPlannedFor(port) })
}

// hasRow takes a row that could not be read far enough to tell.
func (s portSelection) hasRow(e fabricapi.PlanError) bool {
	return e.Node == "" || s.has(0, &record.Port{PlannedSwitch: e.Switch, PlannedSwitchPort: e.SwitchPort}) ||
		slices.ContainsFunc(s.nodes, func(node string) bool { return portname.SameHost(node, e.Node) })
}

// doubledAmong gives the ports that have the same switch port as another.
func (q *question) doubledAmong(inventories []store.Inventory) map[portKey]bool {
	byHost := map[string][]cabling.Cable{}
	for _, v := range inventories {
		for i := range v.Ports {
			if port := &v.Ports[i]; port.Switch != "" {
				host := portname.Host(port.Switch)
				byHost[host] = append(byHost[host], q.cableOf(v.NodeID, port))
			}
		}
	}
	doubled := map[portKey]bool{}
	for _, cables := range byHost {
		// A plan that came with the query has its own spellings of the switches.
		for _, sw := range cabling.Switches(cables) {
			for _, port := range cabling.SwitchPorts(sw.Cables) {
				for i := 0; i < len(port) && len(port) > 1; i++ {
					doubled[portKey{store.NewNode(port[i].Cluster, port[i].Node).ID, port[i].NIC}] = true
				}
			}
		}
	}
	return doubled
}

// listPorts fills in the counts, and the page with its holders.
func (q *question) listPorts(answer *fabricapi.PortList, inventories []store.Inventory, asked portSelection, doubled map[portKey]bool) error {
	skip, limit := q.Offsets.Ports, min(cmp.Or(q.Limit, fabricapi.MaxPortRows), fabricapi.MaxPortRows)
	// A list of all ports that grew step by step would take five times its size.
	room := 0
	for i := 0; i < len(inventories) && asked.things == nil && !q.Problems; i++ {
		room = min(room+len(inventories[i].Ports), limit)
	}
	rows := make(map[portKey]int, room)
	answer.Ports = make([]fabricapi.HeldPort, 0, room)
	for _, v := range inventories {
		slices.SortFunc(v.Ports, func(a, b record.Port) int { return portname.Compare(a.Name, b.Name) })
		for i := range v.Ports {
			port, key := &v.Ports[i], portKey{v.NodeID, v.Ports[i].Name}
			if !asked.has(v.NodeID, port) {
				continue
			}
			described := q.describePort(v.NodeID, port)
			if doubled[key] {
				described.Problems = append(described.Problems, fabricapi.Doubled)
			}
			if answer.Checked++; described.Problems != nil {
				answer.WithProblems++
			} else if port.Switch == "" && port.Role != record.RoleManagement && port.Link != record.LinkDown {
				answer.Uncabled++
			}
			switch {
			case q.Problems && described.Problems == nil:
			case skip > 0:
				skip--
			case len(answer.Ports) == limit:
				answer.Omitted++
			default:
				rows[key], answer.Ports = len(answer.Ports), append(answer.Ports, fabricapi.HeldPort{Port: described})
			}
		}
	}
	return q.addHolders(answer.Ports, rows)
}

// addHolders takes the place of each port in the list.
func (q *question) addHolders(ports []fabricapi.HeldPort, rows map[portKey]int) error {
	nodes := map[store.NodeID]bool{}
	for key := range rows {
		nodes[key.node] = true
	}
	inferred, ofRun := map[runPort]bool{}, map[int64][]runPort{}
	if err := q.eachHoldingOn(slices.Collect(maps.Keys(nodes)), func(h *store.Holding, places []placed) error {
		for i := range places {
			noteInferred(inferred, runPort{h.Run, portKey{places[i].node, places[i].port.Name}}, &places[i])
		}
		return nil
	}); err != nil {
		return err
	}
	for use := range inferred {
		if _, listed := rows[use.portKey]; listed {
			ofRun[use.run] = append(ofRun[use.run], use)
		}
	}
	runs, err := q.Runs(slices.Collect(maps.Keys(ofRun)))
	for _, r := range runs {
		for _, use := range ofRun[r.ID] {
			port := &ports[rows[use.portKey]]
			port.Holders = append(port.Holders, fabricapi.PortHolder{ID: r.RunID, Namespace: r.Namespace, Name: r.Name, Inferred: inferred[use]})
		}
	}
	return err
}

// describePort has the problems that the port shows by itself.
func (q *question) describePort(node store.NodeID, port *record.Port) fabricapi.Port {
	described := fabricapi.Port{
		Cluster: q.nodes[node].Cluster, Node: q.nodes[node].Name, NIC: port.Name, MAC: port.MAC.String(), PCIAddress: port.PCIAddress, RDMADevice: port.RDMADevice,
		Management: port.Role == record.RoleManagement, Link: string(port.Link), LLDP: string(port.LLDP),
		Switch: port.Switch, SwitchPort: port.SwitchPort, PlannedSwitch: port.PlannedSwitch, PlannedSwitchPort: port.PlannedSwitchPort,
	}
	if cabling.Miscabled(port) {
		described.Problems = append(described.Problems, fabricapi.Miscabled)
	}
	if port.OnlyPlanned() {
		described.Problems = append(described.Problems, fabricapi.NeverHeard)
	}
	// A port that a pod has taken whole cannot hear, and nothing is wrong with it.
	if port.LLDP == interfacestate.Stale && port.Link != record.LinkTaken {
		described.Problems = append(described.Problems, fabricapi.Stale)
	}
	return described
}

func comparePorts(a, b fabricapi.Port) int {
	return cmp.Or(strings.Compare(a.Cluster, b.Cluster), portname.Compare(a.Node, b.Node), portname.Compare(a.NIC, b.NIC))
}
