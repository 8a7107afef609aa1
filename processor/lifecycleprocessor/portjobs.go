package lifecycleprocessor

import (
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// describePorts gives, by name, a fault with the present switch port and jobs of each of a node's ports. It needs mu held.
func (s *store) describePorts(health *record.Health) map[string]record.Fault {
	inventory := &record.Node{}
	if e := s.entries[nodeKey(health.Node)]; e != nil {
		inventory.Interfaces, inventory.Ports = e.Node.Interfaces, e.Node.Ports
	}
	faults := map[string]record.Fault{}
	for _, port := range inventory.Ports {
		faults[port.Name] = record.Fault{Switch: port.Switch, SwitchPort: port.SwitchPort}
	}
	for _, k := range s.holders.byNode[health.Node] {
		job := s.entries[k].Job
		if job.Stage() == jobrules.StageFinished {
			continue
		}
		for name, certain := range portsOf(s.nicsOn(health.Node, job), inventory, health.Report) {
			fault := faults[name]
			fault.Jobs = append(fault.Jobs, record.FaultJob{Workload: job.Workload, ID: job.ComingID(), Inferred: !certain})
			slices.SortFunc(fault.Jobs, func(a, b record.FaultJob) int { return strings.Compare(a.ID, b.ID) })
			faults[name] = fault
		}
	}
	return faults
}

// portsOf gives the names of the ports that the NICs are on, and for each whether that is certain.
func portsOf(nics []record.HeldNIC, inventory *record.Node, report *porthealth.Report) map[string]bool {
	certain := map[string]bool{}
	for _, nic := range nics {
		tie := inventory.PortsOfHeld(nic)
		for _, port := range tie.Ports {
			certain[port.Name] = certain[port.Name] || !tie.Inferred
		}
		for _, port := range report.Ports {
			if port.RDMAOnly && tie.Inferred {
				certain[port.Name] = false
			}
		}
	}
	return certain
}

// nicsOn gives the NICs that a job holds on a node, and one without an address for any other use of the fabric.
func (s *store) nicsOn(node string, job *jobrules.State) (nics []record.HeldNIC) {
	for _, attached := range s.attached.byNode[node] {
		for i, addr := range attached.macs {
			if job.Holds(addr) {
				nics = append(nics, attached.nic(i))
			}
		}
	}
	if job.UsesUnnamedNICs() {
		nics = append(nics, record.HeldNIC{})
	}
	return nics
}
