package kube

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
)

// pageSize bounds how many whole objects are in memory at once where the server cannot stream a list.
const pageSize = 200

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
}

// Watch lists and watches until ctx ends, whatever fails.
//
// It drives client-go's reflector straight into the handler. A shared informer would add a second cache
// with an entry for each object, wanted or not, and would hide the moments at which a list is complete.
func Watch[O runtime.Object, T any](ctx context.Context, collection Collection[O], handler Handler[O, T]) {
	w := &watcher[O, T]{Collection: collection, handler: handler}
	defer w.client.reporter.forget(w.target)

	// The reflector's own log lines would repeat what the reporter logs once.
	ctx = logr.NewContext(ctx, logr.Discard())
	retry := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.5, Cap: 10 * time.Second, Steps: math.MaxInt}
	_ = retry.DelayWithReset(clock.RealClock{}, time.Minute).Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		w.run(ctx)
		return false, nil
	})
}

// watcher is the reflector's store.
type watcher[O runtime.Object, T any] struct {
	Collection[O]
	handler Handler[O, T]
	history syncHistory
}

// run makes a new reflector each time, as one that has run would accept an old list from a lagging server.
func (w *watcher[O, T]) run(ctx context.Context) {
	source := &cache.ListWatch{ListWithContextFunc: w.listInPages, WatchFuncWithContext: w.openWatch}
	err := cache.NewReflectorWithOptions(source, nil, w, cache.ReflectorOptions{
		Name: w.target.String(), TypeDescription: w.target.resource,
	}).ListAndWatchWithContext(ctx)
	if ctx.Err() != nil {
		return
	}
	// A watch that expires ends without an error.
	if err != nil {
		w.client.reporter.failed(w.target, err)
	}
	w.handler.Interrupted(w.history.failed(err))
	if apierrors.IsNotFound(err) {
		select {
		case w.client.rediscover <- struct{}{}:
		default:
		}
	}
}

func (w *watcher[O, T]) openWatch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := w.watch(ctx, options)
	if utilnet.IsConnectionRefused(err) {
		// The reflector retries this type of error without returning, so the watch would stay Synced through an outage.
		return nil, errors.New(err.Error())
	}
	return events, err
}

// listInPages ignores the reflector's options: with their resource version, the server may send everything at once.
func (w *watcher[O, T]) listInPages(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	all := &metainternal.List{}
	options := metav1.ListOptions{Limit: pageSize}
	for {
		page, err := w.list(ctx, options)
		if err != nil {
			return nil, err
		}
		if err := meta.EachListItem(page, func(object runtime.Object) error {
			small, err := w.trim(object)
			if small != nil {
				all.Items = append(all.Items, &trimmed[T]{small})
			}
			return err
		}); err != nil {
			return nil, err
		}
		position, err := meta.ListAccessor(page)
		if err != nil {
			return nil, err
		}
		if options.Continue = position.GetContinue(); options.Continue == "" {
			all.ResourceVersion = position.GetResourceVersion()
			return all, nil
		}
	}
}

// trim also accepts its own output, which is what Replace is given.
func (w *watcher[O, T]) trim(object any) (*T, error) {
	switch object := object.(type) {
	case *T:
		return object, nil
	case *trimmed[T]:
		return object.value, nil
	case O:
		return w.handler.Trim(object), nil
	}
	return nil, fmt.Errorf("the API server sent a %T for %s", object, w.target)
}

// Transformer trims each object of a streamed list as it arrives.
func (w *watcher[O, T]) Transformer() cache.TransformFunc {
	return func(object any) (any, error) { return w.trim(object) }
}

func (w *watcher[O, T]) Replace(objects []any, _ string) error {
	var items []*T
	for _, object := range objects {
		if err := w.forward(object, func(item *T) { items = append(items, item) }); err != nil {
			return err
		}
	}
	w.history.synced()
	w.client.reporter.recovered(w.target)
	w.handler.Listed(items)
	return nil
}

func (w *watcher[O, T]) Add(object any) error    { return w.forward(object, w.handler.Changed) }
func (w *watcher[O, T]) Update(object any) error { return w.forward(object, w.handler.Changed) }
func (w *watcher[O, T]) Delete(object any) error { return w.forward(object, w.handler.Deleted) }
func (*watcher[O, T]) Resync() error             { return nil }

func (w *watcher[O, T]) forward(object any, to func(*T)) error {
	item, err := w.trim(object)
	if item != nil {
		to(item)
	}
	return err
}

// trimmed lets a small form stand in a list of API objects.
type trimmed[T any] struct{ value *T }

func (*trimmed[T]) GetObjectKind() schema.ObjectKind { return schema.EmptyObjectKind }
func (t *trimmed[T]) DeepCopyObject() runtime.Object { return &trimmed[T]{t.value} }
