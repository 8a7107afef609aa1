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

	// maxSize, if set, is about the most that the events of one part may take. full has the parts before logs, and size is that of logs.
	maxSize, size int
	full          []plog.Logs
}

// NewBatch starts a batch whose records have the given instrumentation scope.
func NewBatch(scope string) *Batch {
	return &Batch{scope: scope, logs: plog.NewLogs()}
}

// NewSplitBatch starts a batch for as many calls as keep each within MaxSize, since a gRPC server's limit is for a whole message.
func NewSplitBatch(scope string) *Batch {
	return &Batch{scope: scope, logs: plog.NewLogs(), maxSize: MaxSize}
}

// Parts hands over the records of a split batch, in order. The batch must not be used afterwards.
func (b *Batch) Parts() []plog.Logs {
	if b.count == 0 {
		return nil
	}
	return append(b.full, b.logs)
}

func (b *Batch) makeRoom(size int) {
	if b.maxSize > 0 && b.size > 0 && b.size+size > b.maxSize {
		b.full, b.logs, b.size = append(b.full, b.logs), plog.NewLogs(), 0
	}
	b.size += size
}

// Len is the number of records so far.
func (b *Batch) Len() int { return b.count }

// Logs hands over the records. The batch must not be used afterwards.
func (b *Batch) Logs() plog.Logs { return b.logs }

func (b *Batch) add(name Name, at time.Time, resource Resource, severity plog.SeverityNumber, body string) pcommon.Map {
	if b.logs.ResourceLogs().Len() == 0 || !maps.Equal(resource, b.resource) {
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
