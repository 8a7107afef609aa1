package lifecycleprocessor

import (
	"context"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Concat([]fabricapi.Check{a.storage.Check(ctx), a.checkJobNICs()}, a.checkLeftOpen(), a.output.Check())
}

// checkJobNICs looks for the NICs of open runs in their nodes' inventories, without which no backend can find their switch ports.
func (s *store) checkJobNICs() fabricapi.Check {
	held, anyNode := map[mac.Addr]bool{}, false
	for _, e := range s.entries {
		if anyNode = anyNode || e.Node != nil; e.Job != nil && e.Job.Run != nil {
			for _, addr := range e.Job.Run.Reported.MACs {
				held[addr] = true
			}
		}
	}
	var nodesWithout, unlisted []string
	for node, all := range s.attached.byNode {
		var inventory []record.Interface
		if e := s.entries[nodeKey(node)]; e != nil {
			inventory = e.Node.Interfaces
		}
		var missing []string
		for _, attached := range all {
			for _, addr := range attached.macs {
				if held[addr] && !slices.ContainsFunc(inventory, func(nic record.Interface) bool { return nic.MAC == addr }) {
					missing = append(missing, addr.String()+" on "+node)
				}
			}
		}
		if unlisted = append(unlisted, missing...); missing != nil && len(inventory) == 0 {
			nodesWithout = append(nodesWithout, node)
		}
	}

	check := fabricapi.Check{Name: "job_nics", Status: fabricapi.OK, Detail: "Every NIC that a job holds is in its node's inventory"}
	switch {
	case !anyNode:
		check.Status, check.Detail = fabricapi.NotVerified, "No node has an inventory"
	case nodesWithout != nil:
		check.Status, check.Detail = fabricapi.Failed, "Jobs hold NICs on nodes that have no inventory: "+fabricapi.Some(nodesWithout)
		check.Fix = "Run `fabricctl explain` on one of the nodes"
	case unlisted != nil:
		check.Status, check.Detail = fabricapi.Warning, "Jobs hold NICs that are in no inventory, so their switch ports are only inferred: "+fabricapi.Some(unlisted)
		check.Fix = "If they are VFs, set node_state's `interface_type: all`. A macvlan is never listed; for a network that is not the fabric, use k8s_job's `networks::exclude`"
	}
	return check
}

// checkLeftOpen names the runs that no marker can end.
func (s *store) checkLeftOpen() []fabricapi.Check {
	var jobs []string
	for _, e := range s.entries {
		if e.Job != nil && e.Job.Run != nil && s.attached.complete && !e.Job.HasSnapshot() {
			jobs = append(jobs, fabricapi.FullName(e.Job.Workload.Namespace, e.Job.Workload.Name))
		}
	}
	if jobs == nil {
		return nil
	}
	return []fabricapi.Check{{
		Name: "open_runs", Status: fabricapi.Warning, Detail: "No receiver has spoken of these jobs since the start, so they stay open: " + fabricapi.Some(jobs),
		Fix: "Until they have ended, watch their namespace and kind with a receiver of the name that reported them",
	}}
}
