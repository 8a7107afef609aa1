package fabricapiextension

import (
	"context"
	"sync"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	// recheckAfter is how often the page's views together have a check made.
	recheckAfter = 30 * time.Second
	// checkPatience is how long after its start views wait for a check. One that needs no other server is done by then.
	checkPatience = 200 * time.Millisecond
	// checkLifetime is how long a result is shown in place of a newer one that is slow to come.
	checkLifetime = 5 * time.Minute
)

// recentChecks is the page's service. Its checks are made in the background, so that no view depends on CloudVision.
type recentChecks struct {
	service
	// running ends at the shutdown.
	running context.Context
	stop    context.CancelFunc
	checks  sync.WaitGroup

	mu      sync.Mutex
	results map[checkerID]*checkResult
}

type checkResult struct {
	// began is when the newest try began, and done is closed at its end.
	began time.Time
	done  chan struct{}
	// checks are of the last try that has ended, which it did at the time made.
	checks []fabricapi.Check
	made   time.Time
}

func newRecentChecks(s service) *recentChecks {
	r := &recentChecks{service: s}
	r.running, r.stop = context.WithCancel(context.Background())
	return r
}

func (r *recentChecks) shutdown() {
	r.mu.Lock()
	r.stop()
	r.mu.Unlock()
	r.checks.Wait()
}

// RecentChecks implements page.Service.
func (r *recentChecks) RecentChecks(ctx context.Context) (checks []fabricapi.Check, oldest time.Time, err error) {
	if err := r.started(ctx); err != nil {
		return nil, oldest, err
	}
	checkers := r.checkers()
	for _, result := range r.refresh(checkers) {
		select {
		case <-result.done:
		case <-time.After(time.Until(result.began.Add(checkPatience))):
		}
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	oldest = time.Now()
	for _, c := range checkers {
		if result := r.results[c.checkerID]; result != nil && time.Since(result.made) < checkLifetime {
			if checks = append(checks, result.checks...); result.made.Before(oldest) {
				oldest = result.made
			}
		} else {
			checks = append(checks, fabricapi.Check{Name: c.name, Status: fabricapi.NotVerified, Detail: "It is still being checked. Load the page again"})
		}
	}
	return checks, oldest, nil
}

// refresh starts the checks that are due, and forgets those of the components that have stopped.
func (r *recentChecks) refresh(checkers []checker) (all []checkResult) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.results
	r.results = make(map[checkerID]*checkResult, len(checkers))
	for _, c := range checkers {
		result := before[c.checkerID]
		if result == nil {
			result = &checkResult{}
		}
		if ended := !result.made.Before(result.began); ended && time.Since(result.made) >= recheckAfter && r.running.Err() == nil {
			r.start(c, result)
		}
		r.results[c.checkerID], all = result, append(all, *result)
	}
	return all
}

// start needs mu held.
func (r *recentChecks) start(c checker, result *checkResult) {
	result.began, result.done = time.Now(), make(chan struct{})
	r.checks.Go(func() {
		checks := c.check(r.running)
		r.mu.Lock()
		defer r.mu.Unlock()
		result.checks, result.made = checks, time.Now()
		close(result.done)
	})
}
