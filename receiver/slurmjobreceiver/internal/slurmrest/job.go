package slurmrest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// State is a job's base state, in Slurm's own word.
type State string

// The states that the receiver tells apart. Outcome knows the other final ones.
const (
	Pending   State = "PENDING"
	Running   State = "RUNNING"
	Suspended State = "SUSPENDED"
	// Ending has ended or was requeued. Before v0.0.40, the API does not say which until the nodes are cleaned up.
	Ending    State = "COMPLETING"
	Cancelled State = "CANCELLED"
	Preempted State = "PREEMPTED"
	NodeFail  State = "NODE_FAIL"
	// Requeued is how a run ends whose job is pending again.
	Requeued State = "REQUEUED"
)

// Outcome is empty unless the state ends a run.
func (s State) Outcome() record.State {
	switch s {
	case "COMPLETED":
		return record.Completed
	case "FAILED", "TIMEOUT", NodeFail, "BOOT_FAIL", "DEADLINE", "OUT_OF_MEMORY":
		return record.Failed
	case Cancelled, Preempted, Requeued:
		return record.Cancelled
	}
	return ""
}

// Allocated reports whether a job in this state has its nodes. A suspended job keeps its processes and connections on them.
func (s State) Allocated() bool { return s == Running || s == Suspended }

// Job is one record of the list, whatever the version of the API. Two are equal if nothing of use has changed.
type Job struct {
	// Key is the job's id and its cluster, as in "7@lab". It is all that is set beside Err, and may then be empty.
	Key string
	// Err says why the record cannot be read.
	Err error

	ID                             uint64
	Name, Partition, User, Account string
	// Part is set for a task of an array, as in "3_1", and for a component of a heterogeneous job, as in "5+1". Whole is then 3 or 5.
	Part  string
	Whole uint64

	State State
	// Completing is set while nodes are being cleaned up after a run. Nodes then has only those.
	Completing bool
	// Reason is why the job is pending.
	Reason string
	// Restarts counts the requeues. It rises as a run ends, and Submit moves only once that run's nodes are cleaned up.
	Restarts int
	// RequeueCause is how the last run ended, should the job have been requeued. Slurm knows more than Requeued only while Completing is set.
	RequeueCause State
	// Start and End may be estimates, unless the job has started or ended.
	Submit, Start, End, Resize time.Time
	// Nodes and Allocation are host lists. Allocation stays whole while Completing is set.
	Nodes, Allocation string
}

// jobObject has the members of a job that are read.
type jobObject struct {
	cluster, name, partition, userName, account, stateReason, failedNode, nodes string
	id, userID, arrayJobID, arrayTaskID, hetJobID, hetOffset, restarts          number
	preempt, submit, start, end, resize                                         number
	state                                                                       words
	resources                                                                   struct {
		Nodes hosts `json:"nodes"`
	}
}

func newJobObject() object[Job] { return &jobObject{} }

func (o *jobObject) member(name []byte) any {
	switch string(name) {
	case "job_id":
		return &o.id
	case "cluster":
		return &o.cluster
	case "name":
		return &o.name
	case "partition":
		return &o.partition
	case "user_name":
		return &o.userName
	case "user_id":
		return &o.userID
	case "account":
		return &o.account
	case "array_job_id":
		return &o.arrayJobID
	case "array_task_id":
		return &o.arrayTaskID
	case "het_job_id":
		return &o.hetJobID
	case "het_job_offset":
		return &o.hetOffset
	case "job_state":
		return &o.state
	case "state_reason":
		return &o.stateReason
	case "restart_cnt":
		return &o.restarts
	case "failed_node":
		return &o.failedNode
	case "preempt_time":
		return &o.preempt
	case "submit_time":
		return &o.submit
	case "start_time":
		return &o.start
	case "end_time":
		return &o.end
	case "resize_time":
		return &o.resize
	case "nodes":
		return &o.nodes
	case "job_resources":
		return &o.resources
	}
	return nil
}

func (o *jobObject) item(bad error) Job {
	if o.id.value == 0 || o.cluster == "" {
		return Job{Err: cmp.Or(bad, errors.New("job_id or cluster is missing"))}
	}
	job := Job{
		Key: o.id.String() + "@" + cut(o.cluster), ID: o.id.value,
		Name: cut(o.name), Partition: cut(o.partition), Account: cut(o.account),
		// The name is empty if slurmrestd's host does not know the user.
		User:  cmp.Or(cut(o.userName), o.userID.String()),
		State: baseState(o.state), Completing: slices.Contains(o.state, string(Ending)), Reason: cut(o.stateReason),
		Restarts: int(o.restarts.value), RequeueCause: Requeued,
		Submit: o.submit.time(), Start: o.start.time(), End: o.end.time(), Resize: o.resize.time(),
		Nodes: o.nodes, Allocation: o.nodes,
	}
	switch {
	case bad != nil:
		return Job{Key: job.Key, Err: bad}
	case job.State == "":
		return Job{Key: job.Key, Err: fmt.Errorf("job_state has no known state: %.60q", o.state)}
	case job.State.Allocated() && (job.Start.IsZero() || job.Nodes == ""):
		return Job{Key: job.Key, Err: errors.New("it runs, but has no start_time or no nodes")}
	}
	if job.Completing {
		job.Allocation = cmp.Or(string(o.resources.Nodes), job.Nodes)
		if o.failedNode != "" {
			job.RequeueCause = NodeFail
		} else if o.preempt.value != 0 {
			job.RequeueCause = Preempted
		}
	}
	if o.arrayJobID.value != 0 && o.arrayTaskID.set {
		job.Whole, job.Part = o.arrayJobID.value, fmt.Sprint(o.arrayJobID.value, "_", o.arrayTaskID.value)
	} else if o.hetJobID.value != 0 {
		job.Whole, job.Part = o.hetJobID.value, fmt.Sprint(o.hetJobID.value, "+", o.hetOffset.value)
	}
	return job
}

// cut bounds a text so that two of them make a name that CloudVision takes.
func cut(text string) string {
	const maxBytes = 500
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

// baseState also takes a lone flag, which hides the base state before v0.0.40.
func baseState(words []string) (implied State) {
	// The copy of a federation's job that another cluster has started never ran here.
	if slices.Contains(words, "REVOKED") {
		return Pending
	}
	for _, word := range words {
		switch state := State(word); state {
		case "CONFIGURING", "RESIZING", "SIGNALING", "STOPPED":
			implied = cmp.Or(implied, Running)
		case Requeued, "REQUEUE_FED", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT":
			implied = cmp.Or(implied, Pending)
		case Ending, "STAGE_OUT":
			implied = Ending
		default:
			if state == Pending || state.Allocated() || state.Outcome() != "" {
				return state
			}
		}
	}
	return implied
}
