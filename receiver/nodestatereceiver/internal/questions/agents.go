package questions

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/roster"
)

// FixAgent says how to find out why the agent of a node without Kubernetes is not heard.
const FixAgent = "Run `journalctl -u interface-discovery` on the node. The agent logs why it cannot send, such as a wrong endpoint, token or certificate. Its log also has the name under which it reports, which `--node-name` sets"

// CheckAgents says nothing until an agent has reported, as the check of the source fails then.
func CheckAgents(status roster.Status) []fabricapi.Check {
	check := fabricapi.Check{Name: "agents", Status: fabricapi.OK, Detail: "Heard from " + fabricapi.Count(status.Nodes, "node")}
	switch {
	case status.Nodes == 0:
		return nil
	case len(status.Silent) == status.Nodes:
		check.Status, check.Names, check.Detail = fabricapi.Failed, status.Silent, "No agent reports: "+fabricapi.List(status.Silent)
		check.Fix = FixAgent
	case status.Silent != nil:
		check.Status, check.Names = fabricapi.Warning, status.Silent
		check.Detail = "These nodes are silent, so their NICs may have changed unseen: " + fabricapi.List(status.Silent)
		check.Fix = FixAgent + ". A node that stays silent is removed after `otlp::remove_after`"
	case !status.InStep:
		check.Status, check.Detail = fabricapi.NotVerified, "Not every agent has reported yet; ask again in a minute"
	}
	return []fabricapi.Check{check}
}

// ExplainAgent says nothing of a node that is heard.
func ExplainAgent(status roster.Status, node string) []fabricapi.Step {
	if !slices.Contains(status.Silent, node) {
		return nil
	}
	return []fabricapi.Step{{State: fabricapi.HeldBack, Reason: "agent_silent", Detail: "Its agent is silent, so its NICs may have changed unseen", Fix: FixAgent}}
}
