package fabricapiextension

import (
	"cmp"
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// service is a fabricapi.Service that asks the registered components.
type service struct {
	*registry
	logger *zap.Logger
	queues *sendingQueues
}

func (s service) Who(ctx context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	return askHistory(ctx, s, fabricapi.History.Who, query)
}

func (s service) Job(ctx context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	job, err := askHistory(ctx, s, fabricapi.History.Job, query)
	if err == nil && query.At.IsZero() {
		job.Waiting = slices.DeleteFunc(s.WaitingJobs(ctx), func(w fabricapi.WaitingJob) bool {
			return w.FullName() != job.Run.FullName() || !agree(w.Cluster, job.Run.Cluster)
		})
		// The tasks of an array have one name, and thousands may wait for the same reason.
		job.Waiting = slices.CompactFunc(job.Waiting, func(a, b fabricapi.WaitingJob) bool { return a.Kind == b.Kind && a.Detail == b.Detail })
	}
	return job, s.pointToWaiting(ctx, err, query.Name)
}

// pointToWaiting adds to the error about an unknown job that the job exists. The history has none that has held nothing yet.
func (s service) pointToWaiting(ctx context.Context, err error, names ...string) error {
	if !fabricapi.HasCode(err, fabricapi.NotFound) {
		return err
	}
	for _, job := range s.WaitingJobs(ctx) {
		if slices.ContainsFunc(names, func(name string) bool { return fabricapi.ParseName(name).Matches(job.Namespace, job.Name) }) {
			return fabricapi.Errorf(fabricapi.NotFound, "%v; %s has not started, and `fabricctl explain` says why", err, job.FullName())
		}
	}
	return err
}

func (s service) Jobs(ctx context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return askHistory(ctx, s, fabricapi.History.Jobs, query)
}

func (s service) Impact(ctx context.Context, query fabricapi.Query) (*fabricapi.Impact, error) {
	return askHistory(ctx, s, fabricapi.History.Impact, query)
}

func (s service) Diagnose(ctx context.Context, query fabricapi.Query) (*fabricapi.Diagnosis, error) {
	diagnosis, err := askHistory(ctx, s, fabricapi.History.Diagnose, query)
	return diagnosis, s.pointToWaiting(ctx, err, query.Names...)
}

// Ports passes on the rows of the plans that reach no record, as they name no port.
func (s service) Ports(ctx context.Context, query fabricapi.Query) (*fabricapi.PortList, error) {
	var unreadable error
	if query.At.IsZero() && query.Plan == nil {
		for ctx, planner := range each(ctx, s.registry, planners) {
			rejected, err := planner.answerer.PlanErrors(ctx)
			query.PlanErrors, unreadable = append(query.PlanErrors, rejected...), cmp.Or(unreadable, err)
		}
	}
	ports, err := askHistory(ctx, s, fabricapi.History.Ports, query)
	if err == nil && ports.Known && unreadable != nil {
		ports.Known, ports.KnownSince, ports.Doubt = false, time.Time{}, unreadable.Error()
	}
	return ports, err
}

// WaitingJobs implements page.Service.
func (s service) WaitingJobs(ctx context.Context) (jobs []fabricapi.WaitingJob) {
	for _, processor := range each(ctx, s.registry, processors) {
		jobs = append(jobs, processor.answerer.WaitingJobs()...)
	}
	slices.SortFunc(jobs, func(a, b fabricapi.WaitingJob) int {
		return cmp.Or(b.Since.Compare(a.Since), cmp.Compare(a.FullName(), b.FullName()))
	})
	return jobs
}

// askHistory asks the first history by id, if there are several.
func askHistory[A any](ctx context.Context, s service,
	ask func(fabricapi.History, context.Context, fabricapi.Query) (A, error), query fabricapi.Query,
) (answer A, err error) {
	if err := s.complete(ctx); err != nil {
		return answer, err
	}
	for ctx, history := range each(ctx, s.registry, histories) {
		return ask(history.answerer, ctx, query)
	}
	return answer, fabricapi.Errorf(fabricapi.Unavailable, "this collector keeps no history; add the job_history exporter to its logs pipeline")
}
