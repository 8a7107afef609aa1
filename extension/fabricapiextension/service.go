package fabricapiextension

import (
	"cmp"
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// service is a fabricapi.Service that asks the registered components.
type service struct {
	*registry
	logger *zap.Logger
}

func (s service) Who(ctx context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	return askHistory(ctx, s, fabricapi.History.Who, query)
}

func (s service) Job(ctx context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	return askHistory(ctx, s, fabricapi.History.Job, query)
}

func (s service) Jobs(ctx context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return askHistory(ctx, s, fabricapi.History.Jobs, query)
}

// askHistory asks the first history by id, if there are several. That cannot tell a quiet cluster from one that is not being seen.
func askHistory[A interface{ CastDoubt(string) }](ctx context.Context, s service,
	ask func(fabricapi.History, context.Context, fabricapi.Query) (A, error), query fabricapi.Query,
) (answer A, err error) {
	if err := s.complete(ctx); err != nil {
		return answer, err
	}
	behind := s.sourceBehind(ctx, cmp.Or(query.At, time.Now()))
	for ctx, history := range each[fabricapi.History](ctx, s.registry) {
		if answer, err = ask(history.answerer, ctx, query); err == nil && behind != "" {
			answer.CastDoubt(behind + " has not caught up with the cluster; `fabricctl check` says why")
		}
		return answer, err
	}
	return answer, fabricapi.Errorf(fabricapi.Unavailable, "this collector keeps no history; add the job_history exporter to its logs pipeline")
}

// sourceBehind names a receiver that may have missed the jobs of that time, or gives "".
func (s service) sourceBehind(ctx context.Context, at time.Time) string {
	for _, source := range each[fabricapi.JobSource](ctx, s.registry) {
		if since := source.answerer.BehindSince(); !since.IsZero() && !at.Before(since) {
			return source.id
		}
	}
	return ""
}

// Check answers on a standby too, where the election's own check says that the others were not made.
func (s service) Check(ctx context.Context) (*fabricapi.Report, error) {
	if err := s.started(ctx); err != nil {
		return nil, err
	}
	report := &fabricapi.Report{OK: true, Checks: []fabricapi.Check{}}
	for ctx, checker := range each[fabricapi.Checker](ctx, s.registry) {
		for _, check := range checker.answerer.Check(ctx) {
			check.Component = checker.id
			report.OK, report.Checks = report.OK && check.Status != fabricapi.Failed, append(report.Checks, check)
		}
	}
	return report, nil
}
