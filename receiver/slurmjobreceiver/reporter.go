package slurmjobreceiver

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/tracker"
)

// These are the results of a poll that gave a list. Any other's is its cause.
const resultOK, resultIncomplete = "ok", "incomplete"

var errIncomplete = errors.New("the list may lack jobs, as with PrivateData; `fabricctl check` says why")

// reporter counts every poll, logs a trouble once however long it lasts, and keeps the component's status.
type reporter struct {
	id        component.ID
	host      component.Host
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder

	// These are of the last poll.
	result     string
	unreadable bool
}

func (r *reporter) polled(ctx context.Context, status tracker.Status) {
	result, err := resultOK, status.Err
	if err != nil {
		result = string(slurmrest.CauseOf(err))
	} else if status.Doubt != tracker.NoDoubt {
		result, err = resultIncomplete, errIncomplete
	}
	r.telemetry.ReceiverSlurmJobPolls.Add(ctx, 1, metric.WithAttributes(attribute.Stringer("receiver", r.id), attribute.String("result", result)))
	switch {
	case result == r.result:
	case err != nil:
		r.logger.Warn("Cannot list all of Slurm's jobs; retrying, and no job is taken to have ended", zap.String("result", result), zap.Error(err))
		componentstatus.ReportStatus(r.host, componentstatus.NewRecoverableErrorEvent(err))
	default:
		r.logger.Info("Listing Slurm's jobs", zap.String("api_version", status.Version), zap.Int("jobs", status.Jobs))
		componentstatus.ReportStatus(r.host, componentstatus.NewEvent(componentstatus.StatusOK))
	}
	if status.UnreadableErr != nil && !r.unreadable {
		r.logger.Warn("Cannot read the record of a job, which stays as it was", zap.String("job", status.Unreadable[0]), zap.Error(status.UnreadableErr))
	}
	r.result, r.unreadable = result, status.UnreadableErr != nil
}
