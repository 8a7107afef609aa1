package fabricapiextension

import (
	"context"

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
	return askHistory(ctx, s, fabricapi.History.Job, query)
}

func (s service) Jobs(ctx context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return askHistory(ctx, s, fabricapi.History.Jobs, query)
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
