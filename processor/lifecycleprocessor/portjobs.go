package lifecycleprocessor

import (
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

// describePort gives a fault with the present switch port and jobs of a port. It needs mu held.
func (s *store) describePort(health *record.Health, name string) record.Fault {
	fault, inventory := record.Fault{Node: health.Node}, &record.Node{}
	if e := s.entries[nodeKey(health.Node)]; e != nil {
		inventory.Interfaces, inventory.Ports = e.Node.Interfaces, e.Node.Ports
	}
	isPort := func(port record.Port) bool { return port.Name == name }
	if i := slices.IndexFunc(inventory.Ports, isPort); i >= 0 {
		fault.Switch, fault.SwitchPort = inventory.Ports[i].Switch, inventory.Ports[i].SwitchPort
	}
	rdmaOnly := slices.ContainsFunc(health.Report.Ports, func(port porthealth.Port) bool { return port.Name == name && port.RDMAOnly })
	for _, k := range s.holders.byNode[health.Node] {
		job := s.entries[k].Job
		on, inferred := false, true
		for _, nic := range s.nicsOn(health.Node, job) {
			if tie := inventory.PortsOfHeld(nic); slices.ContainsFunc(tie.Ports, isPort) || tie.Inferred && rdmaOnly {
				on, inferred = true, inferred && tie.Inferred
			}
		}
		if on && job.Stage() != jobrules.StageFinished {
			fault.Jobs = append(fault.Jobs, record.FaultJob{Workload: job.Workload, ID: job.ComingID(), Inferred: inferred})
		}
	}
	slices.SortFunc(fault.Jobs, func(a, b record.FaultJob) int { return strings.Compare(a.ID, b.ID) })
	return fault
}

// nicsOn gives the NICs that a job holds on a node, and one without an address for any other use of the fabric.
func (s *store) nicsOn(node string, job *jobrules.State) (nics []record.HeldNIC) {
	for _, attached := range s.attached.byNode[node] {
		for _, addr := range attached.macs {
			if job.Holds(addr) {
				nics = append(nics, record.HeldNIC{Interface: record.Interface{MAC: addr, Parent: attached.masters[addr]}})
			}
		}
	}
	if job.UsesUnnamedNICs() {
		nics = append(nics, record.HeldNIC{})
	}
	return nics
}
