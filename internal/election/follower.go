package election

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
)

// Instance is a component for the length of one term. It is started at most once, and shut down even if that failed.
type Instance interface {
	Verifier
	Start(ctx context.Context, host component.Host, term *Term) error
	Shutdown(ctx context.Context) error
}

// Verifier looks for the files and extensions that a start needs. A standby that lacks them must fail to start,
// or a rollout would go on to replace the leader too.
type Verifier interface {
	Verify(ctx context.Context, host component.Host) error
}

// Follower is a component that runs a new Instance in each term, so that a takeover is the same as a restart.
// On a host without an Elector, it runs one from Start to Shutdown.
type Follower[I Instance] struct {
	id      component.ID
	create  func() (I, error)
	running atomic.Pointer[I]

	// mu is held while an instance starts or stops.
	mu   sync.Mutex
	host component.Host
	// unused is the instance for the next term, if it has been made.
	unused *I
	closed bool
}

// NewFollower makes the first instance at once, so that its error is the factory's.
func NewFollower[I Instance](id component.ID, create func() (I, error)) (*Follower[I], error) {
	first, err := create()
	if err != nil {
		return nil, err
	}
	return &Follower[I]{id: id, create: create, unused: &first}, nil
}

// Running gives the instance, or ErrStandby. It may have been shut down.
func (f *Follower[I]) Running() (instance I, err error) {
	if running := f.running.Load(); running != nil {
		return *running, nil
	}
	return instance, ErrStandby
}

// Start implements component.Component.
func (f *Follower[I]) Start(ctx context.Context, host component.Host) error {
	elector, err := Find(host)
	if err != nil {
		return err
	}
	if f.host = host; elector == nil {
		return f.start(ctx, nil)
	}
	if err := (*f.unused).Verify(ctx, host); err != nil {
		return err
	}
	return elector.Enlist(f)
}

// Shutdown implements component.Component.
func (f *Follower[I]) Shutdown(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	running, closedBefore := f.running.Load(), f.closed
	if f.closed = true; running == nil || closedBefore {
		return nil
	}
	return (*running).Shutdown(ctx)
}

// BeginTerm implements Member.
func (f *Follower[I]) BeginTerm(ctx context.Context, term *Term) error {
	if err := f.start(ctx, term); err != nil {
		return fmt.Errorf("%s: %w", f.id, err)
	}
	return nil
}

// EndTerm implements Member.
func (f *Follower[I]) EndTerm(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed || f.running.Load() == nil {
		return nil
	}
	err := (*f.running.Swap(nil)).Shutdown(ctx)
	// Otherwise a trouble of the last term would be reported for as long as the replica stands by.
	componentstatus.ReportStatus(f.host, componentstatus.NewEvent(componentstatus.StatusOK))
	return err
}

func (f *Follower[I]) start(ctx context.Context, term *Term) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return nil
	}
	instance := f.unused
	if f.unused = nil; instance == nil {
		created, err := f.create()
		if err != nil {
			return err
		}
		instance = &created
	}
	if err := (*instance).Start(ctx, f.host, term); err != nil {
		return errors.Join(err, (*instance).Shutdown(ctx))
	}
	f.running.Store(instance)
	return nil
}
