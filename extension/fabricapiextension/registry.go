package fabricapiextension

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// startTimeout is how long a question waits for the pipelines to start.
const startTimeout = 5 * time.Second

// registry has the components that run.
type registry struct {
	ready     chan struct{}
	readyOnce sync.Once

	mu sync.Mutex
	// members is in the order of a pipeline, and is never changed in place.
	members  []*member
	stopping bool
}

type member struct {
	kind     component.Kind
	id       component.ID
	answerer fabricapi.Answerer
	// running ends when the component unregisters. calls is held for reading during each call.
	running context.Context
	calls   sync.RWMutex
}

func newRegistry() *registry { return &registry{ready: make(chan struct{})} }

// Register implements fabricapi.Registry.
func (r *registry) Register(kind component.Kind, id component.ID, answerer fabricapi.Answerer) (unregister func()) {
	running, stop := context.WithCancel(context.Background())
	m := &member{kind: kind, id: id, answerer: answerer, running: running}
	order := []component.Kind{component.KindReceiver, component.KindProcessor, component.KindExporter, component.KindExtension}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.members = slices.SortedFunc(slices.Values(append(slices.Clip(r.members), m)), func(a, b *member) int {
		return cmp.Or(slices.Index(order, a.kind)-slices.Index(order, b.kind), cmp.Compare(a.id.String(), b.id.String()))
	})
	return func() {
		stop()
		m.calls.Lock()
		defer m.calls.Unlock()
		r.mu.Lock()
		defer r.mu.Unlock()
		r.members = slices.DeleteFunc(slices.Clone(r.members), func(other *member) bool { return other == m })
	}
}

// Ready implements extensioncapabilities.PipelineWatcher.
func (r *registry) Ready() error {
	r.readyOnce.Do(func() { close(r.ready) })
	return nil
}

// NotReady implements extensioncapabilities.PipelineWatcher.
func (r *registry) NotReady() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stopping = true
	return nil
}

// complete fails unless every component has registered, and none has left. An answer from only some of them would mislead.
func (r *registry) complete(ctx context.Context) error {
	if err := r.started(ctx); err != nil {
		return err
	}
	if why := r.standby(ctx); why != "" {
		return fabricapi.Errorf(fabricapi.Unavailable, "%s", why)
	}
	return nil
}

// standby says why the collector's components do not run, or gives "" while they do.
func (r *registry) standby(ctx context.Context) string {
	for _, replica := range each(ctx, r, electors) {
		if why := replica.answerer.Standby(); why != "" {
			return why
		}
	}
	return ""
}

func (r *registry) registered() []*member {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.members
}

// started fails unless the Collector is between its start and its shutdown.
func (r *registry) started(ctx context.Context) error {
	select {
	case <-r.ready:
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(startTimeout):
		return fabricapi.Errorf(fabricapi.Unavailable, "the collector is still starting")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stopping {
		return fabricapi.Errorf(fabricapi.Unavailable, "the collector is shutting down")
	}
	return nil
}

// asked is a component during a call to it.
type asked[T any] struct {
	id       string
	answerer T
}

// each gives the components that fill a field of their Answerer, each with a context that ends if it stops.
func each[T comparable](ctx context.Context, r *registry, field func(fabricapi.Answerer) T) iter.Seq2[context.Context, asked[T]] {
	return func(yield func(context.Context, asked[T]) bool) {
		var none T
		for _, m := range r.registered() {
			answerer := field(m.answerer)
			if answerer != none && !m.call(ctx, func(ctx context.Context) bool { return yield(ctx, asked[T]{m.id.String(), answerer}) }) {
				return
			}
		}
	}
}

// These pick a field for each.

func stages(a fabricapi.Answerer) fabricapi.Stage           { return a.Stage }
func histories(a fabricapi.Answerer) fabricapi.History      { return a.History }
func watchers(a fabricapi.Answerer) fabricapi.Watcher       { return a.Watcher }
func planners(a fabricapi.Answerer) fabricapi.Planner       { return a.Planner }
func processors(a fabricapi.Answerer) fabricapi.Runs        { return a.Runs }
func resenders(a fabricapi.Answerer) fabricapi.Resender     { return a.Resender }
func reconcilers(a fabricapi.Answerer) fabricapi.Reconciler { return a.Reconciler }
func electors(a fabricapi.Answerer) fabricapi.Replica       { return a.Replica }

func (m *member) call(ctx context.Context, ask func(context.Context) (more bool)) (more bool) {
	m.calls.RLock()
	defer m.calls.RUnlock()
	if m.running.Err() != nil {
		return true
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(m.running, cancel)()
	return ask(ctx)
}
