package cloudvisionexporter

import "k8s.io/client-go/util/workqueue"

// jobsPerNode is how many jobs go before each node while both are due.
const jobsPerNode = 7

func newQueue() workqueue.TypedDelayingInterface[key] {
	order := &jobsFirst{jobs: workqueue.DefaultQueue[key](), nodes: workqueue.DefaultQueue[key]()}
	return workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[key]{
		Queue: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[key]{Queue: order}),
	})
}

// jobsFirst keeps jobs from waiting behind a whole cluster's nodes. The workqueue's lock guards it.
type jobsFirst struct {
	jobs, nodes workqueue.Queue[key]
	jobsInARow  int
}

func (*jobsFirst) Touch(key) {}

func (q *jobsFirst) Len() int { return q.jobs.Len() + q.nodes.Len() }

func (q *jobsFirst) Push(k key) {
	if k.kind == jobKey {
		q.jobs.Push(k)
	} else {
		q.nodes.Push(k)
	}
}

func (q *jobsFirst) Pop() key {
	if q.jobs.Len() == 0 || q.nodes.Len() > 0 && q.jobsInARow >= jobsPerNode {
		q.jobsInARow = 0
		return q.nodes.Pop()
	}
	q.jobsInARow++
	return q.jobs.Pop()
}
