package slurmrest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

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
	case "CANCELLED", Preempted, Requeued:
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

// jobObject has the fields of a job that are read.
type jobObject struct {
	jobKey
	Name        string `json:"name"`
	Partition   string `json:"partition"`
	UserName    string `json:"user_name"`
	UserID      number `json:"user_id"`
	Account     string `json:"account"`
	ArrayJobID  number `json:"array_job_id"`
	ArrayTaskID number `json:"array_task_id"`
	HetJobID    number `json:"het_job_id"`
	HetOffset   number `json:"het_job_offset"`
	State       words  `json:"job_state"`
	StateReason string `json:"state_reason"`
	Restarts    number `json:"restart_cnt"`
	FailedNode  string `json:"failed_node"`
	PreemptTime number `json:"preempt_time"`
	SubmitTime  number `json:"submit_time"`
	StartTime   number `json:"start_time"`
	EndTime     number `json:"end_time"`
	ResizeTime  number `json:"resize_time"`
	Nodes       string `json:"nodes"`
	Resources   struct {
		Nodes hosts `json:"nodes"`
	} `json:"job_resources"`
}

type jobKey struct {
	ID      number `json:"job_id"`
	Cluster string `json:"cluster"`
}

func (k jobKey) String() string {
	if k.ID.value == 0 || k.Cluster == "" {
		return ""
	}
	return strconv.FormatUint(k.ID.value, 10) + "@" + cut(k.Cluster)
}

func readJob(value jsontext.Value) Job {
	var object jobObject
	if err := unmarshal(value, &object); err != nil {
		var key jobKey
		_ = unmarshal(value, &key) // Its key keeps the job from seeming to have vanished.
		return Job{Key: key.String(), Err: err}
	}
	job := Job{
		Key: object.jobKey.String(), ID: object.ID.value,
		Name: cut(object.Name), Partition: cut(object.Partition), Account: cut(object.Account),
		// The name is empty if slurmrestd's host does not know the user.
		User:  cmp.Or(cut(object.UserName), object.UserID.String()),
		State: baseState(object.State), Completing: slices.Contains(object.State, string(Ending)), Reason: cut(object.StateReason),
		Restarts: int(object.Restarts.value), RequeueCause: Requeued,
		Submit: object.SubmitTime.time(), Start: object.StartTime.time(), End: object.EndTime.time(), Resize: object.ResizeTime.time(),
		Nodes: object.Nodes, Allocation: object.Nodes,
	}
	if job.Completing {
		job.Allocation = cmp.Or(string(object.Resources.Nodes), job.Nodes)
	}
	if job.Completing && object.FailedNode != "" {
		job.RequeueCause = NodeFail
	} else if job.Completing && object.PreemptTime.value != 0 {
		job.RequeueCause = Preempted
	}
	if object.ArrayJobID.value != 0 && object.ArrayTaskID.set {
		job.Whole, job.Part = object.ArrayJobID.value, object.ArrayJobID.String()+"_"+object.ArrayTaskID.String()
	} else if object.HetJobID.value != 0 {
		job.Whole, job.Part = object.HetJobID.value, fmt.Sprint(object.HetJobID.value, "+", object.HetOffset.value)
	}
	switch {
	case job.Key == "":
		return Job{Err: errors.New("job_id or cluster is missing")}
	case job.State == "":
		return Job{Key: job.Key, Err: fmt.Errorf("job_state has no known state: %.60q", object.State)}
	case job.State.Allocated() && (job.Start.IsZero() || job.Nodes == ""):
		return Job{Key: job.Key, Err: errors.New("it runs, but has no start_time or no nodes")}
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
