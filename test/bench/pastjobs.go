package main

import (
	"fmt"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	railsPerNode, vfsPerRail, nodesPerLeaf = 8, 8, 32
	// pastLength is within the default retention.
	pastLength = 29 * 24 * time.Hour
)

// past is the records of a cluster that was always full. Its jobs ran in rounds of equal length, and the last round still runs.
type past struct {
	nodes, jobs int
	began       time.Time
}

func newPast(nodes, holdings int) past {
	return past{nodes: max(1, nodes/podsPerJob) * podsPerJob, jobs: max(1, holdings/podsPerJob/railsPerNode), began: time.Now().Add(-pastLength)}
}

func (p past) jobsInRound() int { return p.nodes / podsPerJob }

func (p past) roundLength() time.Duration {
	return pastLength / time.Duration((p.jobs-1)/p.jobsInRound()+1)
}

func (p past) startOf(job int) time.Time {
	return p.began.Add(time.Duration(job/p.jobsInRound())*p.roundLength() + time.Duration(job%p.jobsInRound())*time.Millisecond)
}

// nodeOf spreads a job over the leaves, and gives it other nodes in each round.
func (p past) nodeOf(job, pod int) int {
	return (job%p.jobsInRound() + pod*p.jobsInRound() + job/p.jobsInRound()) % p.nodes
}

func pastNodeName(node int) string { return fmt.Sprintf("gpu-node-%05d", node) }

func pastLeaf(node, rail int) string { return fmt.Sprintf("leaf-%d-%d", node/nodesPerLeaf, rail) }

func pastPort(node int) string { return fmt.Sprintf("Ethernet%d/1", node%nodesPerLeaf+1) }

// pastMAC gives the PF's for vfsPerRail.
func pastMAC(node, rail, vf int) mac.Addr {
	return mac.Addr{2, byte(node >> 16), byte(node >> 8), byte(node), byte(rail), byte(vf)}
}

func (p past) nodeRecord(n int) record.Event {
	node := &record.Node{Name: pastNodeName(n)}
	for rail := range railsPerNode {
		pf := record.Interface{Name: fmt.Sprint("rail", rail), MAC: pastMAC(n, rail, vfsPerRail), PCIAddress: fmt.Sprintf("0000:1%d:00.0", rail)}
		node.Interfaces = append(node.Interfaces, pf)
		node.Cables = append(node.Cables, record.Cable{NIC: pf.Name, Switch: pastLeaf(n, rail) + ".dc.example", Port: pastPort(n)})
		for vf := range vfsPerRail {
			node.Interfaces = append(node.Interfaces, record.Interface{
				Name: fmt.Sprint(pf.Name, "v", vf), MAC: pastMAC(n, rail, vf), PCIAddress: fmt.Sprintf("0000:1%d:01.%d", rail, vf), Parent: pf.Name,
			})
		}
	}
	return record.Event{Name: record.NodeUpdated, Time: p.began, Node: node}
}

func (p past) startRecord(i int) record.Event {
	uid := string(uidOf("history", jobName(i)))
	job := &record.Job{
		ID: uid, State: record.Running, Start: p.startOf(i),
		Workload: record.Workload{UID: uid, Name: jobName(i), Namespace: jobsNamespace, Kind: record.Kind{Group: "batch", Name: "Job"}},
	}
	for pod := range podsPerJob {
		node := p.nodeOf(i, pod)
		job.Nodes = append(job.Nodes, pastNodeName(node))
		for rail := range railsPerNode {
			job.MACs = append(job.MACs, pastMAC(node, rail, i%vfsPerRail))
		}
	}
	return record.Event{Name: record.JobStarted, Time: job.Start.Add(time.Second), Job: job}
}

// jobRecords gives the start of a job, after the finish of the one whose place it takes.
func (p past) jobRecords(i int) []record.Event {
	if i < p.jobsInRound() {
		return []record.Event{p.startRecord(i)}
	}
	finish := p.startRecord(i - p.jobsInRound())
	finish.Name, finish.Time = record.JobFinished, p.startOf(i)
	finish.Job.State, finish.Job.End = record.Completed, finish.Time
	return []record.Event{finish, p.startRecord(i)}
}
