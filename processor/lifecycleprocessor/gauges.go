package lifecycleprocessor

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/jobrules"
)

func (s *store) registerGauges() error {
	return errors.Join(
		s.report.telemetry.RegisterProcessorLifecycleJobsCallback(func(_ context.Context, observer metric.Int64Observer) error {
			for stage, count := range s.count().jobs {
				observer.Observe(count, s.report.attributes(attribute.String("state", string(stage))))
			}
			return nil
		}),
		s.report.telemetry.RegisterProcessorLifecycleObservedObjectsCallback(func(_ context.Context, observer metric.Int64Observer) error {
			c := s.count()
			observer.Observe(c.observedJobs, s.report.attributes(attribute.String("type", "job")))
			observer.Observe(c.observedNodes, s.report.attributes(attribute.String("type", "node")))
			return nil
		}),
		s.report.telemetry.RegisterProcessorLifecycleUnsentRecordsCallback(func(_ context.Context, observer metric.Int64Observer) error {
			observer.Observe(s.count().unsent, s.report.attributes())
			return nil
		}),
	)
}

type counts struct {
	jobs                                map[jobrules.Stage]int64
	observedJobs, observedNodes, unsent int64
}

func (s *store) count() counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := counts{jobs: map[jobrules.Stage]int64{jobrules.StageWaiting: 0, jobrules.StageRunning: 0, jobrules.StageFinished: int64(s.tombstoneCount)}}
	if s.history != nil {
		c.unsent = int64(len(s.history.outbox.unsent))
	}
	for _, e := range s.entries {
		c.unsent += int64(len(e.unsent))
		if e.Job != nil && !e.saved.isTombstone {
			c.jobs[e.Job.Stage()]++
		}
		if e.Job != nil && e.Job.HasSnapshot() && !e.gone() {
			c.observedJobs++
		} else if e.Node != nil && e.Node.Observed() {
			c.observedNodes++
		}
	}
	return c
}
