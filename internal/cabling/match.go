package cabling

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/pasted"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// hostNames has names in lower case under each of their forms: whole, and without more and more of the domain.
type hostNames map[string][]string

func (h hostNames) add(name string) {
	for _, form := range formsOf(name) {
		h[form] = append(h[form], name)
	}
}

func formsOf(name string) []string {
	forms := []string{name}
	for end := strings.LastIndex(name, "."); end > 0; end = strings.LastIndex(name[:end], ".") {
		forms = append(forms, name[:end])
	}
	return forms
}

// find gives the names that differ from this one by a domain at most.
func (h hostNames) find(name string) []string {
	found := slices.Clone(h[name])
	for _, form := range formsOf(name)[1:] {
		if slices.Contains(h[form], form) {
			found = append(found, form)
		}
	}
	return found
}

// Nodes has the names of the nodes that a plan's rows can be for.
type Nodes struct {
	// spellings has the names under their lower case, which is what forms has.
	spellings map[string][]string
	forms     hostNames
}

// NewNodes gives an empty set.
func NewNodes() *Nodes { return &Nodes{map[string][]string{}, hostNames{}} }

// Add is called once for each node.
func (n *Nodes) Add(node string) {
	name := strings.ToLower(node)
	if n.spellings[name] = append(n.spellings[name], node); len(n.spellings[name]) == 1 {
		n.forms.add(name)
	}
}

// Remove takes any name.
func (n *Nodes) Remove(node string) {
	name := strings.ToLower(node)
	if removeFrom(n.spellings, name, node); n.spellings[name] == nil {
		for _, form := range formsOf(name) {
			removeFrom(n.forms, form, name)
		}
	}
}

func removeFrom(lists map[string][]string, key, item string) {
	if lists[key] = slices.DeleteFunc(lists[key], func(other string) bool { return other == item }); len(lists[key]) == 0 {
		delete(lists, key)
	}
}

// fitting gives the nodes that a row's name in lower case can mean. A row may add or leave out a domain, unless a node has just its name.
func (n *Nodes) fitting(name string) []string {
	if exact := n.spellings[name]; exact != nil {
		return exact
	}
	return n.near(name)
}

// near gives the nodes whose names differ from this one by a domain at most.
func (n *Nodes) near(name string) (nodes []string) {
	for _, found := range n.forms.find(name) {
		nodes = append(nodes, n.spellings[found]...)
	}
	return nodes
}

// RowsOf gives the rows that fit this one of the nodes and no other, in the file's order. The plan may be nil.
func (p *Plan) RowsOf(node string, nodes *Nodes) (rows []Row) {
	if p == nil {
		return nil
	}
	for _, name := range p.nodes.find(strings.ToLower(node)) {
		if slices.Equal(nodes.fitting(name), []string{node}) {
			rows = append(rows, p.byNode[name]...)
		}
	}
	slices.SortFunc(rows, func(a, b Row) int { return a.Line - b.Line })
	return rows
}

// Rivals gives the nodes whose rows may change when this one comes or goes. The plan may be nil.
func (p *Plan) Rivals(node string, nodes *Nodes) (rivals []string) {
	if p == nil {
		return nil
	}
	for _, name := range p.nodes.find(strings.ToLower(node)) {
		rivals = append(rivals, nodes.near(name)...)
	}
	return rivals
}

// Apply gives the nodes' ports the switch ports that the plan has for them, in place of any earlier plan's. It gives the rows that it
// cannot use, in the file's order. withoutInventory names further nodes that a row can mean.
func (p *Plan) Apply(nodes []record.Node, withoutInventory ...string) []Rejection {
	names := NewNodes()
	for _, node := range nodes {
		names.Add(node.Name)
	}
	for _, name := range withoutInventory {
		names.Add(name)
	}
	rejected := slices.Clone(p.rejected)
	for _, node := range nodes {
		matched, more := Match(node.Ports, p.RowsOf(node.Name, names))
		for j, row := range matched {
			node.Ports[j].SetPlan(row.Switch, row.Port)
		}
		rejected = append(rejected, more...)
	}
	for name, rows := range p.byNode {
		fitting := names.fitting(name)
		unknown := len(fitting) == 0 || slices.Contains(withoutInventory, fitting[0])
		for _, row := range rows {
			if len(fitting) > 1 {
				rejected = append(rejected, Rejection{row, false, fmt.Sprintf("its node's name fits %d nodes", len(fitting))})
			} else if unknown {
				rejected = append(rejected, Rejection{row, true, "no node of that name has an inventory"})
			}
		}
	}
	slices.SortFunc(rejected, func(a, b Rejection) int { return a.Line - b.Line })
	return rejected
}

// Match gives the row of each port, which is zero if it has none. Of several rows for one port, the first stands.
func Match(ports []record.Port, rows []Row) (matched []Row, rejected []Rejection) {
	matched = make([]Row, len(ports))
	for _, row := range rows {
		switch found := FindPorts(ports, row.NIC); {
		case len(found) == 0:
			rejected = append(rejected, Rejection{row, true, "the node has no such physical NIC"})
		case len(found) > 1:
			rejected = append(rejected, Rejection{row, false, fmt.Sprintf("its NIC's name fits %s and %s", ports[found[0]].Name, ports[found[1]].Name)})
		case matched[found[0]].NIC != "":
			rejected = append(rejected, Rejection{row, false, "an earlier row is for " + ports[found[0]].Name + " too"})
		default:
			matched[found[0]] = row
		}
	}
	return matched, rejected
}

// FindPorts gives the places of the ports that a name fits best.
func FindPorts(ports []record.Port, name string) []int {
	places, nic := make([]int, len(ports)), NameOfNIC(name)
	for i := range places {
		places[i] = i
	}
	return portname.BestFits(places, func(i int) portname.Fit { return nic.Fit(ports[i].NIC()) })
}

// NICName is what a person calls a NIC of a node: its interface, RDMA device, hardware address or PCI address.
type NICName struct {
	text, pciAddress string
	address          record.Interface
}

// NameOfNIC reads such a name.
func NameOfNIC(text string) NICName {
	return NICName{text, pasted.PCIAddress(text), pasted.HardwareAddress(text)}
}

// Fit prefers an interface's name as it was typed to the other names of a NIC.
func (n NICName) Fit(nic record.Interface) portname.Fit {
	// NCCL and UCX write an RDMA device with the number of its port, which is 1 on all but very old NICs.
	device := strings.TrimSuffix(n.text, ":1")
	switch {
	case nic.Name == n.text:
		return portname.ExactName
	case strings.EqualFold(nic.Name, n.text), nic.RDMADevice != "" && strings.EqualFold(nic.RDMADevice, device),
		n.pciAddress != "" && n.pciAddress == nic.PCIAddress, n.address.SameAddress(nic):
		return portname.ExactAlias
	}
	return portname.NoFit
}

// Miscabled reports whether a port has heard another switch port than its plan names.
func Miscabled(port *record.Port) bool {
	return port.PlannedSwitch != "" && !port.OnlyPlanned() &&
		(!NamesSwitch(port.PlannedSwitch, port.Switch, port.ChassisID) || portname.FitPort(port.PlannedSwitchPort, port.SwitchPort, port.SwitchPortAlias) == portname.NoFit)
}
