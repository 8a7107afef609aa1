package questions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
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
	since := query.Since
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
		asked, err := q.selectPorts(inScope)
		if err != nil {
			return nil, err
		}
		health, err := q.healthOfList(inScope, asked, since)
		if err != nil {
			return nil, err
		}
		answer := &fabricapi.PortList{Moment: q.moment(), PlanErrors: slices.DeleteFunc(planErrors, func(e fabricapi.PlanError) bool { return !asked.hasRow(e) })}
		return answer, q.listPorts(answer, inScope, asked, q.problemsAmong(inventories), health)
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
	if err == nil && plan.Empty() {
		err = errors.New("it has no rows")
	}
	if err != nil {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "cannot read the plan %s: %v", q.Plan.Name, err)
	}
	return answers.PlanErrors(q.Plan.Name, plan.Apply(nodes)), nil
}

// problemsAmong gives those that show only beside other ports.
func (q *question) problemsAmong(inventories []store.Inventory) map[portKey][]fabricapi.Problem {
	byHost := map[string][]cabling.Cable{}
	for _, v := range inventories {
		for i := range v.Ports {
			if port := &v.Ports[i]; port.Switch != "" {
				host := portname.Host(port.Switch)
				byHost[host] = append(byHost[host], q.cableOf(v.NodeID, port))
			}
		}
	}
	problems, namesakes := map[portKey][]fabricapi.Problem{}, map[string][]cabling.Switch{}
	for host, cables := range byHost {
		// A plan that came with the query has its own spellings of the switches.
		switches := cabling.Switches(cables)
		if len(switches) > 1 {
			namesakes[host] = switches
		}
		for _, sw := range switches {
			for _, port := range cabling.SwitchPorts(sw.Cables) {
				for i := 0; i < len(port) && len(port) > 1; i++ {
					problems[portKey{store.NewNode(port[i].Cluster, port[i].Node).ID, port[i].NIC}] = []fabricapi.Problem{fabricapi.Doubled}
				}
			}
		}
	}
	for i := 0; i < len(inventories) && len(namesakes) > 0; i++ {
		v := &inventories[i]
		for _, port := range v.Ports {
			heard := slices.DeleteFunc(cabling.FindSwitches(namesakes[portname.Host(port.PlannedSwitch)], port.PlannedSwitch), func(sw cabling.Switch) bool {
				return !slices.ContainsFunc(sw.Cables, func(c cabling.Cable) bool { return !c.Planned && c.Cluster == q.nodes[v.NodeID].Cluster })
			})
			if key := (portKey{v.NodeID, port.Name}); len(heard) > 1 {
				problems[key] = append(problems[key], fabricapi.AmbiguousSwitch)
			}
		}
	}
	return problems
}

// listHealth is what marks the ports of a list.
type listHealth struct {
	portHealth
	// periods is set for a span of time.
	periods *periodReader
}

func (q *question) healthOfList(inventories []store.Inventory, asked portSelection, since time.Time) (health listHealth, err error) {
	nodes, portsOn := make([]store.NodeID, len(inventories)), make(map[store.NodeID][]record.Port, len(inventories))
	for i, v := range inventories {
		nodes[i], portsOn[v.NodeID] = v.NodeID, v.Ports
	}
	health.portHealth, err = q.healthOf(nodes, since, func(key portKey) *record.Port {
		ports := portsOn[key.node]
		if i := slices.IndexFunc(ports, func(port record.Port) bool { return port.Name == key.name }); i >= 0 && asked.has(key.node, &ports[i]) {
			return &ports[i]
		}
		return nil
	})
	if err == nil && !since.IsZero() {
		health.periods, err = q.readPeriods(nodes, q.troubleWindow(since))
	}
	return health, err
}

// hasGaps reports whether a span of time was asked for, and the port was not measured for all of it.
func (h listHealth) hasGaps(key portKey) bool {
	r := h.periods
	return r != nil && len(r.watch(key, span.Set{r.troubleWindow(h.since)}, false).gaps(r.At.IsZero())) > 0
}

// listPorts fills in the counts, and the page with its holders.
func (q *question) listPorts(answer *fabricapi.PortList, inventories []store.Inventory, asked portSelection, problems map[portKey][]fabricapi.Problem, health listHealth) error {
	// A list of all ports that grew step by step would take five times its size.
	room := 0
	for i := 0; i < len(inventories) && asked.all && !q.Problems; i++ {
		room += len(inventories[i].Ports)
	}
	hasPlan := q.Plan != nil || anyPort(inventories, func(port *record.Port) bool { return port.PlannedSwitch != "" })
	all := make([]fabricapi.HeldPort, 0, room)
	for _, v := range inventories {
		slices.SortFunc(v.Ports, func(a, b record.Port) int { return portname.Compare(a.Name, b.Name) })
		for i := range v.Ports {
			port, key := &v.Ports[i], portKey{v.NodeID, v.Ports[i].Name}
			if !asked.has(v.NodeID, port) {
				continue
			}
			described, onFabric := q.describePort(v.NodeID, port), port.Role != record.RoleManagement
			described.Problems = append(described.Problems, problems[key]...)
			q.markPort(&described, key, health.portHealth, 1, false)
			if hasPlan && onFabric && port.PlannedSwitch == "" && port.Switch != "" {
				answer.Unplanned++
			}
			if onFabric && port.Link != record.LinkDown && described.Faults == 0 && health.hasGaps(key) {
				answer.Unmeasured++
			}
			if answer.Checked++; described.Problems != nil {
				answer.WithProblems++
			} else if store.Uncabled(port) != 0 {
				answer.Uncabled++
			}
			if !q.Problems || described.Problems != nil {
				all = append(all, fabricapi.HeldPort{Port: described})
			}
		}
	}
	if q.Problems && !health.since.IsZero() {
		slices.SortStableFunc(all, func(a, b fabricapi.HeldPort) int { return b.Faults - a.Faults })
	}
	answer.Ports, answer.Omitted = pageOf(all, q.Offsets.Main, min(cmp.Or(q.Limit, fabricapi.MaxPortRows), fabricapi.MaxPortRows))
	return q.addHolders(answer.Ports)
}

func (q *question) addHolders(ports []fabricapi.HeldPort) error {
	nodes, rows := map[store.NodeID]bool{}, make(map[portKey]int, len(ports))
	for i := range ports {
		node := store.NewNode(ports[i].Cluster, ports[i].Node).ID
		nodes[node], rows[portKey{node, ports[i].NIC}] = true, i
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
			port.Holders = append(port.Holders, fabricapi.PortHolder{
				ID: r.RunID, Namespace: r.Namespace, Name: r.Name, Alias: fabricapi.FirstAlias(r.Aliases), Inferred: inferred[use],
			})
		}
	}
	return err
}

// describePort has the problems that the port shows by itself.
func (q *question) describePort(node store.NodeID, port *record.Port) fabricapi.Port {
	described := fabricapi.Port{
		Cluster: q.nodes[node].Cluster, Node: q.nodes[node].Name, NIC: port.Name, MAC: port.MAC.String(), GUID: port.GUID.String(),
		PCIAddress: port.PCIAddress, RDMADevice: port.RDMADevice, LinkLayer: port.LinkLayer,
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

func anyPort(inventories []store.Inventory, holds func(*record.Port) bool) bool {
	for _, v := range inventories {
		for i := range v.Ports {
			if holds(&v.Ports[i]) {
				return true
			}
		}
	}
	return false
}
