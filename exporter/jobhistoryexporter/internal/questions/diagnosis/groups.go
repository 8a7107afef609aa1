package diagnosis

import (
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file finds the ports that failed together.

const (
	// together is how close the starts of episodes with one cause are. A counter may take a minute to reach its threshold.
	together = time.Minute
	// manyPorts failing together on a switch are no coincidence, however many others it has: they may share a line card.
	manyPorts = 4
)

// group is the episodes of one kind that began together on a switch or a node.
type group struct {
	thing    fabricapi.ThingType
	name     string
	findings []finding
}

// groupFaults takes faults by their start. It gives those that are in no group too.
func (j Job) groupFaults(faults []finding) (groups []group, single []finding) {
	onSwitch, onNode := map[string]int{}, map[string]int{}
	for _, port := range j.Ports {
		onSwitch[port.Switch]++
		onNode[port.Node]++
	}
	// A node that fails has one port on each of many switches, and a switch one port on each of many nodes. But both ports of a node
	// may be on one switch, so a switch needs two nodes.
	bySwitch, rest := takeGroups(fabricapi.ThingSwitch, faults, func(port *Port) string { return port.Switch }, func(ports []*Port) bool {
		onOneNode := !slices.ContainsFunc(ports, func(port *Port) bool { return port.Node != ports[0].Node })
		return !onOneNode && (len(ports) >= manyPorts || 2*len(ports) > onSwitch[ports[0].Switch])
	})
	byNode, single := takeGroups(fabricapi.ThingNode, rest, func(port *Port) string { return port.Node }, func(ports []*Port) bool {
		return len(ports) > 1 && 2*len(ports) > onNode[ports[0].Node]
	})
	return append(bySwitch, byNode...), single
}

// takeGroups takes findings by their start, and gives the rest so too. nameOf gives "" for a port that is on no such thing.
func takeGroups(thing fabricapi.ThingType, findings []finding, nameOf func(*Port) string, suffice func([]*Port) bool) (groups []group, rest []finding) {
	byName := map[string][]finding{}
	for _, f := range findings {
		byName[nameOf(f.port)] = append(byName[nameOf(f.port)], f)
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		byKind := map[porthealth.Kind][]finding{}
		for _, f := range byName[name] {
			byKind[f.Kind] = append(byKind[f.Kind], f)
		}
		for _, kind := range slices.Sorted(maps.Keys(byKind)) {
			for left := byKind[kind]; len(left) > 0; {
				count := 1
				for count < len(left) && left[count].From.Sub(left[0].From) <= together {
					count++
				}
				if name != "" && suffice(portsOf(left[:count])) {
					groups, left = append(groups, group{thing, name, left[:count]}), left[count:]
				} else {
					rest, left = append(rest, left[0]), left[1:]
				}
			}
		}
	}
	slices.SortFunc(rest, byStart)
	return groups, rest
}
