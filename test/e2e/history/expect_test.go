package history_test

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const (
	// margin is how far a moment must be from a change for its truth to be plain, since Kubernetes has whole seconds.
	margin = 1500 * time.Millisecond
	// promptly allows for a loaded machine, but not for the timers that shape the job events.
	promptly = 15 * time.Second
	// freshness is how long the present stays known after the last coverage.
	freshness = 20 * time.Second
)

// answers has the lines of lab.Holdings, by the name that is asked.
type answers map[string][]string

func nobody() []string { return nil }

type sighting struct {
	at    time.Time
	known bool
	want  answers
}

// plainMoment gives a moment that is a margin away from all that the test did before, and does after.
func plainMoment() time.Time {
	time.Sleep(margin)
	defer time.Sleep(margin)
	return time.Now()
}

// within is WaitFor for what is promised to take no longer.
func (s *scene) within(limit time.Duration, check func() error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), limit)
	defer cancel()
	require.NoError(s.t, s.Collector.WaitFor(ctx, func(context.Context) error { return check() }))
}

func (s *scene) who(name string, at time.Time) *fabricapi.Holders {
	s.t.Helper()
	holders, err := s.Collector.API().Who(s.t.Context(), fabricapi.Query{Name: name, At: at})
	require.NoError(s.t, err, name)
	return holders
}

func (s *scene) checkPresent(name string, known bool, want []string) error {
	holders, err := s.Collector.API().Who(s.t.Context(), fabricapi.Query{Name: name})
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	if got := lab.Holdings(holders); holders.Known != known || !slices.Equal(got, want) {
		return fmt.Errorf("%s has %q and known is %t, not %q and %t (%s)", name, got, holders.Known, want, known, holders.Doubt)
	}
	return nil
}

// expect waits until the present is known and has these answers.
func (s *scene) expect(want answers) {
	s.t.Helper()
	s.sight(true, want)
}

// expectInDoubt is expect for answers that must say that they are not known.
func (s *scene) expectInDoubt(want answers) {
	s.t.Helper()
	s.sight(false, want)
}

func (s *scene) sight(known bool, want answers) {
	s.t.Helper()
	for name, lines := range want {
		s.within(promptly, func() error { return s.checkPresent(name, known, lines) })
	}
	s.past = append(s.past, sighting{plainMoment(), known, want})
}

// expectSamePast asks again about each moment that was expected. Doubt may have been lifted since, but nothing else may change.
func (s *scene) expectSamePast() {
	s.t.Helper()
	s.waitUntilConfirmed(s.past[len(s.past)-1].at)
	for i, seen := range s.past {
		for name, want := range seen.want {
			var holders *fabricapi.Holders
			// An answer about a port also rests on the coverage of the nodes.
			s.WaitFor(func() error {
				if holders = s.who(name, seen.at); !holders.ConfirmedUntil.IsZero() {
					return fmt.Errorf("%s is not confirmed: %+v", name, holders.Moment)
				}
				return nil
			})
			assert.ElementsMatch(s.t, want, lab.Holdings(holders), "%s at moment %d", name, i)
			if seen.known {
				assert.True(s.t, holders.Known, "%s at moment %d: %+v", name, i, holders.Moment)
			}
		}
	}
}

// waitUntilConfirmed waits until coverage has passed a moment, and so all records up to it are in.
func (s *scene) waitUntilConfirmed(at time.Time) {
	s.t.Helper()
	s.WaitFor(func() error {
		jobs, err := s.Collector.API().Jobs(s.t.Context(), fabricapi.Query{At: at, Limit: 1})
		if err == nil && (!jobs.Known || !jobs.ConfirmedUntil.IsZero()) {
			return fmt.Errorf("the moment is not confirmed: %+v", jobs.Moment)
		}
		return err
	})
}

// expectAlarm waits until neither who nor check vouches for the present.
func (s *scene) expectAlarm(name string) {
	s.t.Helper()
	s.within(freshness+promptly, func() error {
		if holders := s.who(name, time.Time{}); holders.Known {
			return fmt.Errorf("the present is still known, and %s has %q", name, lab.Holdings(holders))
		}
		return s.checkAlarm(true)
	})
}

func (s *scene) checkAlarm(want bool) error {
	report, err := s.Collector.API().Check(s.t.Context())
	if err != nil {
		return err
	}
	failed := slices.ContainsFunc(report.Checks, func(c fabricapi.Check) bool { return c.Name == "history" && c.Status == fabricapi.Failed })
	if failed != want {
		return fmt.Errorf("that the check of the history fails is %t: %+v", failed, report.Checks)
	}
	return nil
}

// expectRecovery waits until the present is known again, and the check passes.
func (s *scene) expectRecovery() {
	s.t.Helper()
	require.NoError(s.t, s.Collector.WaitUntilKnown(s.t.Context()))
	s.within(promptly, func() error { return s.checkAlarm(false) })
}
