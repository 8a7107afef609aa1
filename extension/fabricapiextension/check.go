package fabricapiextension

import (
	"context"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// checker makes some of the checks: those of a component, or one of the extension's own.
type checker struct {
	checkerID
	check func(context.Context) []fabricapi.Check
}

// checkerID has no member for the extension's own checks.
type checkerID struct {
	member *member
	// part is the place among the member's Checks.
	part int
	name string
}

func (s service) checkers() (all []checker) {
	for _, m := range s.registered() {
		for part, check := range m.answerer.Checks {
			all = append(all, checker{checkerID{m, part, m.id.String()}, func(ctx context.Context) (checks []fabricapi.Check) {
				m.call(ctx, func(ctx context.Context) bool {
					checks = check(ctx)
					return true
				})
				for i := range checks {
					checks[i].Component = m.id.String()
				}
				return checks
			}})
		}
	}
	return append(all, checker{checkerID{name: "unknown_jobs"}, s.checkUnknownJobs}, checker{checkerID{name: "queue"}, s.queues.check})
}

// Check answers on a standby too, where the election's own check says that the others were not made.
func (s service) Check(ctx context.Context) (*fabricapi.Report, error) {
	if err := s.started(ctx); err != nil {
		return nil, err
	}
	checks := []fabricapi.Check{}
	for _, c := range s.checkers() {
		checks = append(checks, c.check(ctx)...)
	}
	failed := slices.ContainsFunc(checks, func(check fabricapi.Check) bool { return check.Status == fabricapi.Failed })
	return &fabricapi.Report{OK: !failed, Checks: checks}, nil
}
