package model

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const groupBy = "top_owner"

// receiver plays both receivers for the life of one process. It sends whole snapshots, keeps departed pods and any
// suspension or outcome until they are accepted, and begins with all that exists, followed by markers.
type receiver struct {
	cluster *cluster
	origin  record.Origin
	// denied is a kind that cannot be listed, if any.
	denied    record.Kind
	jobs      map[*workload]*watchedJob
	nodes     map[*node]*watchedNode
	markerDue bool
	// accepted has the batches that were taken, for sending twice.
	accepted []batch
}

type batch struct {
	at           time.Time
	observations []record.Observation
}

type watchedJob struct {
	// pods has the last known NICs of each pod that is still to be spoken of.
	pods map[*record.Pod]mac.Set
	// unsent ends with the job as it is now. Before that come the moments that it would hide.
	unsent []*record.JobSnapshot
	last   *record.JobSnapshot
}

type watchedNode struct {
	last   *record.NodeSnapshot
	unsent bool
}

func newReceiver(c *cluster, denied record.Kind) *receiver {
	r := &receiver{
		cluster: c, denied: denied, markerDue: true,
		origin: record.Origin{Receiver: "played", Session: fmt.Sprint(c.next())},
		jobs:   map[*workload]*watchedJob{}, nodes: map[*node]*watchedNode{},
	}
	r.watch()
	return r
}

func (r *receiver) allowAllKinds() {
	r.markerDue = r.markerDue || r.denied != record.Kind{}
	r.denied = record.Kind{}
	r.watch()
}

// watch catches up with the cluster.
func (r *receiver) watch() {
	for _, w := range r.cluster.workloads {
		if r.jobs[w] == nil && !w.status.Deleted && w.Kind != r.denied {
			r.jobs[w] = &watchedJob{pods: map[*record.Pod]mac.Set{}}
		}
		if job := r.jobs[w]; job != nil {
			job.watch(w)
		}
	}
	for _, n := range r.cluster.nodes {
		snapshot := n.snapshot()
		if r.nodes[n] == nil {
			r.nodes[n] = &watchedNode{last: snapshot, unsent: !n.stateGone}
		}
		if !reflect.DeepEqual(r.nodes[n].last, snapshot) {
			r.nodes[n] = &watchedNode{last: snapshot, unsent: true}
		}
	}
}

func (j *watchedJob) watch(w *workload) {
	snapshot := &record.JobSnapshot{Key: w.UID, Workload: w.Workload, GroupBy: groupBy, Status: w.status}
	for _, p := range w.pods {
		if _, known := j.pods[p]; p.Gone && !known {
			continue
		}
		pod := *p
		if pod.MACs == nil {
			pod.MACs = j.pods[p]
		}
		j.pods[p] = pod.MACs
		snapshot.Pods = append(snapshot.Pods, pod)
	}
	if reflect.DeepEqual(j.last, snapshot) {
		return
	}
	if len(j.unsent) > 0 && !hides(snapshot.Status, j.last.Status) {
		j.unsent = j.unsent[:len(j.unsent)-1]
	}
	j.unsent, j.last = append(j.unsent, snapshot), snapshot
}

func hides(later, earlier record.Status) bool {
	return earlier.Suspended && !later.Suspended || earlier.Outcome != "" && earlier.Outcome != later.Outcome
}

// repeat has everything said again, as after a watch has expired.
func (r *receiver) repeat() {
	for w, job := range r.jobs {
		if !w.status.Deleted && job.unsent == nil {
			job.last = nil
		}
	}
	for n, watched := range r.nodes {
		watched.unsent = watched.unsent || !n.stateGone
	}
	r.markerDue = true
	r.watch()
}

// send offers what is unsent, and then the markers. It reports whether all was accepted.
func (r *receiver) send(offer func([]record.Observation) bool) bool {
	if !r.sendBatch(r.snapshots(), offer) {
		return false
	}
	for _, job := range r.jobs {
		job.settle()
	}
	for _, watched := range r.nodes {
		watched.unsent = false
	}
	r.markerDue = r.markerDue && !r.sendBatch(r.markers(), offer)
	return !r.markerDue
}

func (j *watchedJob) settle() {
	if j.unsent == nil {
		return
	}
	for p := range j.pods {
		if p.Gone {
			delete(j.pods, p)
		}
	}
	rest := *j.last
	rest.Pods = nil
	for _, pod := range j.last.Pods {
		if !pod.Gone {
			rest.Pods = append(rest.Pods, pod)
		}
	}
	j.unsent, j.last = nil, &rest
}

func (r *receiver) sendBatch(observations []record.Observation, offer func([]record.Observation) bool) bool {
	if len(observations) == 0 {
		return true
	}
	for i := range observations {
		observations[i].Origin = r.origin.Next()
	}
	if !offer(observations) {
		return false
	}
	r.accepted = append(r.accepted, batch{time.Now(), observations})
	return true
}

func (r *receiver) snapshots() (observations []record.Observation) {
	for _, w := range r.cluster.workloads {
		if job := r.jobs[w]; job != nil {
			for _, snapshot := range job.unsent {
				observations = append(observations, record.Observation{Job: snapshot})
			}
		}
	}
	for _, n := range r.cluster.nodes {
		if r.nodes[n].unsent {
			observations = append(observations, record.Observation{Node: r.nodes[n].last})
		}
	}
	return observations
}

func (r *receiver) markers() []record.Observation {
	watched := &record.Scope{Kinds: []record.Kind{timedKind(), untimedKind()}}
	listed := slices.DeleteFunc(slices.Clone(watched.Kinds), func(kind record.Kind) bool { return kind == r.denied })
	jobs := &record.Marker{Subject: record.SubjectJobs, GroupBy: groupBy, Scope: record.Scope{Kinds: listed}}
	for _, w := range r.cluster.workloads {
		if job := r.jobs[w]; job != nil && (!w.status.Deleted || len(job.pods) > 0) {
			jobs.Keys = append(jobs.Keys, w.UID)
		}
	}
	states := &record.Marker{Subject: record.SubjectNodeStates, Scope: record.Scope{Kinds: []record.Kind{stateKind()}}}
	nodes := &record.Marker{Subject: record.SubjectNodes}
	for _, n := range r.cluster.nodes {
		if !n.stateGone {
			states.Keys = append(states.Keys, n.name)
		}
		if !n.nodeGone {
			nodes.Keys = append(nodes.Keys, n.name)
		}
	}
	return []record.Observation{{Marker: jobs}, {Watched: watched}, {Marker: states}, {Marker: nodes}}
}

// recentBatch picks one that was accepted in the last minute, or nil.
func (r *receiver) recentBatch(choice int) []record.Observation {
	r.accepted = slices.DeleteFunc(r.accepted, func(b batch) bool { return time.Since(b.at) > time.Minute })
	if len(r.accepted) == 0 {
		return nil
	}
	return r.accepted[choice%len(r.accepted)].observations
}
