package delivery

import (
	"k8s.io/client-go/util/workqueue"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
)

// priority orders the keys that are due.
type priority int

const (
	// currentJob is a job that runs, or that CloudVision shows as running.
	currentJob priority = iota
	anyNode
	// pastJob had ended before it was first sent, as thousands have at a first install.
	pastJob
	priorities
)

func priorityOf(k outbox.Key, e outbox.Entry) priority {
	switch {
	case k.Kind == outbox.KindNode:
		return anyNode
	case e.Final && e.Accepted.Len() == 0:
		return pastJob
	}
	return currentJob
}

// turnsInARow is how many keys go before one of a lower priority, while both are due.
const turnsInARow = 7

func newQueue(priorityOf func(outbox.Key) priority) workqueue.TypedDelayingInterface[outbox.Key] {
	order := &byPriority{priorityOf: priorityOf}
	for i := range order.queues {
		order.queues[i] = workqueue.DefaultQueue[outbox.Key]()
	}
	return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[outbox.Key]{
		Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[outbox.Key]{Queue: order}),
	})
}

// byPriority keeps running jobs from waiting behind a whole cluster's nodes or past. The workqueue's lock guards it.
type byPriority struct {
	priorityOf func(outbox.Key) priority
	queues     [priorities]workqueue.Queue[outbox.Key]
	turns      [priorities]int
}

func (*byPriority) Touch(outbox.Key) {}

func (q *byPriority) Len() int { return q.lenFrom(currentJob) }

func (q *byPriority) lenFrom(first priority) (total int) {
	for _, queue := range q.queues[first:] {
		total += queue.Len()
	}
	return total
}

func (q *byPriority) Push(k outbox.Key) { q.queues[q.priorityOf(k)].Push(k) }

func (q *byPriority) Pop() outbox.Key {
	p := currentJob
	for ; q.lenFrom(p+1) > 0 && (q.queues[p].Len() == 0 || q.turns[p] >= turnsInARow); p++ {
		q.turns[p] = 0
	}
	q.turns[p]++
	return q.queues[p].Pop()
}
