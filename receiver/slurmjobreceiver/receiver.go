package slurmjobreceiver

import (
	"context"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/tracker"
)

// slurmJobReceiver joins the parts: polls fill the tracker, and a queue sends what changes in it.
type slurmJobReceiver struct {
	config    *Config
	settings  receiver.Settings
	next      consumer.Logs
	telemetry *metadata.TelemetryBuilder

	// stop is nil until Start has succeeded.
	stop func(context.Context)
}

func newSlurmJobReceiver(settings receiver.Settings, config *Config, next consumer.Logs) (*slurmJobReceiver, error) {
	telemetry, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &slurmJobReceiver{config: config, settings: settings, next: next, telemetry: telemetry}, err
}

// Verify implements election.Verifier.
func (r *slurmJobReceiver) Verify(ctx context.Context, host component.Host) error {
	_, err := newClient(ctx, r.config, host, r.settings.TelemetrySettings)
	return err
}

// Start does not wait for slurmrestd, which may be down or slow.
func (r *slurmJobReceiver) Start(ctx context.Context, host component.Host, _ *election.Term) error {
	client, err := newClient(ctx, r.config, host, r.settings.TelemetrySettings)
	if err != nil {
		return err
	}
	source := newObservations(tracker.New(r.config.Partitions, r.config.CollectionInterval), r.settings, r.next)
	report := &reporter{id: r.settings.ID, host: host, logger: r.settings.Logger, telemetry: r.telemetry}

	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { source.queue.Run(ctx) })
	running.Go(func() { r.pollUntilDone(ctx, client, source, report) })
	unregister := (&answerer{source: source, interval: r.config.CollectionInterval}).register(host, r.settings.ID)
	r.stop = func(ctx context.Context) {
		unregister()
		cancel()
		running.Wait()
		source.stop(ctx)
	}
	return nil
}

func (r *slurmJobReceiver) pollUntilDone(ctx context.Context, client *slurmrest.Client, source *observations, report *reporter) {
	for ticker := time.Tick(r.config.CollectionInterval); ; {
		poll, err := client.Poll(ctx)
		if ctx.Err() != nil {
			return
		}
		report.polled(ctx, source.polled(poll, err))
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
	}
}

func (r *slurmJobReceiver) Shutdown(ctx context.Context) error {
	if r.stop != nil {
		r.stop(ctx)
	}
	r.telemetry.Shutdown()
	return nil
}
