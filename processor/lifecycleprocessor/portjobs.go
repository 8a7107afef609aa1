package lifecycleprocessor

import (
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file finds the jobs that were on a port during an episode.

// keepEnded is how long an ended holding is remembered. The fault that ended it may be reported a minute later.
const keepEnded = 2 * porthealth.ReportPause

type endedHolding struct {
	run
	node              string
	nics              record.PackedNICs
	start, end, noted time.Time
}

// noteEnded takes a record of holdings.
func (o *healthOutbox) noteEnded(event record.Event, now time.Time) {
	for _, h := range event.Holdings {
		if !h.End.IsZero() && h.NICs != "" {
			o.ended = append(o.ended, endedHolding{run{ID: event.Job.ID, Workload: event.Job.Workload}, h.Node, h.NICs, h.Start, h.End, now})
		}
	}
	for len(o.ended) > 0 && now.Sub(o.ended[0].noted) > keepEnded {
		o.ended[0], o.ended = endedHolding{}, o.ended[1:]
	}
}

// portUse is a job's use of a port. until is zero while that goes on.
type portUse struct {
	record.FaultJob
	since, until time.Time
}

// nodePorts has a node's ports, and the uses of each by its name.
type nodePorts struct {
	ports []record.Port
	uses  map[string][]portUse
}

// portsOn needs mu held.
func (s *store) portsOn(health *record.Health) nodePorts {
	inventory := &record.Node{}
	if e := s.entries[nodeKey(health.Node)]; e != nil {
		inventory.Interfaces, inventory.Ports = e.Node.Interfaces, e.Node.Ports
	}
	uses := map[string][]portUse{}
	add := func(r run, nics []record.HeldNIC, since, until time.Time) {
		for name, certain := range portsOf(nics, inventory, health.Report) {
			uses[name] = append(uses[name], portUse{record.FaultJob{Workload: r.Workload, ID: r.ID, Inferred: !certain}, since, until})
		}
	}
	for _, k := range s.holders.byNode[health.Node] {
		if job := s.entries[k].Job; job.Run != nil {
			add(run{ID: job.ComingID(), Workload: job.Workload}, s.nicsOn(health.Node, k), job.Run.Start, time.Time{})
		}
	}
	for i := range s.health.ended {
		if h := &s.health.ended[i]; h.node == health.Node {
			add(h.run, slices.Collect(h.nics.All()), h.start, h.end)
		}
	}
	return nodePorts{inventory.Ports, uses}
}

// describe gives a fault with the switch port and the jobs of an episode.
func (n nodePorts) describe(e porthealth.Episode) (fault record.Fault) {
	if i := slices.IndexFunc(n.ports, func(port record.Port) bool { return port.Name == e.Port }); i >= 0 {
		fault.Switch, fault.SwitchPort = n.ports[i].Switch, n.ports[i].SwitchPort
	}
	for _, use := range n.uses[e.Port] {
		during := !use.since.After(e.Until) && (use.until.IsZero() || use.until.After(e.Since))
		if during && !slices.ContainsFunc(fault.Jobs, func(job record.FaultJob) bool { return job.ID == use.ID }) {
			fault.Jobs = append(fault.Jobs, use.FaultJob)
		}
	}
	slices.SortFunc(fault.Jobs, func(a, b record.FaultJob) int { return strings.Compare(a.ID, b.ID) })
	return fault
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

// nicsOn gives the NICs that a job's open run holds on a node.
func (s *store) nicsOn(node string, job key) (nics []record.HeldNIC) {
	for _, attached := range s.attached.byNode[node] {
		for i, addr := range attached.macs {
			if s.entries[job].Job.Holds(addr) {
				nics = append(nics, attached.nic(i))
			}
		}
		for pod, held := range attached.withoutMAC {
			if s.podJobs[pod] == job {
				nics = slices.AppendSeq(nics, held.All())
			}
		}
	}
	if nics == nil && s.entries[job].Job.Run.HostNetwork {
		// A job without pods attaches nothing, and uses the node's own NICs.
		return []record.HeldNIC{{Network: record.HostNetwork}}
	}
	return nics
}
