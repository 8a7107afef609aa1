package fabricapi

import "time"

// WaitingJob is a job that wants to run, and has not started. The history has no run of it until one of its pods holds a node.
type WaitingJob struct {
	Cluster   string `json:"cluster,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Kind      string `json:"kind,omitempty"`
	Queue     string `json:"queue,omitempty"`
	// State is Blocked if one of its pods cannot run, and else Waiting.
	State State `json:"state"`
	// These are as in a Step.
	Reason string    `json:"reason"`
	Detail string    `json:"detail"`
	Since  time.Time `json:"since,omitzero"`
	Fix    string    `json:"fix,omitempty"`
}

// FullName is namespace/name.
func (j WaitingJob) FullName() string { return FullName(j.Namespace, j.Name) }
