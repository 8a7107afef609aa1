package record

import (
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// Batch collects records for one call to a consumer.
type Batch struct {
	scope    string
	logs     plog.Logs
	resource Resource
	records  plog.LogRecordSlice
	count    int
}

// NewBatch starts a batch whose records have the given instrumentation scope.
func NewBatch(scope string) *Batch {
	return &Batch{scope: scope, logs: plog.NewLogs()}
}

// Len is the number of records so far.
func (b *Batch) Len() int { return b.count }

// Logs hands over the records. The batch must not be used afterwards.
func (b *Batch) Logs() plog.Logs { return b.logs }

func (b *Batch) add(name Name, at time.Time, resource Resource, severity plog.SeverityNumber, body string) pcommon.Map {
	if b.count == 0 || !maps.Equal(resource, b.resource) {
		resourceLogs := b.logs.ResourceLogs().AppendEmpty()
		for _, key := range slices.Sorted(maps.Keys(resource)) {
			resourceLogs.Resource().Attributes().PutStr(key, resource[key])
		}
		scopeLogs := resourceLogs.ScopeLogs().AppendEmpty()
		scopeLogs.Scope().SetName(b.scope)
		b.resource, b.records = resource, scopeLogs.LogRecords()
	}
	b.count++
	log := b.records.AppendEmpty()
	log.SetEventName(string(name))
	log.SetTimestamp(pcommon.NewTimestampFromTime(at))
	log.SetObservedTimestamp(log.Timestamp())
	log.SetSeverityNumber(severity)
	log.SetSeverityText(severity.String())
	log.Body().SetStr(body)
	return log.Attributes()
}
