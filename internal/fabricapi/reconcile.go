package fabricapi

import (
	"fmt"
	"time"
)

// UnknownJob is a job that a backend holds as running, and that the collector does not know.
type UnknownJob struct {
	// Component is filled in by the extension.
	Component string    `json:"component"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Location  string    `json:"location"`
	Start     time.Time `json:"start,omitzero"`
	// One of Nodes and MACs is the list that the backend holds.
	Nodes []string `json:"nodes,omitempty"`
	MACs  []string `json:"macs,omitempty"`
	// Type is CloudVision's, and is empty for the job of a workload. No other is ever ended. Tenant says that it is JOB_TYPE_TENANT.
	Type   string `json:"type,omitempty"`
	Tenant bool   `json:"tenant,omitempty"`
	// RunsAs is set if it seems to run still, under this earlier id, as run numbers start again after a lost volume.
	RunsAs string `json:"runs_as,omitempty"`
	// Ended is set if this request has ended it, and Error if it tried and failed.
	Ended bool   `json:"ended,omitempty"`
	Error string `json:"error,omitempty"`
}

// Obstacle says why no request may end the job, in words that follow its id. It gives "" if one may.
func (j UnknownJob) Obstacle() string {
	switch {
	case j.Tenant:
		return "is a tenant's allocation, which only its scheduler releases"
	case j.Type != "":
		return fmt.Sprintf("has the type %.100q, which this collector does not send", j.Type)
	case j.RunsAs != "":
		return fmt.Sprintf("still runs, and the collector now calls it %q; end it once that has finished", j.RunsAs)
	}
	return ""
}

// CanBeEnded reports whether a request may end the job.
func (j UnknownJob) CanBeEnded() bool { return !j.Ended && j.Obstacle() == "" }

// Reconciliation is the answer to Reconcile.
type Reconciliation struct {
	Jobs []UnknownJob `json:"jobs"`
	// OutOfStep, if it is not empty, says why the list may have jobs that do run. None can be ended then.
	OutOfStep []string `json:"out_of_step,omitempty"`
}
