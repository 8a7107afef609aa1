package main

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	railsPerNode, vfsPerRail, nodesPerLeaf = 8, 8, 32
	nicsPerJob                             = podsPerJob * railsPerNode
)

func pastNodeName(node int) string { return fmt.Sprintf("gpu-node-%05d", node) }

func pastLeaf(node, rail int) string { return fmt.Sprintf("leaf-%d-%d", node/nodesPerLeaf, rail) }

func pastPort(node int) string { return fmt.Sprintf("Ethernet%d/1", node%nodesPerLeaf+1) }

// pastMAC gives the PF's for vfsPerRail.
func pastMAC(node, rail, vf int) mac.Addr {
	return mac.Addr{2, byte(node >> 16), byte(node >> 8), byte(node), byte(rail), byte(vf)}
}

func pastVF(node, rail, vf int) record.Interface {
	return record.Interface{
		Name: fmt.Sprintf("rail%dv%d", rail, vf), Parent: fmt.Sprint("rail", rail), MAC: pastMAC(node, rail, vf),
		PCIAddress: fmt.Sprintf("0000:%02x:01.%d", 0x1a+0x11*rail, vf), RDMADevice: fmt.Sprint("mlx5_", railsPerNode+rail*vfsPerRail+vf),
	}
}

func nodeRecord(n int, at time.Time) record.Event {
	node := &record.Node{Name: pastNodeName(n)}
	for rail := range railsPerNode {
		port := record.Port{
			Name: fmt.Sprint("rail", rail), MAC: pastMAC(n, rail, vfsPerRail),
			PCIAddress: fmt.Sprintf("0000:%02x:00.0", 0x1a+0x11*rail), RDMADevice: fmt.Sprint("mlx5_", rail),
			Role: record.RoleFabric, LinkLayer: record.Ethernet,
			Switch: pastLeaf(n, rail) + ".dc.example", SwitchPort: pastPort(n), ChassisID: pastMAC(n/nodesPerLeaf, rail, 0xff).String(),
		}
		node.Ports, node.Interfaces = append(node.Ports, port), append(node.Interfaces, port.NIC())
		for vf := range vfsPerRail {
			node.Interfaces = append(node.Interfaces, pastVF(n, rail, vf))
		}
	}
	return record.Event{Name: record.NodeUpdated, Time: at, Node: node}
}

// pastPod has one VF of each rail of its node. Its end is zero while it runs.
type pastPod struct {
	job, index, node int
	start, end       time.Time
}

func (p pastPod) vf() int { return p.job % vfsPerRail }

func (p pastPod) uid() string { return string(uidOf(jobName(p.job), fmt.Sprint(p.index))) }

func (p pastPod) name() string { return fmt.Sprintf("%s-%d-%.5s", jobName(p.job), p.index, p.uid()) }

func (p pastPod) nic(rail int) record.HeldNIC {
	// Each rail has a pool of its own, so a pod's addresses differ in more than the rail and compress less.
	host := (p.job*podsPerJob + p.index) * (2*rail + 1)
	nic := pastVF(p.node, rail, p.vf())
	nic.Name, nic.Parent, nic.IPs = fmt.Sprint("net", rail+1), "", []netip.Addr{netip.AddrFrom4([4]byte{10, byte(100 + rail), byte(host >> 8), byte(host)})}
	return record.HeldNIC{Interface: nic, Network: fmt.Sprint(jobsNamespace, "/rail", rail)}
}

func pastJob(i int) *record.Job {
	uid := string(uidOf("history", jobName(i)))
	return &record.Job{ID: uid, Workload: record.Workload{
		UID: uid, Name: jobName(i), Namespace: jobsNamespace, Kind: record.Kind{Group: "batch", Name: "Job"}, Queue: "research",
	}}
}

// holdingsRecord takes pods of one job.
func holdingsRecord(at time.Time, pods ...pastPod) record.Event {
	event := record.Event{Name: record.JobHoldings, Time: at, Job: pastJob(pods[0].job)}
	for _, pod := range pods {
		var nics [railsPerNode]record.HeldNIC
		for rail := range nics {
			nics[rail] = pod.nic(rail)
		}
		event.Holdings = append(event.Holdings, record.Holding{
			ID: pod.uid(), Pod: pod.name(), PodUID: pod.uid(), Node: pastNodeName(pod.node), Start: pod.start, End: pod.end, NICs: record.PackNICs(nics[:]...),
		})
	}
	return event
}

// jobRecord gives the start of the pods' job, or its finish if end is set.
func jobRecord(start, end time.Time, pods []pastPod) record.Event {
	job := pastJob(pods[0].job)
	var macs []mac.Addr
	for _, pod := range pods {
		job.Nodes = append(job.Nodes, pastNodeName(pod.node))
		for rail := range railsPerNode {
			macs = append(macs, pastMAC(pod.node, rail, pod.vf()))
		}
	}
	job.State, job.Start, job.End, job.MACs = record.Running, start, end, mac.NewSet(macs...)
	if end.IsZero() {
		return record.Event{Name: record.JobStarted, Time: start, Job: job}
	}
	job.State = record.Completed
	return record.Event{Name: record.JobFinished, Time: end, Job: job}
}
