package questions

import "github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"

// Health is how far the agents' reports on their ports reach the receiver.
type Health struct {
	// Installed is false if the cluster is known to lack their CRD.
	Installed bool
	Reporting int
	// Silent has the nodes that should report and do not, and Unusable those whose report cannot be used, each with the reason.
	Silent, Unusable []string
}

// CheckHealth says nothing of a cluster in which no agent could report.
func CheckHealth(h Health) (checks []fabricapi.Check) {
	const name = "port_health"
	switch {
	case h.Silent == nil:
	case !h.Installed:
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Warning, Detail: "No port is measured, as the CRD of NodePortHealth is not installed",
			Fix: "Apply deploy/crd/nodeporthealths.yaml. Helm installs a new CRD only at a first install",
		})
	default:
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Warning, Names: h.Silent, Detail: "The ports of these nodes are not measured, as their agents do not report: " + fabricapi.List(h.Silent),
			Fix: "Read the agent's log on one of them. If you have turned port health off in the agent, set `port_health: false` here too",
		})
	}
	if h.Unusable != nil {
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Warning, Names: h.Unusable, Detail: "The reports of these nodes cannot be used: " + fabricapi.List(h.Unusable),
			Fix: "Look at that node's clock, and on Kubernetes at its NodePortHealth object",
		})
	}
	if checks == nil && h.Reporting > 0 {
		return []fabricapi.Check{{Name: name, Status: fabricapi.OK, Detail: "Reported by " + fabricapi.Count(h.Reporting, "node")}}
	}
	return checks
}
