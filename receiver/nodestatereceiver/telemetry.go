package nodestatereceiver

import (
	"context"

	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/receiver/nodestatereceiver/internal/metadata"
)

// skipReason says why a value of a state object was left out.
type skipReason int

const (
	skipMalformed skipReason = iota
	skipMissingName
	skipMissingMAC
	skipNotEthernet
	skipZeroMAC
	skipMulticastMAC
	skipOverLimit
	skipEmptyStatus
	skipBadCabling
	skipReasons
)

func (r skipReason) String() string {
	return [skipReasons]string{
		skipMalformed:    "malformed",
		skipMissingName:  "missing_name",
		skipMissingMAC:   "missing_mac",
		skipNotEthernet:  "not_ethernet",
		skipZeroMAC:      "zero_mac",
		skipMulticastMAC: "multicast_mac",
		skipOverLimit:    "over_limit",
		skipEmptyStatus:  "empty_status",
		skipBadCabling:   "bad_cabling",
	}[r]
}

type skipCounts [skipReasons]int32

// telemetry logs and counts the values that are left out.
type telemetry struct {
	settings receiver.Settings
	receiver attribute.KeyValue
	metrics  *metadata.TelemetryBuilder
}

func newTelemetry(settings receiver.Settings) (*telemetry, error) {
	metrics, err := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	return &telemetry{settings: settings, receiver: attribute.Stringer("receiver", settings.ID), metrics: metrics}, err
}

// noteSkipped counts only an object's new unusable values, or each of its updates would count the old ones again.
func (t *telemetry) noteSkipped(object *stateObject, before skipCounts) {
	for reason := range skipReasons {
		gained := int64(object.skipped[reason] - before[reason])
		if gained <= 0 {
			continue
		}
		t.count(reason, gained)

		logger := t.settings.Logger
		where := []zap.Field{zap.Stringer("kind", object.kind), zap.String("namespace", object.namespace), zap.String("node", object.node)}
		what := []zap.Field{zap.Stringer("reason", reason), zap.Int64("count", gained)}
		switch reason {
		case skipEmptyStatus:
			logger.Info("A state object lists no usable NIC; the node's last inventory stands", where...)
		case skipMalformed, skipOverLimit:
			logger.Warn("Left out values of a state object", append(append(where, what...), zap.Strings("nics", object.badNICs))...)
		default:
			// Healthy nodes have these, such as a VF that was never given a MAC.
			logger.Debug("Left out values of a state object", append(where, what...)...)
		}
	}
}

func (t *telemetry) count(reason skipReason, count int64) {
	t.metrics.ReceiverNodeStateSkippedValues.Add(context.Background(), count, metric.WithAttributes(t.receiver, attribute.Stringer("reason", reason)))
}

func (t *telemetry) badCabling(node *nodeObject) {
	if node.badCount > 0 {
		t.count(skipBadCabling, int64(node.badCount))
		t.settings.Logger.Warn("Left out entries of a Node's "+cablingAnnotation+" annotation; write each NIC once, as rail0=leaf-7:Ethernet12/1, with commas between them",
			zap.String("node", node.name), zap.Strings("entries", node.badEntries))
	}
}

func (t *telemetry) unknownNICs(node string, names []string) {
	if len(names) > 0 {
		t.count(skipBadCabling, int64(len(names)))
		t.settings.Logger.Warn("A Node's "+cablingAnnotation+" annotation names NICs that are none of its physical ones",
			zap.String("node", node), zap.Strings("nics", names))
	}
}
