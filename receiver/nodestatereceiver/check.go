package nodestatereceiver

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func (a *answerer) Check(ctx context.Context) []fabricapi.Check {
	inventories, emptyNamespaces := a.check()
	checks := append(a.client.CheckReads(a.OutOfStep(ctx)), inventories...)
	if len(emptyNamespaces) > 0 {
		checks = append(checks, a.client.CheckNamespaces(ctx, emptyNamespaces, "state object"))
	}
	if notReady, err := a.client.NodesNotReady(ctx); err != nil {
		checks = append(checks, fabricapi.Check{Name: "nodes", Status: fabricapi.NotVerified, Detail: "Whether they are Ready cannot be read: " + record.Truncate(err.Error())})
	} else if notReady != nil {
		checks = append(checks, fabricapi.Check{
			Name: "nodes", Status: fabricapi.Warning, Fix: fabricapi.FixNodeNotReady,
			Detail: "These are not Ready, so their NICs and pods may have changed unseen: " + fabricapi.Some(notReady),
		})
	}
	if a.queue != nil {
		checks = append(checks, a.queue.Check()...)
	}
	return checks
}

// check also gives the namespaces that the settings name, and that hold no state object.
func (c *cache) check() (checks []fabricapi.Check, emptyNamespaces []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kind := c.config.Source.kinds()[0].Name
	source := fabricapi.Check{Name: "source", Status: fabricapi.Failed, Fix: c.config.Source.fix()}
	switch {
	case c.outOfStep() != nil:
		return []fabricapi.Check{{Name: "source", Status: fabricapi.NotVerified, Detail: "Its objects are not known, as " + fabricapi.Some(c.outOfStep())}}, nil
	case !c.statesSynced():
		source.Detail = fmt.Sprintf("`source: %s` reads %s, whose CRD is not installed", c.config.Source, kind)
		return []fabricapi.Check{source}, nil
	}

	emptyNamespaces = c.config.Namespaces.Names()
	inventories := map[string]inventory{}
	for node, objects := range c.states {
		for _, object := range objects {
			emptyNamespaces = slices.DeleteFunc(emptyNamespaces, func(namespace string) bool { return namespace == object.namespace })
		}
		if known := c.inventoryOf(node); !known.empty() {
			inventories[node] = known
		}
	}
	if len(inventories) == 0 {
		source.Detail = fmt.Sprintf("`source: %s` reads %s, and there is none that lists a NIC", c.config.Source, kind)
		return []fabricapi.Check{source}, emptyNamespaces
	}
	source = fabricapi.Check{Name: "source", Status: fabricapi.OK, Detail: fmt.Sprintf("%s gives the NICs of %s", kind, fabricapi.Count(len(inventories), "node"))}
	return append([]fabricapi.Check{source, c.checkNodes(inventories)}, c.checkPorts(inventories)...), emptyNamespaces
}

// checkNodes only warns, as a node without fabric NICs needs no inventory.
func (c *cache) checkNodes(inventories map[string]inventory) fabricapi.Check {
	without := slices.DeleteFunc(c.knownNodes(), func(node string) bool { return !inventories[node].empty() })
	switch {
	case len(without) > 0:
		return fabricapi.Check{
			Name: "inventories", Status: fabricapi.Warning, Detail: "These nodes have no inventory: " + fabricapi.Some(without),
			Fix: "If they have fabric NICs, run `fabricctl explain` on one",
		}
	case c.nodeWatch != kube.Synced:
		return fabricapi.Check{Name: "inventories", Status: fabricapi.NotVerified, Detail: "The watch of Nodes " + c.nodeWatch.String()}
	}
	return fabricapi.Check{Name: "inventories", Status: fabricapi.OK, Detail: "Every node has one"}
}

// checkPorts gives a warning for each reason that some ports have.
func (c *cache) checkPorts(inventories map[string]inventory) (checks []fabricapi.Check) {
	problems, names, count := map[string]portProblem{}, map[string][]string{}, 0
	for node, known := range inventories {
		for _, port := range known.physicalPorts(c.nodes[node].cables) {
			if problem, found := port.problem(); found && problem.fix != "" {
				problems[problem.reason], names[problem.reason] = problem, append(names[problem.reason], node+"/"+port.Name)
			} else if port.Role == record.RoleFabric {
				count++
			}
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(problems)) {
		checks = append(checks, fabricapi.Check{
			Name: "switch_ports", Status: fabricapi.Warning, Fix: problems[reason].fix + ". `fabricctl explain NODE` says more",
			Detail: "Each of these " + problems[reason].summary + ": " + fabricapi.Some(names[reason]),
		})
	}
	if checks == nil {
		return []fabricapi.Check{{Name: "switch_ports", Status: fabricapi.OK, Detail: "Known for every fabric port (" + fabricapi.Count(count, "port") + ")"}}
	}
	return checks
}
