// Package sharedreceiver lets one receiver, with one set of watches, serve a logs and a metrics pipeline.
package sharedreceiver

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
)

// Uses says which pipelines a receiver is in.
type Uses struct {
	// Logs is nil if it is in no logs pipeline.
	Logs    consumer.Logs
	Metrics bool
	// Listed is called once the first lists are in, so that the gauges need not wait for the next interval. It does not block.
	Listed func()
}

// Receiver is what the pipelines share.
type Receiver interface {
	election.Verifier
	// Start and Shutdown are called once, however many pipelines there are. Each term of an election gets a new Receiver.
	Start(ctx context.Context, host component.Host, uses Uses) error
	Shutdown(ctx context.Context) error
	// Scrape gives all the gauges that exist now. It may be called after Shutdown.
	Scrape(ctx context.Context) (pmetric.Metrics, error)
}

// Registry gives a factory one Receiver for each of its configurations, which the Collector
// passes as the same pointer for every signal.
type Registry[C comparable] struct {
	create   func(receiver.Settings, C) (Receiver, error)
	schedule func(C) *scraperhelper.ControllerConfig

	mu        sync.Mutex
	instances map[C]*instance
}

// NewRegistry takes a function that makes a receiver, and one that finds its collection interval.
func NewRegistry[C comparable](create func(receiver.Settings, C) (Receiver, error), schedule func(C) *scraperhelper.ControllerConfig) *Registry[C] {
	return &Registry[C]{create: create, schedule: schedule, instances: map[C]*instance{}}
}

// CreateLogs is a receiver.CreateLogsFunc.
func (r *Registry[C]) CreateLogs(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	shared, err := r.instanceFor(settings, config.(C))
	if err != nil {
		return nil, err
	}
	shared.uses.Logs, err = CountRecords(settings, next)
	return shared, err
}

// CreateMetrics is a receiver.CreateMetricsFunc.
func (r *Registry[C]) CreateMetrics(_ context.Context, settings receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	shared, err := r.instanceFor(settings, config.(C))
	if err != nil {
		return nil, err
	}
	shared.uses.Metrics = true
	gauges, err := scraper.NewMetrics(shared.scrape)
	if err != nil {
		return nil, err
	}
	m := &metricsSide{shared: shared, interval: r.schedule(config.(C)).CollectionInterval, ticks: make(chan time.Time, 1)}
	shared.uses.Listed = m.collect
	m.controller, err = scraperhelper.NewMetricsController(r.schedule(config.(C)), settings, newSeriesEnder(next),
		scraperhelper.AddMetricsScraper(settings.ID.Type(), gauges), scraperhelper.WithTickerChannel(m.ticks))
	return m, err
}

func (r *Registry[C]) instanceFor(settings receiver.Settings, config C) (*instance, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.instances[config] == nil {
		shared := &instance{uses: Uses{Listed: func() {}}, forget: sync.OnceFunc(func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			delete(r.instances, config)
		})}
		var err error
		if shared.Follower, err = election.NewFollower(settings.ID, func() (termReceiver, error) {
			created, err := r.create(settings, config)
			return termReceiver{created, &shared.uses}, err
		}); err != nil {
			return nil, err
		}
		r.instances[config] = shared
	}
	return r.instances[config], nil
}

// instance is a Receiver as a component. The Collector creates every component before it starts any, so uses is whole by then.
type instance struct {
	*election.Follower[termReceiver]
	uses   Uses
	forget func()
}

func (i *instance) Shutdown(ctx context.Context) error {
	i.forget()
	return i.Follower.Shutdown(ctx)
}

// scrape gives nothing on a standby, which ends the series that it served as the leader.
func (i *instance) scrape(ctx context.Context) (pmetric.Metrics, error) {
	if running, err := i.Running(); err == nil {
		return running.Scrape(ctx)
	}
	return pmetric.NewMetrics(), nil
}

// termReceiver is a Receiver as an election.Instance. It goes on while the lease is not renewed, so that changes wait in it.
type termReceiver struct {
	Receiver
	uses *Uses
}

func (r termReceiver) Start(ctx context.Context, host component.Host, _ *election.Term) error {
	uses := *r.uses
	uses.Listed = sync.OnceFunc(uses.Listed)
	return r.Receiver.Start(ctx, host, uses)
}

// metricsSide leaves starting and stopping the receiver to the logs pipeline, if there is one.
// Only there is it sure that the components which take its records are running.
type metricsSide struct {
	shared     *instance
	controller component.Component
	interval   time.Duration
	// ticks has the controller collect.
	ticks       chan time.Time
	stopTicking context.CancelFunc
	ticking     sync.WaitGroup
	stopOnce    sync.Once
}

func (m *metricsSide) collect() {
	select {
	case m.ticks <- time.Now():
	default:
	}
}

func (m *metricsSide) tick(ctx context.Context) {
	for ticker := time.Tick(m.interval); ; m.collect() {
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
	}
}

func (m *metricsSide) Start(ctx context.Context, host component.Host) error {
	if m.shared.uses.Logs == nil {
		if err := m.shared.Start(ctx, host); err != nil {
			return err
		}
	}
	untilShutdown, stop := context.WithCancel(context.WithoutCancel(ctx))
	m.stopTicking = stop
	m.ticking.Go(func() { m.tick(untilShutdown) })
	return m.controller.Start(ctx, host)
}

func (m *metricsSide) Shutdown(ctx context.Context) (err error) {
	if m.stopTicking != nil {
		m.stopTicking()
		m.ticking.Wait()
	}
	m.stopOnce.Do(func() { err = m.controller.Shutdown(ctx) })
	if m.shared.uses.Logs == nil {
		err = errors.Join(err, m.shared.Shutdown(ctx))
	}
	return err
}
