// Package questions puts into words what is wrong with the cables of a cluster's ports, with their plans, and with the reports on their health.
package questions

import (
	"fmt"
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/ibnetdiscover"
)

// Port is a node's physical port.
type Port struct {
	record.Port
	Node string
	// CauseOfSilence is the agent's guess at why the port hears nothing.
	CauseOfSilence string
}

// problem is why a port's switch port is unknown or in doubt.
type problem struct {
	state  fabricapi.State
	reason string
	// summary is the same for every port with that reason, and continues a sentence about the port. There is no fix if nothing is known to be wrong.
	summary, particulars, fix string
}

const plan = "name its switch port in the Node's annotation fabric-jobs/cabling or in `cabling_file`"

// problem has no reason if there is none.
func (p *Port) problem() problem {
	known, taken := p.Switch+":"+p.SwitchPort, p.Link == record.LinkTaken
	switch {
	case cabling.Miscabled(&p.Port):
		return problem{
			fabricapi.Seen, "differs", "hears another switch port than the plan names", known + ", not " + p.PlannedSwitch + ":" + p.PlannedSwitchPort,
			"Mend the cable or the plan. What is heard is believed meanwhile",
		}
	case p.Role == record.RoleManagement && p.PlannedSwitch == "" || p.LLDP == interfacestate.Heard:
		return problem{}
	case taken && p.LLDP == interfacestate.Stale:
		return problem{fabricapi.Seen, "taken", "is not on the host, as when a pod has it whole. Its last switch port stands", known, ""}
	case p.LLDP == interfacestate.Stale:
		return problem{fabricapi.Seen, "stale", "no longer hears its switch", known, "Check the link. The last switch port stands"}
	case !p.GUID.IsZero():
		return p.problemWithMap(known)
	case p.OnlyPlanned() && (taken || p.LLDP == "" && p.Link != record.LinkDown):
		return problem{fabricapi.NotSeen, "only_planned", "has its switch port only from the plan, as it is not listened on for LLDP", known, ""}
	case p.OnlyPlanned():
		return problem{
			fabricapi.NotSeen, "never_heard", "is in the plan, and has never heard its switch", p.withCause(known),
			"Check the cable, and that the switch sends LLDP. The plan is believed meanwhile",
		}
	case taken:
		return problem{
			fabricapi.NotSeen, "taken_unheard", "left the host, as when a pod takes it whole, before any LLDP frame was heard", "",
			"Wait until the pod gives it back, or " + plan,
		}
	case p.LLDP == interfacestate.Silent:
		return problem{fabricapi.NotSeen, "silent", "is silent, with no LLDP frame heard", p.CauseOfSilence, "Turn LLDP on, or " + plan}
	case p.LLDP == interfacestate.Ambiguous:
		return problem{fabricapi.NotSeen, "ambiguous", "hears several switches", "", "Stop the switch from passing on others' LLDP frames, or " + plan}
	}
	return problem{
		fabricapi.NotSeen, "not_listening", "is not listened on for LLDP", "",
		"Run interface-discovery on the node with NET_RAW (chart: `agent.enabled` and `agent.lldp`), or " + plan,
	}
}

// problemWithMap is for a port that has never heard its switch, and can do so only through ibnetdiscover_file.
func (p *Port) problemWithMap(planned string) problem {
	if !p.OnlyPlanned() {
		planned = ""
	}
	switch {
	case p.LLDP == interfacestate.Silent:
		return problem{
			fabricapi.NotSeen, "not_in_map", "is not in `ibnetdiscover_file`", planned,
			"Check the link, and that the file is recent and has the port's subnet",
		}
	case p.LLDP == interfacestate.Ambiguous:
		return problem{
			fabricapi.NotSeen, "twice_in_map", "is on several switch ports in `ibnetdiscover_file`", planned,
			"See that the file has one run for each subnet, and that no two ports have one GUID",
		}
	case planned != "":
		return problem{fabricapi.NotSeen, "only_planned", "has its switch port only from the plan, as `ibnetdiscover_file` is not set", planned, ""}
	}
	return problem{fabricapi.NotSeen, "no_map", "is an InfiniBand port, and so has no LLDP", "", "Set `ibnetdiscover_file` (chart: `ibnetdiscover.existingConfigMap`), or " + plan}
}

func (p *Port) withCause(text string) string {
	if p.CauseOfSilence == "" {
		return text
	}
	return text + "; " + p.CauseOfSilence
}

// ExplainPort gives a step if the port's switch port is unknown or in doubt.
func ExplainPort(port Port) []fabricapi.Step {
	p := port.problem()
	if p.reason == "" {
		return nil
	}
	step := fabricapi.Step{State: p.state, Reason: p.reason, Detail: port.Name + " " + p.summary, Fix: p.fix}
	if p.particulars != "" {
		step.Detail += ": " + p.particulars
	}
	return []fabricapi.Step{step}
}

// CheckPorts gives a warning for each reason that some ports have, and one if switches share a name.
func CheckPorts(ports []Port) (checks []fabricapi.Check) {
	const name = "switch_ports"
	problems, names, count := map[string]problem{}, map[string][]string{}, 0
	for i := range ports {
		if p := ports[i].problem(); p.fix != "" {
			problems[p.reason], names[p.reason] = p, append(names[p.reason], ports[i].Node+"/"+ports[i].Name)
		} else if ports[i].Role == record.RoleFabric {
			count++
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(problems)) {
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Warning, Fix: problems[reason].fix + ". `fabricctl explain NODE` and `fabricctl ports` say more",
			Detail: "Each of these " + problems[reason].summary + ": " + fabricapi.List(names[reason]), Names: names[reason],
		})
	}
	if namesakes := namesakesAmong(ports); namesakes != nil {
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Warning, Fix: "Give each switch a name of its own. Until then, ask for each with the tag after its name",
			Detail: "These switches have a name that fits another switch too: " + fabricapi.List(namesakes), Names: namesakes,
		})
	}
	if checks == nil {
		return []fabricapi.Check{{Name: name, Status: fabricapi.OK, Detail: "Known for every fabric port (" + fabricapi.Count(count, "port") + ")"}}
	}
	return checks
}

func namesakesAmong(ports []Port) (names []string) {
	byHost := map[string][]cabling.Cable{}
	for i := range ports {
		if port := &ports[i]; port.Switch != "" {
			host := portname.Host(port.Switch)
			byHost[host] = append(byHost[host], cabling.CableOf("", port.Node, &port.Port))
		}
	}
	for _, cables := range byHost {
		for _, s := range cabling.Switches(cables) {
			if s.Name != s.Ends[0].Switch {
				names = append(names, s.Name)
			}
		}
	}
	return names
}

// CheckPlans says nothing of a receiver that has no file, and no annotation with a fault.
func CheckPlans(rejected []fabricapi.PlanError, file string, fileErr error) (checks []fabricapi.Check) {
	const name = "cabling_plan"
	if fileErr != nil {
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Failed, Detail: fmt.Sprintf("Cannot read `cabling_file` %s: %v", file, fileErr),
			Fix: "Mend the file. The last plan that could be read since the start stands meanwhile",
		})
	}
	var rows []string
	for _, e := range rejected {
		rows = append(rows, e.String())
	}
	if rows != nil {
		checks = append(checks, fabricapi.Check{
			Name: name, Status: fabricapi.Warning, Detail: "These rows of the plan cannot be used: " + fabricapi.List(rows), Names: rows,
			Fix: "Correct them. `fabricctl ports --problems` lists them in a table",
		})
	}
	if checks == nil && file != "" {
		return []fabricapi.Check{{Name: name, Status: fabricapi.OK, Detail: "Every row of " + file + " names a physical NIC"}}
	}
	return checks
}

// CheckFabricMap says nothing of a receiver that has no ibnetdiscover_file.
func CheckFabricMap(file string, m *ibnetdiscover.Map, fileErr error) []fabricapi.Check {
	check := fabricapi.Check{Name: "ibnetdiscover_file", Status: fabricapi.OK, Detail: fmt.Sprintf("%s has %s", file, fabricapi.Count(len(m.Ports), "adapter port"))}
	switch {
	case file == "":
		return nil
	case fileErr != nil:
		check.Status, check.Detail = fabricapi.Failed, fmt.Sprintf("Cannot read %s: %v", file, fileErr)
		check.Fix = "Write the file again. What was last read of it stands meanwhile"
	case m.BadCount > 0:
		check.Status, check.Detail = fabricapi.Warning, fmt.Sprintf("Left out of %s: %s, of which the first is line %d", file, fabricapi.Count(m.BadCount, "line"), m.BadLines[0])
		check.Fix = "Save only the standard output of `ibnetdiscover -p`. The collector's log names more of those lines"
	}
	return []fabricapi.Check{check}
}
