package cloudvisionexporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

const (
	formatVersion = 1
	// maxListedRejections keeps the error for a batch of bad records readable.
	maxListedRejections = 10
)

var _ interface {
	election.Verifier
	fabricapi.Finder
	fabricapi.Explainer
	fabricapi.Checker
	fabricapi.Resender
	fabricapi.Reconciler
} = (*cloudVisionExporter)(nil)

type cloudVisionExporter struct {
	settings  exporter.Settings
	config    *Config
	telemetry *telemetry

	missingProcessor atomic.Bool
	// lastWithoutLocation is when a record was last refused for having none.
	lastWithoutLocation    atomic.Pointer[time.Time]
	lastInvalid            atomic.Pointer[invalidRecord]
	skippedJobsLog         *throttledLog
	refusalLog, invalidLog *throttledLog

	// These are set by Start.
	term   *election.Term
	outbox *outbox
	sender *sender
	// client is nil in a dry run that has no credentials, or whose settings give clientErr.
	client     *client
	clientErr  error
	unregister func()
	// stopReading is nil unless the processor may ask what CloudVision holds.
	stopReading func()
	reader      *runReader
}

func newExporter(settings exporter.Settings, config *Config) (*cloudVisionExporter, error) {
	telemetry, err := newTelemetry(settings)
	if err != nil {
		return nil, err
	}
	return &cloudVisionExporter{
		settings:       settings,
		config:         config,
		telemetry:      telemetry,
		skippedJobsLog: newThrottledLog(settings.Logger, keyLogInterval, keyLogBurst),
		refusalLog:     newThrottledLog(settings.Logger, failureLogInterval, 1),
		invalidLog:     newThrottledLog(settings.Logger, keyLogInterval, keyLogBurst),
	}, nil
}

// Verify implements election.Verifier.
func (e *cloudVisionExporter) Verify(ctx context.Context, host component.Host) error {
	_, err := e.connect(ctx, host)
	return errors.Join(err, statestore.VerifyShared(host, e.config.Storage))
}

func (e *cloudVisionExporter) Start(ctx context.Context, host component.Host, term *election.Term) error {
	e.term = term
	api, err := e.connect(ctx, host)
	if err != nil {
		return err
	}
	store, err := statestore.Open(ctx, host, e.config.Storage, statestore.Owner{
		Kind: component.KindExporter, ID: e.settings.ID, Logger: e.settings.Logger, FormatVersion: formatVersion,
	})
	if err != nil {
		return err
	}
	health := newHealth(host, e.settings.Logger)
	box := newOutbox(store, health, e.config)
	if err = box.load(ctx); err == nil && term != nil && !e.config.DryRun {
		err = box.planRepairs(ctx)
	}
	if err == nil && !e.config.DryRun {
		err = e.followSettings(ctx, box)
	}
	if err == nil {
		err = e.resumeAfterDryRun(ctx, box)
	}
	e.reader = &runReader{cloudVisionExporter: e}
	processor, takesUp := peer.FindRunTaker(host)
	if takesUp = takesUp && !e.config.DryRun; err == nil && takesUp {
		e.reader.justStopped, err = takeStopMark(ctx, store)
	}
	if err == nil {
		err = e.telemetry.observe(box)
	}
	if err != nil {
		return errors.Join(err, store.Close(ctx))
	}
	if !e.config.DryRun {
		e.askForOutdated(host, box)
	}
	if processor, found := peer.FindRepeater(host); found && store.IsNew() {
		// Added to a running install, the exporter would otherwise hear of each job and node only when that changes.
		processor.CatchUp()
	}
	box.startSaving()
	e.outbox, e.sender = box, newSender(box, api, term, health, e.telemetry, e.settings.Logger)
	if takesUp {
		e.stopReading = processor.AddRunReader(e.reader)
	}
	e.sender.start(e.config.MaxConcurrentRequests)
	e.unregister = fabricapi.Register(host, component.KindExporter, e.settings.ID, e)
	return nil
}

func (e *cloudVisionExporter) connect(ctx context.Context, host component.Host) (caller, error) {
	base, err := apiURL(e.config.ClientConfig.Endpoint)
	if err != nil {
		return nil, err
	}
	if e.config.hasCredentials() || !e.config.DryRun {
		e.client, e.clientErr = newClient(ctx, base, e.config, host, e.settings.TelemetrySettings)
	}
	if e.config.DryRun {
		// A dry run uses the client only for reads on request, so it starts without one too.
		return callLogger{base: base, logger: e.settings.Logger}, nil
	}
	return e.client, e.clientErr
}

func (e *cloudVisionExporter) Shutdown(ctx context.Context) error {
	e.telemetry.builder.Shutdown()
	if e.sender == nil {
		return nil
	}
	e.unregister()
	e.sender.stop(ctx)
	if e.stopReading != nil {
		e.stopReading()
		// A state that has yet to be compared with CloudVision may be an old one.
		if e.reader.compared.Load() {
			putStopMark(ctx, e.outbox.store)
		}
	}
	if size, _ := e.outbox.backlog(); size > 0 && e.config.Storage == nil {
		e.settings.Logger.Warn("Undelivered records are lost, as no `storage` is set", zap.Int("keys", size))
	}
	return e.outbox.close(context.WithoutCancel(ctx))
}

func (e *cloudVisionExporter) consume(ctx context.Context, logs plog.Logs) error {
	err := e.admit(ctx, logs)
	if consumererror.IsPermanent(err) {
		e.invalidLog.log(zap.ErrorLevel, "Invalid records are dropped", zap.Error(err))
	} else if err != nil {
		e.refusalLog.log(zap.WarnLevel, "Records are refused, and their sender must try again", zap.Error(err))
	}
	return err
}

// admit returns once the records are saved. It never waits for CloudVision.
func (e *cloudVisionExporter) admit(ctx context.Context, logs plog.Logs) error {
	updates, invalid := e.read(ctx, logs)
	due, err := e.outbox.admit(ctx, updates, e.config.MaxOutboxKeys)
	if err != nil {
		return err
	}
	e.sender.schedule(due)

	noRoom := 0
	for i := range updates {
		switch u := &updates[i]; u.admission {
		case stale:
			e.telemetry.recordSkipped(ctx, reasonStale)
		case outboxFull:
			e.telemetry.recordSkipped(ctx, reasonOutboxFull)
			noRoom++
		case fromTheFuture:
			e.telemetry.recordSkipped(ctx, reasonInvalid)
			invalid = append(invalid, fmt.Errorf("%s: its timestamp, %s, is over %.0f hours ahead; check the sender's clock",
				u.key, u.time.Format(time.RFC3339), record.MaxClockSkew.Hours()))
		case newlySkipped:
			e.reportSkip(ctx, u)
		case queued, stillSkipped, unchanged:
		}
	}
	// A permanent error would stop the caller from sending the batch again, so invalid records wait for that retry.
	if noRoom > 0 {
		return fmt.Errorf("the outbox is full (max_outbox_keys is %d): %d records of new jobs or nodes must be sent again",
			e.config.MaxOutboxKeys, noRoom)
	}
	if i := slices.IndexFunc(invalid, func(err error) bool { return errors.Is(err, errNoLocation) }); i >= 0 {
		return invalid[i]
	}
	if len(invalid) > 0 {
		e.lastInvalid.Store(&invalidRecord{time.Now(), invalid[0]})
	}
	return rejection(invalid)
}

// read picks our records out of a batch.
func (e *cloudVisionExporter) read(ctx context.Context, logs plog.Logs) (updates []update, invalid []error) {
	for _, resourceLogs := range logs.ResourceLogs().All() {
		resource := record.ReadResource(resourceLogs.Resource())
		for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
			for _, log := range scopeLogs.LogRecords().All() {
				if record.IsObservation(log) && !e.missingProcessor.Swap(true) {
					e.warnOfMissingProcessor()
				}
				if !record.IsStateChange(log) {
					continue
				}
				event, skipped, err := record.ReadStateChange(resource, log)
				var u update
				if err == nil {
					u, err = newUpdate(event, e.config)
				}
				if errors.Is(err, errNoLocation) {
					e.lastWithoutLocation.Store(new(time.Now()))
				}
				if err != nil {
					e.telemetry.recordSkipped(ctx, reasonInvalid)
					invalid = append(invalid, fmt.Errorf("%s: %w", keyOf(event), err))
					continue
				}
				e.telemetry.valuesSkipped(ctx, reasonInvalid, skipped)
				updates = append(updates, u)
			}
		}
	}
	return updates, invalid
}

func (e *cloudVisionExporter) warnOfMissingProcessor() {
	e.settings.Logger.Warn("The `lifecycle` processor is missing from this pipeline, so nothing that the receivers see " +
		"reaches CloudVision; add it to the pipeline's processors")
}

func rejection(invalid []error) error {
	if len(invalid) == 0 {
		return nil
	}
	// The code makes the OTLP receiver answer 400. Without it, the sender's mistake would be a 500.
	return consumererror.NewPermanent(status.Errorf(codes.InvalidArgument, "invalid records refused: %d; the rest of the batch was kept: %v",
		len(invalid), errors.Join(invalid[:min(len(invalid), maxListedRejections)]...)))
}
