package fabricapiextension

import (
	"context"
	"fmt"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (s service) Resend(ctx context.Context) (*fabricapi.Resent, error) {
	if err := s.complete(ctx); err != nil {
		return nil, err
	}
	runs, nodes := sets.New[string](), sets.New[string]()
	for ctx, resender := range each(ctx, s.registry, resenders) {
		keys, err := resender.answerer.Resend(ctx)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", resender.id, err)
		}
		runs.Insert(keys.Runs...)
		nodes.Insert(keys.Nodes...)
	}
	s.logger.Info("Everything open is sent again, as asked", zap.Int("jobs", len(runs)), zap.Int("nodes", len(nodes)))
	return &fabricapi.Resent{Jobs: len(runs), Nodes: len(nodes)}, nil
}
