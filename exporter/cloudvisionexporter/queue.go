package cloudvisionexporter

import "k8s.io/client-go/util/workqueue"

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

// turnsInARow is how many keys go before one of a lower priority, while both are due.
const turnsInARow = 7

func newQueue(priorityOf func(key) priority) workqueue.TypedDelayingInterface[key] {
	order := &byPriority{priorityOf: priorityOf}
	for i := range order.queues {
		order.queues[i] = workqueue.DefaultQueue[key]()
	}
	return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{
		Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Queue: order}),
	})
}

// byPriority keeps running jobs from waiting behind a whole cluster's nodes or past. The workqueue's lock guards it.
type byPriority struct {
	priorityOf func(key) priority
	queues     [priorities]workqueue.Queue[key]
	turns      [priorities]int
}

func (*byPriority) Touch(key) {}

func (q *byPriority) Len() int { return q.lenFrom(currentJob) }

func (q *byPriority) lenFrom(first priority) (total int) {
	for _, queue := range q.queues[first:] {
		total += queue.Len()
	}
	return total
}

func (q *byPriority) Push(k key) { q.queues[q.priorityOf(k)].Push(k) }

func (q *byPriority) Pop() key {
	p := currentJob
	for ; q.lenFrom(p+1) > 0 && (q.queues[p].Len() == 0 || q.turns[p] >= turnsInARow); p++ {
		q.turns[p] = 0
	}
	q.turns[p]++
	return q.queues[p].Pop()
}
