package sharedreceiver

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
)

// CountRecords adds the Collector's standard counts of accepted and refused records to a consumer.
func CountRecords(settings receiver.Settings, next consumer.Logs) (consumer.Logs, error) {
	report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{
		ReceiverID: settings.ID, Transport: "http", LongLivedCtx: true, ReceiverCreateSettings: settings,
	})
	if err != nil {
		return nil, err
	}
	return consumer.NewLogs(func(ctx context.Context, logs plog.Logs) error {
		ctx, count := report.StartLogsOp(ctx), logs.LogRecordCount()
		err := next.ConsumeLogs(ctx, logs)
		report.EndLogsOp(ctx, settings.ID.Type().String(), count, err)
		return err
	})
}
