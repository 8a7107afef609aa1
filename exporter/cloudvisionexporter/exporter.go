package cloudvisionexporter

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/delivery"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/questions"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// cloudVisionExporter joins the parts: the intake fills the outbox, and the sender empties it.
type cloudVisionExporter struct {
	settings  exporter.Settings
	config    *Config
	telemetry *telemetry
	links     *peer.Links

	// These are set by Start.
	intake *intake
	// reader is nil in a dry run.
	reader             *delivery.RunReader
	unregister, unlink func()
}

// Verify implements election.Verifier.
func (e *cloudVisionExporter) Verify(ctx context.Context, host component.Host) error {
	_, err := e.connect(ctx, host)
	if e.config.DryRun {
		err = nil
	}
	return errors.Join(err, statestore.VerifyShared(host, e.config.Storage))
}

func (e *cloudVisionExporter) Start(ctx context.Context, host component.Host, term *election.Term) error {
	settings, logger := e.config.outboxSettings(), e.settings.Logger
	cloudVision, clientErr := e.connect(ctx, host)
	var api delivery.Caller = cloudVision
	if settings.DryRun {
		// A dry run uses the client only for reads on request, so it starts without one too.
		api = computejob.CallLogger{Base: settings.Endpoint, Logger: logger}
	} else if clientErr != nil {
		return clientErr
	}
	store, err := statestore.Open(ctx, host, e.config.Storage, outbox.StateOwner(e.settings.ID, logger))
	if err != nil {
		return err
	}
	health := delivery.NewHealth(host, logger)
	box := outbox.New(store, settings, logger, health)
	fromDryRun, err := box.Resume(ctx, term != nil)
	if err != nil {
		return errors.Join(err, store.Close(ctx))
	}

	// From here on, Shutdown closes what has been opened.
	e.intake = newIntake(box, delivery.NewSender(box, api, term, health, e.telemetry, logger), e.telemetry, logger)
	e.intake.reportSkips(ctx, fromDryRun)
	e.intake.sender.Start(e.config.MaxConcurrentRequests)
	link := &peer.Link{}
	if !settings.DryRun {
		e.reader, err = delivery.NewRunReader(ctx, e.intake.sender, cloudVision, store, logger)
		link.Runs = e.reader
	}
	// Otherwise an exporter that is new, or has new settings, would hear of each job and node only when that changes.
	if store.IsNew() || !settings.DryRun && len(box.Outdated()) > 0 {
		link.AskForCatchUp()
	}
	e.unlink = e.links.Add(link)
	e.unregister = (&questions.Answerer{
		Outbox: box, Sender: e.intake.sender, Health: health, Term: term, Intake: e.intake.status,
		Client: cloudVision, ClientErr: clientErr, InsecureSkipVerify: e.config.ClientConfig.TLS.InsecureSkipVerify,
	}).Register(host, e.settings.ID)
	return errors.Join(err, e.telemetry.observe(box))
}

// connect gives nil for a dry run that has no credentials.
func (e *cloudVisionExporter) connect(ctx context.Context, host component.Host) (*computejob.Client, error) {
	if e.config.DryRun && !e.config.hasCredentials() {
		return nil, nil
	}
	base, err := computejob.URL(e.config.ClientConfig.Endpoint)
	if err != nil {
		return nil, err
	}
	httpConfig := e.config.ClientConfig
	if keepalive := httpConfig.Keepalive.Get(); keepalive != nil && keepalive.MaxIdleConnsPerHost == 0 {
		// Go's default of 2 would cost most calls a TLS handshake.
		keepalive.MaxIdleConnsPerHost = e.config.MaxConcurrentRequests
	}
	httpClient, err := httpConfig.ToClient(ctx, host.GetExtensions(), e.settings.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	secrets := computejob.Credentials{Token: string(e.config.Token), TokenFile: e.config.TokenFile}
	for _, value := range httpConfig.Headers.Iter {
		secrets.HeaderValues = append(secrets.HeaderValues, string(value))
	}
	return computejob.NewClient(base, httpClient, secrets, e.settings.Logger)
}

func (e *cloudVisionExporter) Shutdown(ctx context.Context) error {
	e.telemetry.builder.Shutdown()
	if e.intake == nil {
		return nil
	}
	e.unregister()
	e.unlink()
	e.intake.sender.Stop(ctx)
	if e.reader != nil {
		e.reader.Close(ctx)
	}
	if size, _ := e.intake.outbox.Backlog(); size > 0 && e.config.Storage == nil {
		e.settings.Logger.Warn("Undelivered records are lost, as no `storage` is set", zap.Int("keys", size))
	}
	return e.intake.outbox.Close(context.WithoutCancel(ctx))
}
