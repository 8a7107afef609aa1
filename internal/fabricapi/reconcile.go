package fabricapi

import (
	"context"
	"time"
)

// Watcher is a receiver that can say how far its watches are from the cluster.
type Watcher interface {
	// OutOfStep says of each watch that is not in step with the cluster, or that watches the wrong thing, why.
	OutOfStep(ctx context.Context) []string
}

// RunLister is a component that knows runs which an exporter may not have been told of yet.
type RunLister interface {
	// OpenRuns gives the ids of the runs that are open or about to open, or whose records have yet to be passed on. One may come twice.
	OpenRuns() []string
}

// Reconciler is an exporter whose backend can be read.
type Reconciler interface {
	// Unknown lists what the backend holds as running at the exporter's locations, but for what the exporter has open or is to send.
	Unknown(ctx context.Context) ([]UnknownJob, error)
	// End cancels a job that Unknown has just given, and returns once the backend has taken that.
	End(ctx context.Context, job UnknownJob) error
}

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

// CanBeEnded reports whether a request may end the job.
func (j UnknownJob) CanBeEnded() bool { return !j.Ended && !j.Tenant && j.Type == "" && j.RunsAs == "" }

// Reconciliation is the answer to Reconcile.
type Reconciliation struct {
	Jobs []UnknownJob `json:"jobs"`
	// OutOfStep, if it is not empty, says why the list may have jobs that do run. None can be ended then.
	OutOfStep []string `json:"out_of_step,omitempty"`
}
