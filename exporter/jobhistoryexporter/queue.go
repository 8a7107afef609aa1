package jobhistoryexporter

import (
	"slices"
	"sync"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxQueueSize bounds the bytes of the records that wait for the database, as sizeOf counts them.
const maxQueueSize = 16 << 20

// batch is the records of one call.
type batch struct {
	events  []record.Event
	size    int
	arrived instant
	// done is closed once they are written or given up.
	done chan struct{}
}

// queue holds the batches that the writer has not finished with.
type queue struct {
	// ready has a value after a push.
	ready chan struct{}

	mu      sync.Mutex
	batches []*batch
	size    int
}

// push gives nil if there is no room. An empty queue takes a batch of any size.
func (q *queue) push(events []record.Event) *batch {
	b := &batch{events: events, arrived: now(), done: make(chan struct{})}
	for _, event := range events {
		b.size += sizeOf(event)
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size > 0 && q.size+b.size > maxQueueSize {
		return nil
	}
	q.batches, q.size = append(q.batches, b), q.size+b.size
	select {
	case q.ready <- struct{}{}:
	default:
	}
	return b
}

// peek gives the oldest batches, as many as suit one transaction.
func (q *queue) peek() []*batch {
	const transactionSize = 1 << 20
	q.mu.Lock()
	defer q.mu.Unlock()
	count := 0
	for size := 0; count < len(q.batches) && size < transactionSize; count++ {
		size += q.batches[count].size
	}
	return slices.Clone(q.batches[:count])
}

// pop removes what peek gave.
func (q *queue) pop(batches []*batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.batches = slices.Delete(q.batches, 0, len(batches))
	for _, b := range batches {
		q.size -= b.size
		close(b.done)
	}
}

// oldest is when the batch arrived that has waited longest, or forever.
func (q *queue) oldest() instant {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.batches) == 0 {
		return forever
	}
	return q.batches[0].arrived
}

// sizeOf estimates the memory that an event takes.
func sizeOf(event record.Event) int {
	const eventSize, nicSize, textSize = 512, 160, 16
	size := eventSize + len(event.Resource.Cluster())
	ofNIC := func(i record.Interface) int {
		return nicSize + len(i.Name) + len(i.PCIAddress) + len(i.RDMADevice) + len(i.Parent) + 2*textSize*len(i.IPs)
	}
	if n := event.Node; n != nil {
		for _, i := range n.Interfaces {
			size += ofNIC(i)
		}
		for _, c := range n.Cables {
			size += 3*textSize + len(c.Switch) + len(c.Port)
		}
		return size + len(n.Name)
	}
	job := event.Job
	for _, name := range job.Nodes {
		size += textSize + len(name)
	}
	for _, i := range job.NICs {
		size += ofNIC(i.Interface) + len(i.Pod) + len(i.Node)
	}
	for key, value := range job.Labels {
		size += 2*textSize + len(key) + len(value)
	}
	return size + len(job.MACs)*len(mac.Addr{}) + len(job.ID) + len(job.UID) + len(job.Name) + len(job.Namespace) + len(job.Reason)
}
