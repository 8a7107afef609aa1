package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/features"
	"k8s.io/utils/clock"
)

const (
	// minWatchTimeout is when the server may end a request, which spreads the watches over its replicas again.
	minWatchTimeout = 5 * time.Minute
	// settleTime is how long a request must last to show that the server serves the watch.
	settleTime = time.Second
	// deadConnectionTime is how long client-go takes to find that an HTTP/2 connection no longer answers.
	deadConnectionTime = 45 * time.Second
	// refusalGrace outlasts the 429s with which a server answers while it fills its cache for a new CRD.
	refusalGrace = 5 * time.Second
)

var errEndedAtOnce = errors.New("the API server ends the watch at once")

// pageSize bounds how many whole objects are in memory at once where the server cannot stream a list.
const pageSize = 200

// pageGrowth is how much larger the pages become when a list has expired.
const pageGrowth = 10

// Handler keeps the trimmed objects of one watch. Its functions are called one at a time.
type Handler[O runtime.Object, T any] struct {
	// Trim makes the small form of an object, or nil to ignore it.
	Trim func(O) *T
	// Listed gets a complete list, after which the watch is Synced. An object that it lacks no longer exists.
	Listed  func([]*T)
	Changed func(*T)
	// Deleted gets the object's last state.
	Deleted func(*T)
	// Interrupted gets Stale or Forbidden. Changes are missed until Listed is called again.
	Interrupted func(SyncState)
	// Missing, if set, is called after the first Interrupted since a list, with the time from which changes may have been missed.
	Missing func(since time.Time)
}

// Watch lists and watches until ctx ends, whatever fails.
//
// client-go's reflector would retry a 429 or a refused connection for ever without telling its caller, sleep through a
// shutdown, and keep a key for every object of a streamed list, wanted or not.
func Watch[O runtime.Object, T any](ctx context.Context, collection Collection[O], handler Handler[O, T]) {
	w := &watcher[O, T]{Collection: collection, handler: handler}
	defer w.client.reporter.forget(w.target)

	retry := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 10 * time.Second, Steps: math.MaxInt}
	_ = retry.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		if err := w.listAndWatch(ctx); ctx.Err() == nil {
			w.interrupt(err)
		}
		return false, nil
	})
}

type watcher[O runtime.Object, T any] struct {
	Collection[O]
	handler Handler[O, T]
	history syncHistory
	// inStep is set from a list until the next interruption.
	inStep bool
	// version is the resource version up to which the handler knows. It is empty until a list is complete.
	version string
	// refusedSince is when the server began to answer with 429, or to end each request at once.
	refusedSince time.Time
	// refusedAfter is how long the server took to put its last 429 into a stream. A request must last well beyond that.
	refusedAfter time.Duration
}

// listAndWatch returns once changes have been missed, or may be for long.
func (w *watcher[O, T]) listAndWatch(ctx context.Context) error {
	w.version = ""
	for streams := features.FeatureGates().Enabled(features.WatchListClient); ctx.Err() == nil; {
		if w.version == "" && !streams {
			if err := w.listInPages(ctx); err != nil {
				return err
			}
		}
		switch err := w.follow(ctx); {
		case w.version == "" && !apierrors.IsTooManyRequests(err):
			streams = false // Servers that cannot stream a list say so in several ways.
		case apierrors.IsTooManyRequests(err) || errors.Is(err, errEndedAtOnce):
			if w.refusedSince.IsZero() {
				w.refusedSince = time.Now()
			}
			if time.Since(w.refusedSince) >= refusalGrace {
				return err
			}
			sleep(ctx, wait.Jitter(refusalGrace/10, 1), nil)
		case err != nil:
			return err
		}
	}
	return ctx.Err()
}

func (w *watcher[O, T]) interrupt(err error) {
	if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) {
		w.client.reporter.failed(w.target, err)
	}
	w.handler.Interrupted(w.history.failed(err))
	if w.handler.Missing != nil && w.inStep {
		w.handler.Missing(w.missingSince(err))
	}
	w.inStep = false
	if apierrors.IsNotFound(err) {
		select {
		case w.client.rediscover <- struct{}{}:
		default:
		}
	}
}

// missingSince allows for the failures that take a while to show.
func (w *watcher[O, T]) missingSince(err error) time.Time {
	switch {
	case utilnet.IsHTTP2ConnectionLost(err):
		return time.Now().Add(-deadConnectionTime)
	case !w.refusedSince.IsZero():
		return w.refusedSince
	}
	return time.Now()
}

// follow makes one watch request, which begins with a streamed list if there is no version to go on from.
func (w *watcher[O, T]) follow(ctx context.Context) error {
	options := metav1.ListOptions{
		ResourceVersion: w.version, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(wait.Jitter(minWatchTimeout, 1).Seconds())),
	}
	if w.version == "" {
		options.SendInitialEvents, options.ResourceVersionMatch = new(true), metav1.ResourceVersionMatchNotOlderThan
	}
	events, err := w.watch(ctx, options)
	if err != nil {
		return err
	}
	defer events.Close()
	// A list alone proves nothing: the server may list, and still refuse every watch.
	settled := time.AfterFunc(max(settleTime, 2*w.refusedAfter), func() { w.client.reporter.recovered(w.target) })
	began := time.Now()
	err = w.readEvents(events)
	switch lasted, advanced := !settled.Stop(), w.version != options.ResourceVersion; {
	case apierrors.IsTooManyRequests(err) && !advanced:
		w.refusedAfter = min(time.Since(began), refusalGrace)
	case lasted:
		w.refusedSince, w.refusedAfter = time.Time{}, 0
	case err == nil && !advanced:
		return errEndedAtOnce
	}
	return err
}

// readEvents returns nil when the stream ends or breaks, as the next request can go on from the version.
func (w *watcher[O, T]) readEvents(events watch.Decoder) error {
	var initial []*T
	for {
		eventType, object, err := events.Decode()
		if err != nil {
			return nil //nolint:nilerr // If the cause lasts, the next request fails or ends at once.
		}
		if eventType == watch.Error {
			return apierrors.FromObject(object)
		}
		typed, ok := object.(O)
		metadata, err := meta.Accessor(object)
		if !ok || err != nil {
			return fmt.Errorf("the API server sent a %T", object)
		}
		if eventType == watch.Bookmark {
			if w.version != "" {
				w.version = metadata.GetResourceVersion()
			} else if metadata.GetAnnotations()[metav1.InitialEventsAnnotationKey] == "true" {
				w.listed(initial, metadata.GetResourceVersion())
				initial = nil
			}
			continue
		}
		if w.version != "" {
			w.version = metadata.GetResourceVersion()
		}
		switch item := w.handler.Trim(typed); {
		case item == nil:
		case w.version == "":
			initial = append(initial, item)
		case eventType == watch.Deleted:
			w.handler.Deleted(item)
		default:
			w.handler.Changed(item)
		}
	}
}

// listInPages names no resource version, with which the server might send everything at once, or from an old cache.
func (w *watcher[O, T]) listInPages(ctx context.Context) error {
	var items []*T
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := w.list(ctx, options)
		if options.Continue != "" && (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) {
			// The same pages would take as long again. client-go asks for all at once, which may not fit in memory.
			items, options = nil, metav1.ListOptions{Limit: options.Limit * pageGrowth}
			w.client.reporter.Logger.Warn("A list expired before its last page; it begins again with larger pages",
				zap.Stringer("resource", w.target), zap.Int64("page_size", options.Limit))
			continue
		}
		if err != nil {
			return err
		}
		if err := meta.EachListItem(page, func(object runtime.Object) error {
			if item := w.handler.Trim(object.(O)); item != nil {
				items = append(items, item)
			}
			return nil
		}); err != nil {
			return err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return err
		}
		if options.Continue = position.GetContinue(); options.Continue == "" {
			w.listed(items, position.GetResourceVersion())
			return nil
		}
	}
}

func (w *watcher[O, T]) listed(items []*T, version string) {
	w.version, w.inStep = version, true
	w.history.synced()
	w.handler.Listed(items)
}

// channelDecoder gives a watch of client-go's clients the form of watchJSON's.
type channelDecoder struct{ watch.Interface }

func (d channelDecoder) Decode() (watch.EventType, runtime.Object, error) {
	event, open := <-d.ResultChan()
	if !open {
		return "", nil, io.EOF
	}
	return event.Type, event.Object, nil
}

func (d channelDecoder) Close() { d.Stop() }
