package lifecycleprocessor

import (
	"context"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/processor/lifecycleprocessor/internal/metadata"
)

// jobsInAWarning keeps a log line to a size that log backends take.
const jobsInAWarning = 100

// reporter shows how the processor is doing, in its log, metrics and status.
type reporter struct {
	id        component.ID
	logger    *zap.Logger
	host      component.Host
	telemetry *metadata.TelemetryBuilder

	outgoing metric.Int64Counter

	firstUnreadable, firstReplaced, firstDropped sync.Once
	// These are guarded by the store's lock.
	writesFail, readsFail bool
}

// attributes adds the processor's id, which keeps the series of two instances apart.
func (r *reporter) attributes(others ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributes(append(others, attribute.Stringer("processor", r.id))...)
}

func (r *reporter) emitted(ctx context.Context, events []record.Event) {
	for _, event := range events {
		r.telemetry.ProcessorLifecycleRecords.Add(ctx, 1, r.attributes(attribute.String("event", string(event.Name))))
	}
}

// newOutgoingCounter gives processorhelper's own counter, which counts only the records that pass straight through.
func newOutgoingCounter(settings component.TelemetrySettings) (metric.Int64Counter, error) {
	return settings.MeterProvider.Meter("go.opentelemetry.io/collector/processor/processorhelper").Int64Counter("otelcol_processor_outgoing_items",
		metric.WithDescription("Number of items emitted from the processor. [Alpha]"), metric.WithUnit("{item}"))
}

func (r *reporter) sent(count int) {
	r.outgoing.Add(context.Background(), int64(count), r.attributes(attribute.String("otel.signal", "logs")))
}

func (r *reporter) replaced(ctx context.Context, count int) {
	if count > 0 {
		r.telemetry.ProcessorLifecycleSkippedValues.Add(ctx, int64(count), r.attributes(attribute.String("reason", "replaced_record")))
		r.firstReplaced.Do(func() {
			r.logger.Warn("Too many records of one job or node are refused, so some that later ones replace are dropped; further ones are only counted")
		})
	}
}

func (r *reporter) droppedHoldings(count int) {
	r.telemetry.ProcessorLifecycleSkippedValues.Add(context.Background(), int64(count), r.attributes(attribute.String("reason", "refused_holdings")))
	r.firstDropped.Do(func() {
		r.logger.Warn("Too many records of holdings are refused, so the oldest are dropped; further ones are only counted. " +
			"A history that lacks one does not know that time")
	})
}

func (r *reporter) skipped(ctx context.Context, reason string) {
	r.telemetry.ProcessorLifecycleSkippedValues.Add(ctx, 1, r.attributes(attribute.String("reason", reason)))
}

func (r *reporter) unreadable(ctx context.Context, err error) {
	r.skipped(ctx, "unreadable_observation")
	r.firstUnreadable.Do(func() {
		r.logger.Error("Dropped an observation that cannot be read; further ones are only counted. "+
			"Does a processor before this one change it?", zap.Error(err))
	})
}

func (r *reporter) tooLarge(ctx context.Context, workload record.Workload) {
	r.skipped(ctx, "over_limit")
	r.logger.Warn("A run has held more nodes or NICs than its finish has room for; further ones, or their details, are left out of it",
		zap.Stringer("job", workload))
}

func (r *reporter) corruptPast(workload record.Workload, err error) {
	r.logger.Error("A stored list of a job's earlier pods and NICs is corrupt, so its finish will lack them", zap.Stringer("job", workload), zap.Error(err))
}

func (r *reporter) leftOpen(message, receiver string, jobs []string) {
	slices.Sort(jobs)
	for some := range slices.Chunk(jobs, jobsInAWarning) {
		r.logger.Warn(message, zap.String("receiver", receiver), zap.Strings("jobs", some))
	}
}

// wrote takes the result of a write. One that works shows that the storage answers reads too.
func (r *reporter) wrote(ctx context.Context, err error) {
	if err != nil && !r.writesFail {
		r.logger.Error("Cannot save the state; changes wait in the receivers until it works again", zap.Error(err))
	} else if err == nil && r.writesFail {
		r.logger.Info("The state is being saved again")
	}
	r.setStorageStatus(ctx, err, err != nil, err != nil && r.readsFail)
}

// read takes the result of a read. One that works says nothing of writes, as a full disk can be read.
func (r *reporter) read(ctx context.Context, err error) {
	if err != nil && !r.readsFail {
		r.logger.Error("Cannot read the state; changes wait in the receivers until it works again", zap.Error(err))
	} else if err == nil && r.readsFail {
		r.logger.Info("The state is being read again")
	}
	r.setStorageStatus(ctx, err, r.writesFail, err != nil)
}

func (r *reporter) setStorageStatus(ctx context.Context, err error, writesFail, readsFail bool) {
	if err != nil {
		r.telemetry.ProcessorLifecycleStorageErrors.Add(ctx, 1, r.attributes())
	}
	switch failed, fails := r.writesFail || r.readsFail, writesFail || readsFail; {
	case fails && !failed:
		componentstatus.ReportStatus(r.host, componentstatus.NewRecoverableErrorEvent(err))
	case failed && !fails:
		componentstatus.ReportStatus(r.host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
	r.writesFail, r.readsFail = writesFail, readsFail
}
