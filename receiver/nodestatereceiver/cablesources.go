package nodestatereceiver

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file has what the cache knows of switch ports beyond a node's own state object: the Node's annotation and, beside the
// SR-IOV operator's objects, the agent's.

// cableSourceTimeout is how long the first snapshots wait for those, which saves a second record of each node.
const cableSourceTimeout = 10 * time.Second

// nodesScope stands for the watch of Nodes.
var nodesScope = scope{kind: record.Kind{Name: "Node"}}

// awaitCableSources is called before the first watch starts.
func (c *cache) awaitCableSources() (stop func() bool) {
	c.unsettled.Insert(nodesScope)
	c.awaiting = true
	return time.AfterFunc(cableSourceTimeout, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.awaiting = false
		c.notify()
	}).Stop
}

// The methods below need mu held.

// cableSourceSettled is called when a watch has listed, is forbidden or has been stopped.
// Until all have, a missing switch port may only be one that is not known yet.
func (c *cache) cableSourceSettled(source scope) {
	if !c.unsettled.Has(source) {
		return
	}
	if c.unsettled.Delete(source); len(c.unsettled) == 0 {
		for node := range c.states {
			c.dirty.Insert(node)
		}
	}
}

// isAgentBesideOperator reports whether objects of the kind only add to a node's inventory, and say nothing of whether it has one.
func (c *cache) isAgentBesideOperator(kind record.Kind) bool {
	return !slices.Contains(c.config.Source.kinds(), kind)
}

func (c *cache) objectsOf(kind record.Kind) map[string][]*stateObject {
	if c.isAgentBesideOperator(kind) {
		return c.agents
	}
	return c.states
}

// inventoryOf is empty if the node's NICs are not known.
func (c *cache) inventoryOf(node string) inventory {
	if len(c.states[node]) == 0 {
		return inventory{}
	}
	known := slices.MaxFunc(c.states[node], compareObjects).inventory
	if len(c.agents[node]) > 0 && !known.empty() {
		known = known.withAgent(slices.MaxFunc(c.agents[node], compareObjects).inventory)
	}
	if c.config.IBNetDiscoverFile != "" {
		known = known.withFabricMap(&c.fabric)
	}
	return known
}
