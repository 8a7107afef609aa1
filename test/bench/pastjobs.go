package main

import (
	"context"
	"time"
)

// pastLength is within the default retention.
const pastLength = 29 * 24 * time.Hour

// past is a cluster that was always full. Its jobs ran in rounds of equal length, and the last round, which may not be full, still runs.
type past struct {
	nodes, jobs int
	began       time.Time
}

func newPast(nodes, holdings int) past {
	return past{nodes: max(1, nodes/podsPerJob) * podsPerJob, jobs: holdings / nicsPerJob, began: time.Now().Add(-pastLength).Truncate(time.Second)}
}

func (p past) jobsInRound() int { return p.nodes / podsPerJob }

func (p past) roundOf(job int) int { return job / p.jobsInRound() }

func (p past) roundLength() time.Duration { return pastLength / time.Duration(p.roundOf(p.jobs-1)+1) }

// jobsBeside counts the jobs of a job's round.
func (p past) jobsBeside(job int) int {
	return min(p.jobsInRound(), p.jobs-p.roundOf(job)*p.jobsInRound())
}

// startOf leaves the first second of a round to the finishes of the round before.
func (p past) startOf(job int) time.Time {
	return p.began.Add(time.Duration(p.roundOf(job))*p.roundLength() + time.Second + time.Duration(job%p.jobsInRound())*time.Millisecond)
}

// endOf is zero for a job that still runs.
func (p past) endOf(job int) time.Time {
	if p.roundOf(job) == p.roundOf(p.jobs-1) {
		return time.Time{}
	}
	return p.startOf(job).Add(p.roundLength() - time.Second)
}

// pod spreads a job over the leaves, and gives it other nodes in each round.
func (p past) pod(job, index int) pastPod {
	node := (job%p.jobsInRound() + index*p.jobsInRound() + p.roundOf(job)) % p.nodes
	return pastPod{job: job, index: index, node: node, start: p.startOf(job), end: p.endOf(job)}
}

// sendNodes sends all at once, as after a start.
func (p past) sendNodes(ctx context.Context, f *feed) error {
	for n := range p.nodes {
		if err := f.add(ctx, nodeRecord(n, p.began)); err != nil {
			return err
		}
	}
	return f.flush(ctx, f.now)
}

// sendJobs sends the first jobs, each round after the finishes of the round before.
func (p past) sendJobs(ctx context.Context, f *feed, jobs int) (err error) {
	for first := 0; first < jobs; first += p.jobsInRound() {
		for job := max(0, first-p.jobsInRound()); job < first && err == nil; job++ {
			err = p.sendJob(ctx, f, job, p.endOf(job))
		}
		for job := first; job < min(first+p.jobsInRound(), jobs) && err == nil; job++ {
			err = p.sendJob(ctx, f, job, time.Time{})
		}
		if err != nil {
			return err
		}
	}
	return f.flush(ctx, time.Now())
}

// sendJob sends a job's start, or its finish if end is set.
func (p past) sendJob(ctx context.Context, f *feed, job int, end time.Time) error {
	pods := make([]pastPod, podsPerJob)
	for i := range pods {
		pods[i] = p.pod(job, i)
		pods[i].end = end
	}
	event := jobRecord(p.startOf(job), end, pods)
	return f.add(ctx, holdingsRecord(event.Time, pods...), event)
}

// jobsUnder gives the jobs of a job's round that were under the same leaves as the nodes.
func (p past) jobsUnder(job int, nodes ...int) map[int]bool {
	jobs := map[int]bool{}
	for _, node := range nodes {
		first := node / nodesPerLeaf * nodesPerLeaf
		for n := first; n < min(first+nodesPerLeaf, p.nodes); n++ {
			if place := (n + p.nodes - p.roundOf(job)%p.nodes) % p.jobsInRound(); place < p.jobsBeside(job) {
				jobs[p.roundOf(job)*p.jobsInRound()+place] = true
			}
		}
	}
	return jobs
}
