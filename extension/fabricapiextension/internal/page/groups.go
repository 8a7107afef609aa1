package page

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// group is the nodes of a job that are on the same set of switches. In a rail-optimized fabric that is
// one scalable unit, and a node that is cabled differently or has lost a NIC stands apart.
type group struct {
	// switches is empty for the nodes that have no known port.
	switches []string
	nodes    []groupNode
}

type groupNode struct {
	name string
	// first is any of its holdings.
	first fabricapi.Holding
	// ports has one holding for each port of a switch, however many VFs are on it.
	ports map[string][]fabricapi.Holding
}

// groupNodes groups the nodes of the wanted holdings, each with all of its ports. Nodes and groups are in the order of wanted.
func groupNodes(all, wanted []fabricapi.Holding) []group {
	byNode := map[string][]fabricapi.Holding{}
	for _, h := range all {
		byNode[h.Node] = append(byNode[h.Node], h)
	}
	delete(byNode, "")

	var groups []group
	index := map[string]int{}
	for _, h := range wanted {
		holdings, found := byNode[h.Node]
		if !found {
			continue
		}
		delete(byNode, h.Node)
		node := groupNode{name: h.Node, first: h, ports: portsBySwitch(holdings)}
		switches := slices.SortedFunc(maps.Keys(node.ports), portname.Compare)
		key := strings.Join(switches, "\x00")
		if _, found := index[key]; !found {
			index[key] = len(groups)
			groups = append(groups, group{switches: switches})
		}
		groups[index[key]].nodes = append(groups[index[key]].nodes, node)
	}
	return groups
}

func portsBySwitch(holdings []fabricapi.Holding) map[string][]fabricapi.Holding {
	doubt := func(h fabricapi.Holding) int {
		if h.Inferred || h.Approximate {
			return 1
		}
		return 0
	}
	// The first of a port's holdings stands for it, so a certain one comes first.
	slices.SortStableFunc(holdings, func(a, b fabricapi.Holding) int {
		return cmp.Or(portname.Compare(a.SwitchPort, b.SwitchPort), cmp.Compare(doubt(a), doubt(b)))
	})
	ports := map[string][]fabricapi.Holding{}
	for _, h := range holdings {
		if known := ports[h.Switch]; h.Switch != "" && (len(known) == 0 || known[len(known)-1].SwitchPort != h.SwitchPort) {
			ports[h.Switch] = append(known, h)
		}
	}
	return ports
}
