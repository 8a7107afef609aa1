package lifecycleprocessor

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// unlistedNIC gives one that an open run holds on the node, and of which the inventory has neither the MAC nor the master. It is zero if there is none.
func (s *store) unlistedNIC(node string, inventory *record.Node) mac.Addr {
	listed := make(map[mac.Addr]bool, len(inventory.Interfaces))
	for _, nic := range inventory.Interfaces {
		listed[nic.MAC] = true
	}
	for _, attached := range s.attached.byNode[node] {
		for _, addr := range attached.macs {
			master := attached.masters[addr]
			if listed[addr] || master != "" && !inventory.PortsOfHeld(record.HeldNIC{Interface: record.Interface{Parent: master}}).Inferred {
				continue
			}
			if slices.ContainsFunc(s.holders.byNode[node], func(k key) bool { return s.entries[k].Job.Holds(addr) }) {
				return addr
			}
		}
	}
	return mac.Addr{}
}

// unlistedNICs has the NICs of open runs that are not in their nodes' inventories, so that no backend can find their switch ports.
type unlistedNICs struct {
	anyNode bool
	// nodesWithout have no inventory at all. examples has one NIC for each of the other nodes.
	nodesWithout []string
	examples     map[string]mac.Addr
	// hostsWithout have no inventory either, and jobs that use the node's own NICs.
	hostsWithout []string
}

func (s *store) findUnlistedNICs() unlistedNICs {
	found := unlistedNICs{examples: map[string]mac.Addr{}}
	for k := range s.entries {
		found.anyNode = found.anyNode || !k.isJob()
	}
	for node, jobs := range s.holders.byNode {
		usesOwnNICs := slices.ContainsFunc(jobs, func(k key) bool { return s.entries[k].Job.Run != nil && s.entries[k].Job.Run.HostNetwork })
		if e := s.entries[nodeKey(node)]; usesOwnNICs && (e == nil || len(e.Node.Interfaces) == 0) {
			found.hostsWithout = append(found.hostsWithout, node)
		}
	}
	for node := range s.attached.byNode {
		inventory := &record.Node{}
		if e := s.entries[nodeKey(node)]; e != nil {
			inventory.Interfaces, inventory.Ports = e.Node.Interfaces, e.Node.Ports
		}
		switch addr := s.unlistedNIC(node, inventory); {
		case addr.IsZero():
		case len(inventory.Interfaces) == 0:
			found.nodesWithout = append(found.nodesWithout, node)
		default:
			found.examples[node] = addr
		}
	}
	return found
}
