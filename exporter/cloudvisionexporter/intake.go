package cloudvisionexporter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/delivery"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/outbox"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/questions"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/throttle"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// maxListedRejections keeps the error for a batch of bad records readable.
const maxListedRejections = 10

// intake takes the pipeline's records into the outbox, and tells of those that it cannot.
type intake struct {
	outbox    *outbox.Outbox
	sender    *delivery.Sender
	telemetry *telemetry
	logger    *zap.Logger

	skippedJobsLog, refusalLog, invalidLog *throttle.Log

	mu      sync.Mutex
	current questions.IntakeStatus
}

func newIntake(box *outbox.Outbox, s *delivery.Sender, telemetry *telemetry, logger *zap.Logger) *intake {
	return &intake{
		outbox: box, sender: s, telemetry: telemetry, logger: logger,
		skippedJobsLog: throttle.NewKeyLog(logger), refusalLog: throttle.NewFailureLog(logger), invalidLog: throttle.NewKeyLog(logger),
	}
}

func (in *intake) status() questions.IntakeStatus {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.current
}

func (in *intake) note(change func(*questions.IntakeStatus)) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change(&in.current)
}

func (in *intake) consume(ctx context.Context, logs plog.Logs) error {
	err := in.admit(ctx, logs)
	if consumererror.IsPermanent(err) {
		in.invalidLog.Log(zap.ErrorLevel, "Invalid records are dropped", zap.Error(err))
	} else if err != nil {
		in.refusalLog.Log(zap.WarnLevel, "Records are refused, and their sender must try again", zap.Error(err))
	}
	return err
}

// admit returns once the records are saved. It never waits for CloudVision.
func (in *intake) admit(ctx context.Context, logs plog.Logs) error {
	updates, invalid := in.read(ctx, logs)
	due, err := in.outbox.Admit(ctx, updates)
	if err != nil {
		return err
	}
	in.sender.Schedule(due)
	in.reportSkips(ctx, updates)

	noRoom := 0
	for i := range updates {
		switch u := &updates[i]; u.Admission {
		case outbox.Stale:
			in.telemetry.recordSkipped(ctx, reasonStale)
		case outbox.Full:
			in.telemetry.recordSkipped(ctx, reasonOutboxFull)
			noRoom++
		case outbox.FromTheFuture:
			in.telemetry.recordSkipped(ctx, reasonInvalid)
			invalid = append(invalid, fmt.Errorf("%s: its timestamp, %s, is over %.0f hours ahead; check the sender's clock",
				u.Key, u.Time.Format(time.RFC3339), record.MaxClockSkew.Hours()))
		}
	}
	// A permanent error would stop the caller from sending the batch again, so invalid records wait for that retry.
	if noRoom > 0 {
		return fmt.Errorf("the outbox is full (max_outbox_keys is %d): %d records of new jobs or nodes must be sent again",
			in.outbox.Settings.MaxKeys, noRoom)
	}
	if i := slices.IndexFunc(invalid, func(err error) bool { return errors.Is(err, outbox.ErrNoLocation) }); i >= 0 {
		return invalid[i]
	}
	if len(invalid) > 0 {
		in.note(func(s *questions.IntakeStatus) { s.LastInvalid, s.InvalidError = time.Now(), invalid[0] })
	}
	return rejection(invalid)
}

// read picks our records out of a batch.
func (in *intake) read(ctx context.Context, logs plog.Logs) (updates []outbox.Update, invalid []error) {
	for _, resourceLogs := range logs.ResourceLogs().All() {
		resource := record.ReadResource(resourceLogs.Resource())
		for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
			for _, log := range scopeLogs.LogRecords().All() {
				if record.IsObservation(log) {
					in.note(in.warnOfMissingProcessor)
				}
				if !record.IsStateChange(log) {
					continue
				}
				event, skipped, err := record.ReadStateChange(resource, log)
				var u outbox.Update
				if err == nil {
					u, err = in.outbox.Settings.NewUpdate(event, peer.IsRepeatable(ctx))
				}
				if errors.Is(err, outbox.ErrNoMAC) {
					continue
				}
				if errors.Is(err, outbox.ErrNoLocation) {
					in.note(func(s *questions.IntakeStatus) { s.LastWithoutLocation = time.Now() })
				}
				if err != nil {
					in.telemetry.recordSkipped(ctx, reasonInvalid)
					invalid = append(invalid, fmt.Errorf("%s: %w", outbox.KeyOf(event), err))
					continue
				}
				in.telemetry.valuesSkipped(ctx, reasonInvalid, skipped)
				updates = append(updates, u)
			}
		}
	}
	return updates, invalid
}

func (in *intake) warnOfMissingProcessor(s *questions.IntakeStatus) {
	if s.MissingProcessor {
		return
	}
	s.MissingProcessor = true
	in.logger.Warn("The `lifecycle` processor is missing from this pipeline, so nothing that the receivers see " +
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

func (in *intake) reportSkips(ctx context.Context, updates []outbox.Update) {
	for i := range updates {
		if reason, isNew := updates[i].NewSkip(); isNew {
			in.reportSkip(ctx, &updates[i], reason)
		}
	}
}

func (in *intake) reportSkip(ctx context.Context, u *outbox.Update, reason outbox.SkipReason) {
	level, hint := zap.InfoLevel, "`allocation: node` would send its nodes"
	switch reason {
	case outbox.SkipNoNodes:
		level, hint = zap.WarnLevel, "`allocation: auto` would send its MACs"
	case outbox.SkipUnresolvedNICs:
		level, hint = zap.WarnLevel, "check its pods' network status and claims"
	case outbox.SkipNoFabricNIC, outbox.SkipNoList:
	}
	in.telemetry.jobSkipped(ctx, reason)
	in.skippedJobsLog.Log(level, "A job is not sent to CloudVision: "+reason.Cause()+"; "+hint, zap.String("reason", string(reason)),
		zap.String("id", u.Key.ID), zap.String("name", u.Origin.Name), zap.String("namespace", u.Origin.Namespace))
}
