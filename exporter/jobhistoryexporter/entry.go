package jobhistoryexporter

import (
	"hash/crc32"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// entry is a record on its way to the database. A node's is already encoded, so that the queue has room for a whole cluster.
type entry struct {
	name    record.Name
	cluster string
	at      instant
	// job is nil for a node.
	job *record.Job

	node, inventory string
	// addressSum covers what the inventory leaves out, which tells a change of addresses from a repeat.
	addressSum uint32
}

func entryOf(event record.Event) entry {
	e := entry{name: event.Name, cluster: event.Resource.Cluster(), at: instantOf(event.Time), job: event.Job}
	if event.Node == nil {
		e.job.Labels = nil
		return e
	}
	e.node, e.inventory = event.Node.Name, encodeInventory(event.Node)
	var addresses []byte
	for _, i := range event.Node.Interfaces {
		for _, ip := range i.IPs {
			addresses = ip.AppendTo(addresses)
		}
		addresses = append(append(addresses, i.RDMADevice...), '\n')
	}
	e.addressSum = crc32.ChecksumIEEE(addresses)
	return e
}

func (e entry) endsSomething() bool {
	return e.name == record.JobFinished || e.name == record.NodeRemoved
}

// size estimates the memory that it takes.
func (e entry) size() int {
	const entrySize, jobSize, nicSize, textSize = 96, 448, 160, 16
	size := entrySize + len(e.cluster) + len(e.node) + len(e.inventory)
	job := e.job
	if job == nil {
		return size
	}
	for _, name := range job.Nodes {
		size += textSize + len(name)
	}
	for _, i := range job.NICs {
		size += nicSize + len(i.Name) + len(i.PCIAddress) + len(i.RDMADevice) + len(i.Parent) + 2*textSize*len(i.IPs) + len(i.Pod) + len(i.Node)
	}
	for _, text := range []string{job.ID, job.UID, job.Name, job.Namespace, job.Kind.Group, job.Kind.Name, job.Queue, job.Reason} {
		size += len(text)
	}
	return size + jobSize + len(job.MACs)*len(mac.Addr{})
}

// save applies a record. It reports whether that is a new record that says the same as the one before.
func (tx *txn) save(e entry) (repeat bool, err error) {
	if err := tx.addCluster(e.cluster, e.at); err != nil {
		return false, err
	}
	if e.job == nil {
		return tx.saveNode(e)
	}
	return tx.saveJob(e)
}
