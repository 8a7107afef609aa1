package fabricapi

import (
	"context"

	"go.opentelemetry.io/collector/component"
)

// Answerer is what a component offers to be asked. It leaves nil the fields for questions that are not its business.
// It is asked from many goroutines.
type Answerer struct {
	// Checks are made apart, so that the page can show the others while one waits for a server.
	Checks     []CheckFunc
	Stage      Stage
	History    History
	Watcher    Watcher
	Planner    Planner
	Runs       Runs
	Resender   Resender
	Reconciler Reconciler
	Replica    Replica
}

// CheckFunc checks a part of a component's set-up, without changing anything.
type CheckFunc func(ctx context.Context) []Check

// Stage is a component of the pipeline, which knows jobs, pods or nodes and what became of them.
type Stage interface {
	Find(ctx context.Context, name Name) ([]Subject, error)
	// Names gives the full names of some jobs and nodes, among which candidates for an unknown name are sought.
	Names(ctx context.Context) []string
	// Explain gives no step if the subject is none of the component's business.
	Explain(ctx context.Context, subject Subject) []Step
}

// Watcher is a receiver that can say how far its watches are from the cluster.
type Watcher interface {
	// OutOfStep says of each watch that is not in step with the cluster, or that watches the wrong thing, why.
	OutOfStep(ctx context.Context) []string
}

// Planner is a receiver that reads plans of the cabling.
type Planner interface {
	// PlanErrors gives the rows that it cannot use. With an error, a whole plan may be out of date or missing.
	PlanErrors(ctx context.Context) ([]PlanError, error)
}

// Runs is a processor that gives runs their ids.
type Runs interface {
	// RunID gives the id of the open or last run of the job with that key, or "".
	RunID(ctx context.Context, jobKey string) string
	// OpenRuns gives the ids of the runs that are open or about to open, or whose records have yet to be passed on. One may come twice.
	OpenRuns() []string
	// WaitingJobs gives the jobs that want to run, and have no run that has started.
	WaitingJobs() []WaitingJob
}

// Resender is a component that can send open jobs and nodes again.
type Resender interface {
	// Resend gives those that it sends. It does not wait for their delivery.
	Resend(ctx context.Context) (Keys, error)
}

// Reconciler is an exporter whose backend can be read.
type Reconciler interface {
	// Unknown lists what the backend holds as running at the exporter's locations, but for what the exporter has open or is to send.
	Unknown(ctx context.Context) ([]UnknownJob, error)
	// End cancels a job that Unknown has just given, and returns once the backend has taken that.
	End(ctx context.Context, job UnknownJob) error
}

// Replica is an extension that elects one of several collectors.
type Replica interface {
	// Standby says why the collector's components do not run, and who leads. It gives "" while they do.
	Standby() string
}

// Registry is the extension, as components see it.
type Registry interface {
	Register(kind component.Kind, id component.ID, answerer Answerer) (unregister func())
}

// Register offers a started component to each fabric_api extension of the host, if there is any.
// Unregister ends the contexts of the calls in progress and waits for them.
func Register(host component.Host, kind component.Kind, id component.ID, answerer Answerer) (unregister func()) {
	var all []func()
	for _, extension := range host.GetExtensions() {
		if registry, ok := extension.(Registry); ok {
			all = append(all, registry.Register(kind, id, answerer))
		}
	}
	return func() {
		for _, unregister := range all {
			unregister()
		}
	}
}
