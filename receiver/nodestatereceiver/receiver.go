package nodestatereceiver

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/sharedreceiver"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// feed fills the caches: from the API server, or with the reports that agents send.
type feed interface {
	// run returns when ctx ends.
	run(ctx context.Context)
	// close is called after run has returned.
	close(ctx context.Context) error
	feedAnswerer
}

// nodeStateReceiver joins the parts: a feed fills the cache, a queue sends what changes in it, and scrapes read it.
type nodeStateReceiver struct {
	config    *Config
	settings  receiver.Settings
	telemetry *telemetry
	cache     *cache
	health    *healthCache
	gauges    *metadata.MetricsBuilder

	// stop is nil until Start has succeeded.
	stop func(context.Context) error
}

func newNodeStateReceiver(settings receiver.Settings, config *Config) (sharedreceiver.Receiver, error) {
	telemetry, err := newTelemetry(settings)
	if err != nil {
		return nil, err
	}
	return &nodeStateReceiver{
		config: config, settings: settings, telemetry: telemetry,
		cache:  newCache(config, telemetry),
		health: newHealthCache(settings.Logger),
		gauges: metadata.NewMetricsBuilder(config.MetricsBuilderConfig, settings),
	}, nil
}

// Verify implements election.Verifier.
func (r *nodeStateReceiver) Verify(ctx context.Context, host component.Host) error {
	if r.config.Source == sourceOTLP {
		return r.config.OTLP.verify(ctx, host, r.settings.TelemetrySettings)
	}
	return r.config.AuthType.Verify(host)
}

func (r *nodeStateReceiver) openFeed(ctx context.Context, host component.Host) (feed, error) {
	if r.config.Source == sourceOTLP {
		return openAgentServer(ctx, host, r.settings, r.cache, r.health)
	}
	client, err := kube.NewClient(kube.Settings{
		Auth: r.config.AuthType, Namespaces: r.config.Namespaces,
		ID: r.settings.ID, Host: host, Logger: r.settings.Logger, WatchErrors: r.telemetry.metrics.ReceiverNodeStateWatchErrors,
	})
	return &watches{client: client, config: r.config, cache: r.cache, health: r.health, logger: r.settings.Logger}, err
}

// Start does not wait for the API server, which may be down or slow.
func (r *nodeStateReceiver) Start(ctx context.Context, host component.Host, uses sharedreceiver.Uses) error {
	feed, err := r.openFeed(ctx, host)
	if err != nil {
		return err
	}
	if uses.Metrics {
		jobs, found := peer.Factory[sharedreceiver.JobGauges](host, component.KindReceiver, "k8s_job")
		r.cache.useGauge(jobs)
		r.cache.listed = sync.OnceFunc(func() {
			// If the jobs were listed first, their gauges have no ports yet.
			if uses.Listed(); found {
				jobs.Collect()
			}
		})
	}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	answers := &answerer{cache: r.cache, health: r.health, feed: feed}
	var source *observations
	if uses.Logs != nil {
		source = newObservations(r.cache, r.health, r.settings, uses.Logs)
		answers.queue = source.queue
		running.Go(func() { answers.queue.Run(ctx) })
	}
	r.cache.cablingFile(r.settings.Logger).start(ctx, &running)
	r.cache.ibnetdiscoverFile(r.settings.Logger).start(ctx, &running)
	stopAwaiting := r.cache.awaitCableSources()
	running.Go(func() { feed.run(ctx) })
	unregister := answers.register(host, r.settings.ID)
	r.stop = func(ctx context.Context) error {
		unregister()
		stopAwaiting()
		if source != nil {
			source.prepareStop()
		}
		cancel()
		running.Wait()
		if source != nil {
			source.stop(ctx)
		}
		return feed.close(ctx)
	}
	return nil
}

func (r *nodeStateReceiver) Scrape(context.Context) (pmetric.Metrics, error) {
	recordFaults(r.gauges, r.health.openEpisodes(), r.cache.describe)
	return gaugesOf(r.gauges, r.cache.inventories(), r.cache.plans(), r.config.InterfaceType), nil
}

// InventoryOf implements sharedreceiver.InventoryFinder.
func (r *nodeStateReceiver) InventoryOf(node string) *record.Node { return r.cache.describe(node) }

func (r *nodeStateReceiver) Shutdown(ctx context.Context) error {
	defer r.telemetry.metrics.Shutdown()
	if r.stop == nil {
		return nil
	}
	return r.stop(ctx)
}
