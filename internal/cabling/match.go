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

// RowsOf gives the rows of a node, in the file's order. A row may add or leave out the node's domain, unless that gives another node's name.
// The plan may be nil.
func (p *Plan) RowsOf(node string, isNode func(name string) bool) (rows []Row) {
	if p == nil {
		return nil
	}
	node = strings.ToLower(node)
	for _, name := range p.nodes.find(node) {
		if name == node || !isNode(name) {
			rows = append(rows, p.byNode[name]...)
		}
	}
	slices.SortFunc(rows, func(a, b Row) int { return a.Line - b.Line })
	return rows
}

// Apply gives the nodes' ports the switch ports that the plan has for them, in place of any earlier plan's. It gives the rows that it
// cannot use, in the file's order.
func (p *Plan) Apply(nodes []record.Node) []Rejection {
	names, fitting := map[string]bool{}, map[int]int{}
	for _, node := range nodes {
		names[strings.ToLower(node.Name)] = true
	}
	rowsOf := make([][]Row, len(nodes))
	for i, node := range nodes {
		rowsOf[i] = p.RowsOf(node.Name, func(name string) bool { return names[name] })
		for _, row := range rowsOf[i] {
			fitting[row.Line]++
		}
	}
	rejected := slices.Clone(p.rejected)
	for i, node := range nodes {
		matched, more := Match(node.Ports, slices.DeleteFunc(rowsOf[i], func(row Row) bool { return fitting[row.Line] > 1 }))
		for j, row := range matched {
			node.Ports[j].SetPlan(row.Switch, row.Port)
		}
		rejected = append(rejected, more...)
	}
	for _, rows := range p.byNode {
		for _, row := range rows {
			if count := fitting[row.Line]; count == 0 {
				rejected = append(rejected, Rejection{row, true, "no node of that name has an inventory"})
			} else if count > 1 {
				rejected = append(rejected, Rejection{row, false, fmt.Sprintf("its node's name fits %d nodes", count)})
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
