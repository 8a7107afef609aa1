package nodestatereceiver

import (
	"context"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
)

// nodeStateReceiver joins the parts: watches fill the cache, and the sender reports what changes in it.
type nodeStateReceiver struct {
	config    *Config
	settings  receiver.Settings
	telemetry *telemetry
	next      consumer.Logs

	// stop is nil until Start has succeeded.
	stop func()
}

// Start does not wait for the API server, which may be down or slow.
func (r *nodeStateReceiver) Start(_ context.Context, host component.Host) error {
	client, err := kube.NewClient(r.config.AuthType, kube.Observer{
		Logger: r.settings.Logger, Host: host, CountError: r.telemetry.countWatchError,
	})
	if err != nil {
		return err
	}
	cache := newCache(r.config, r.telemetry.noteSkipped)
	sender := newSender(cache, r.settings, r.next)
	cache.changed = sender.schedule
	watches := &watches{client: client, config: r.config, cache: cache, logger: r.settings.Logger}

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { sender.pump.Run(ctx) })
	running.Go(func() { watches.followStates(ctx) })
	running.Go(func() { watches.followNodes(ctx) })
	r.stop = func() {
		cancel()
		running.Wait()
		client.Close()
	}
	return nil
}

func (r *nodeStateReceiver) Shutdown(context.Context) error {
	if r.stop != nil {
		r.stop()
	}
	r.telemetry.metrics.Shutdown()
	return nil
}
