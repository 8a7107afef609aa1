package peer

import (
	"context"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Link belongs to one running exporter. The Collector starts a pipeline's exporters before its processors, so a lifecycle
// processor finds the links of those that it feeds as it starts. It connects to all that it finds, those of other pipelines too.
type Link struct {
	// Runs is nil unless the exporter can read back what its backend holds.
	Runs RunReader

	mu         sync.Mutex
	asked      bool
	processors []*func()
}

// RunReader is an exporter that can read back what its backend holds.
type RunReader interface {
	// ReadRuns gives the cluster's runs that are open, and the finished ones too if stateIsNew is set or its own state may be old.
	// After an error it is asked again.
	ReadRuns(ctx context.Context, cluster string, stateIsNew bool) ([]record.DeliveredRun, error)
}

// AskForCatchUp has every open job and node sent again, by the processors that are connected and by those that connect later.
// It does not wait for the records.
func (l *Link) AskForCatchUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.asked = true
	for _, catchUp := range l.processors {
		(*catchUp)()
	}
}

// Connect has catchUp called whenever the exporter asks, and at once if it has asked before.
func (l *Link) Connect(catchUp func()) (disconnect func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.processors = append(l.processors, &catchUp); l.asked {
		catchUp()
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.processors = slices.DeleteFunc(l.processors, func(other *func()) bool { return other == &catchUp })
	}
}

// Links is part of an exporter's factory. It has the links of the exporters that run.
type Links struct {
	mu      sync.Mutex
	running []*Link
}

// Add is called once the exporter has started.
func (l *Links) Add(link *Link) (remove func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running = append(l.running, link)
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running = slices.DeleteFunc(l.running, func(other *Link) bool { return other == link })
	}
}

// All gives those that have been added and not removed.
func (l *Links) All() []*Link {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.running)
}

// FindLinks gives those of all the exporters that run in the collector.
func FindLinks(host component.Host) (all []*Link) {
	for _, exporterType := range []string{"cloudvision", "job_history"} {
		if links, found := Factory[interface{ All() []*Link }](host, component.KindExporter, exporterType); found {
			all = append(all, links.All()...)
		}
	}
	return all
}

type repeatableKey struct{}

// WithRepeatable marks the context in which a lifecycle processor hands on its records.
func WithRepeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

// IsRepeatable reports whether records come from a processor in this collector, which can be asked for them again.
// The mark does not cross a queue or a network.
func IsRepeatable(ctx context.Context) bool { return ctx.Value(repeatableKey{}) != nil }
