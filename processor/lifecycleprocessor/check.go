package lifecycleprocessor

import (
	"context"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	storage := a.storage.Check(ctx)
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Concat([]fabricapi.Check{storage, a.checkJobNICs()}, a.checkLeftOpen(), a.output.Check())
}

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

// checkJobNICs looks for the NICs of open runs in their nodes' inventories, without which no backend can find their switch ports.
func (s *store) checkJobNICs() fabricapi.Check {
	anyNode := false
	for k := range s.entries {
		anyNode = anyNode || !k.isJob()
	}
	var nodesWithout, unlisted []string
	for node := range s.attached.byNode {
		inventory := &record.Node{}
		if e := s.entries[nodeKey(node)]; e != nil {
			inventory.Interfaces, inventory.Ports = e.Node.Interfaces, e.Node.Ports
		}
		switch addr := s.unlistedNIC(node, inventory); {
		case addr.IsZero():
		case len(inventory.Interfaces) == 0:
			nodesWithout = append(nodesWithout, node)
		default:
			unlisted = append(unlisted, addr.String()+" on "+node)
		}
	}

	check := fabricapi.Check{Name: "job_nics", Status: fabricapi.OK, Detail: "Every NIC that a job holds, or its master, is in its node's inventory"}
	switch {
	case !anyNode:
		check.Status, check.Detail = fabricapi.NotVerified, "No node has an inventory"
	case nodesWithout != nil:
		check.Status, check.Detail = fabricapi.Failed, "Jobs hold NICs on nodes that have no inventory: "+fabricapi.Some(nodesWithout)
		check.Fix = "Run `fabricctl explain` on one of the nodes. If that network is not the fabric, put it in k8s_job's `networks::exclude`"
	case unlisted != nil:
		check.Status, check.Detail = fabricapi.Warning, "Jobs hold NICs that are in no inventory, so their switch ports may only be inferred; one for each node: "+fabricapi.Some(unlisted)
		check.Fix = "If they are VFs, set node_state's `interface_type: all`. A macvlan needs a `master` in its NetworkAttachmentDefinition. For a network that is not the fabric, use k8s_job's `networks::exclude`"
	}
	return check
}
