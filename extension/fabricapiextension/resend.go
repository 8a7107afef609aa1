package fabricapiextension

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (s service) Resend(ctx context.Context) (*fabricapi.Resent, error) {
	if err := s.complete(ctx); err != nil {
		return nil, err
	}
	var repeated fabricapi.Keys
	runs, nodes := sets.New[string](), sets.New[string]()
	for ctx, resender := range each[fabricapi.Resender](ctx, s.registry) {
		keys, err := resender.answerer.Resend(ctx, repeated)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", resender.id, err)
		}
		if resender.kind == component.KindProcessor {
			repeated.Runs, repeated.Nodes = append(repeated.Runs, keys.Runs...), append(repeated.Nodes, keys.Nodes...)
		}
		runs.Insert(keys.Runs...)
		nodes.Insert(keys.Nodes...)
	}
	s.logger.Info("Everything open is sent again, as asked", zap.Int("jobs", len(runs)), zap.Int("nodes", len(nodes)))
	return &fabricapi.Resent{Jobs: len(runs), Nodes: len(nodes)}, nil
}
