package nodestatereceiver

import (
	"fmt"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// portProblem is why a port's switch port is unknown or in doubt.
type portProblem struct {
	state  fabricapi.State
	reason string
	// summary is the same for every port with that reason, and detail is not. Both continue a sentence about the port.
	// There is no fix if nothing is wrong.
	summary, detail, fix string
}

func (p physicalPort) problem() (portProblem, bool) {
	const annotate = "write the Node's " + cablingAnnotation + " annotation"
	problem := portProblem{state: fabricapi.NotSeen, reason: string(p.link.state)}
	var particulars string
	switch {
	case p.differs():
		problem.state, problem.reason, problem.summary = fabricapi.Seen, "differs", "hears another switch port than the annotation names"
		problem.fix, particulars = "Mend the cable or the annotation. LLDP is believed meanwhile", fmt.Sprintf("%s:%s, not %s:%s", p.link.switchName, p.link.port, p.planned.switchName, p.planned.port)
	case p.Role == record.RoleManagement || p.link.state == interfacestate.Heard:
		return portProblem{}, false
	case p.link.taken && p.link.state == interfacestate.Stale:
		problem.state, problem.reason, problem.summary = fabricapi.Seen, "taken", "is not on the host, as when a pod has it whole. Its last switch port stands"
		particulars = p.link.switchName + ":" + p.link.port
	case p.link.taken:
		problem.reason, problem.summary, problem.fix = "taken_unheard", "left the host, as when a pod takes it whole, before any LLDP frame was heard", "Wait until the pod gives it back, or "+annotate
	case p.link.state == interfacestate.Stale:
		problem.state, problem.summary, problem.fix = fabricapi.Seen, "no longer hears its switch", "Check the link. The last switch port stands"
		particulars = p.link.switchName + ":" + p.link.port
	case p.link.state == interfacestate.Silent:
		problem.summary, problem.fix, particulars = "is silent, with no LLDP frame heard", "Turn LLDP on, or "+annotate, p.link.cause
	case p.link.state == interfacestate.Ambiguous:
		problem.summary, problem.fix = "hears several switches", "Stop the switch from passing on others' LLDP frames, or "+annotate
	default:
		problem.reason, problem.summary, problem.fix = "not_listening", "is not listened on for LLDP", "Run interface-discovery on the node with NET_RAW (chart: `agent.enabled` and `agent.lldp`), or "+annotate
	}
	if problem.detail = problem.summary; particulars != "" {
		problem.detail += ": " + particulars
	}
	// The annotation stands in for a switch that is not heard.
	return problem, problem.state == fabricapi.Seen || p.planned.nic == ""
}
