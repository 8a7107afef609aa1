package nodestatereceiver

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file has the cache's side of the watch of Nodes.

func (c *cache) nodesListed(nodes []*nodeObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.nodes
	c.nodes, c.nodeWatch = make(map[string]plan, len(nodes)), kube.Synced
	for _, node := range nodes {
		c.putNode(node, before[node.name])
	}
	for node := range before {
		if !c.hasNode(node) {
			c.dirty.Insert(node)
		}
	}
	for node := range c.states {
		// Before the first list, every snapshot said that its Node may exist, so one that does exist is no change.
		if _, had := before[node]; !had && (len(before) > 0 || !c.hasNode(node)) {
			c.dirty.Insert(node)
		}
	}
	c.cableSourceSettled(nodesScope)
	c.notify()
	c.changed(queueKey{marker: record.SubjectNodes})
}

func (c *cache) nodeSeen(node *nodeObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A new Node that is known to have no state object has no inventory, so it needs no snapshot.
	if !c.hasNode(node.name) && (len(c.states[node.name]) > 0 || !c.statesSynced()) {
		c.dirty.Insert(node.name)
	}
	c.putNode(node, c.nodes[node.name])
	c.notify()
}

// nodeDeleted sends a snapshot even without a state object: the processor may remember the node from before a restart.
func (c *cache) nodeDeleted(node *nodeObject) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.nodes, node.name)
	c.dirty.Insert(node.name)
	c.notify()
}

func (c *cache) nodesInterrupted(state kube.SyncState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodeWatch = state; state == kube.Forbidden {
		c.cableSourceSettled(nodesScope)
		c.notify()
	}
}

// The methods below need mu held.

func (c *cache) hasNode(name string) bool {
	_, found := c.nodes[name]
	return found
}

func (c *cache) nodeNames() []string { return slices.Sorted(maps.Keys(c.nodes)) }

func (c *cache) putNode(node *nodeObject, before plan) {
	if c.nodes[node.name] = node.plan; node.equal(before) {
		return
	}
	c.report.badCabling(node)
	c.uncheckedPlans.Insert(node.name)
	if len(c.states[node.name]) > 0 {
		c.dirty.Insert(node.name)
	}
}

// checkPlan reports, once for an annotation, the entries that name none of the node's physical NICs.
func (c *cache) checkPlan(node string) {
	if !c.uncheckedPlans.Has(node) {
		return
	}
	known, planned := c.inventoryOf(node), c.nodes[node].rows
	if known.empty() && len(planned) > 0 {
		return
	}
	c.uncheckedPlans.Delete(node)
	var unknown []string
	_, rejected := cabling.Match(known.heardPorts(), planned)
	for _, row := range rejected {
		unknown = append(unknown, row.NIC)
	}
	c.report.unknownNICs(node, unknown)
}
