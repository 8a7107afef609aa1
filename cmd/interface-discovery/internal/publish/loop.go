// Package publish keeps a store up to date with a node's hardware, and has the stores that are objects in the API server.
package publish

import (
	"context"
	"log/slog"
	"math"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery/internal/host"
	"github.com/fabricjobs/otelcol-cloudvision/internal/interfacestate"
)

const (
	// debounceDelay makes one scan of a burst of events, and outlasts the temporary names that a VF has while it moves into a pod.
	debounceDelay = time.Second
	// A wait after a failure is between once and twice its nominal length, which doubles from firstRetry to lastRetry.
	firstRetry = 500 * time.Millisecond
	lastRetry  = time.Minute
	// After a burst, links that go up and down cause one write in an interval, however they flap.
	linkBurst    = 5
	linkInterval = time.Minute
)

// Hardware is what host.Scanner and lldp.Listener do.
type Hardware interface {
	Scan() (host.Inventory, error)
	Restore(earlier []interfacestate.Interface)
	Watch(ctx context.Context, changed func())
}

// Store is what Object does.
type Store interface {
	Read(ctx context.Context) ([]interfacestate.Interface, error)
	Write(ctx context.Context, interfaces []interfacestate.Interface) error
}

// Run publishes at start, after link events and once in each interval, until ctx ends.
func Run(ctx context.Context, hardware Hardware, store Store, interval time.Duration, logger *slog.Logger) {
	events := make(chan struct{}, 1)
	var watching sync.WaitGroup
	defer watching.Wait()
	watching.Go(func() {
		hardware.Watch(ctx, func() {
			select {
			case events <- struct{}{}:
			default:
			}
		})
	})

	l := &loop{hardware: hardware, store: store, logger: logger, linkWrites: rate.NewLimiter(rate.Every(linkInterval), linkBurst)}
	var due <-chan time.Time
	for ctx.Err() == nil {
		l.publishUntilDone(ctx)
		if due == nil {
			// A little early, by chance, so that agents that started together drift apart.
			due = time.After(wait.Jitter(interval-interval/10, 1.0/9))
		}
		select {
		case <-ctx.Done():
		case <-due:
			// Someone may have changed or deleted the object.
			due, l.upToDate = nil, false
		case <-l.linksDue:
		case <-events:
			sleep(ctx, debounceDelay)
			select {
			case <-events:
			default:
			}
		}
	}
}

type loop struct {
	hardware Hardware
	store    Store
	logger   *slog.Logger

	restored bool
	last     host.Inventory
	// upToDate says that the store is taken to hold last.
	upToDate bool
	// linksDue is set while a change of links waits for linkWrites.
	linkWrites *rate.Limiter
	linksDue   <-chan time.Time
}

// publishUntilDone ignores link events, which would cut its back-off short and add load to a failing API server.
func (l *loop) publishUntilDone(ctx context.Context) {
	backoff := wait.Backoff{Duration: firstRetry, Factor: 2, Jitter: 1, Cap: lastRetry, Steps: math.MaxInt}
	for ctx.Err() == nil {
		err := l.publish(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		delay := backoff.Step()
		l.logger.Warn("Cannot publish the inventory", "error", err, "retry_in", delay.Round(time.Millisecond))
		sleep(ctx, delay)
	}
}

func (l *loop) publish(ctx context.Context) error {
	if !l.restored {
		earlier, err := l.store.Read(ctx)
		if err != nil {
			// Nothing may be written yet, but a VF that is seen now may be in a pod by then.
			_, _ = l.hardware.Scan()
			return err
		}
		l.hardware.Restore(earlier)
		l.restored = true
	}
	inventory, err := l.hardware.Scan()
	if err != nil {
		return err
	}
	l.logOmissions(inventory.Omissions)
	changed := !reflect.DeepEqual(inventory.Interfaces, l.last.Interfaces)
	if l.linksDue = nil; l.upToDate && changed && slices.EqualFunc(inventory.Interfaces, l.last.Interfaces, equalButForLink) && !l.linkWrites.Allow() {
		l.linksDue = time.After(time.Duration((1-l.linkWrites.Tokens())*float64(linkInterval)) + time.Second)
		return nil
	}
	l.upToDate, l.last = l.upToDate && !changed, inventory
	if !l.upToDate {
		err = l.store.Write(ctx, inventory.Interfaces)
		l.upToDate = err == nil
	}
	return err
}

func equalButForLink(a, b interfacestate.Interface) bool {
	a.Link = b.Link
	return reflect.DeepEqual(a, b)
}

func (l *loop) logOmissions(omissions []host.Omission) {
	if slices.Equal(omissions, l.last.Omissions) {
		return
	}
	counts := map[string]int{}
	for _, omission := range omissions {
		if counts[omission.Reason]++; omission.Reason == host.ReasonNoGUID && !slices.Contains(l.last.Omissions, omission) {
			l.logger.Warn("A port is left out, as its GUID cannot be read or is not assigned", "port", omission.Device)
		}
	}
	l.logger.Info("Devices for which no address is reported; --print names them", "counts", counts)
}

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
