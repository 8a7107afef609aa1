package sharedreceiver

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// maxEndings is how often a series' end is offered. It bounds what is kept for a consumer that never accepts.
const maxEndings = 100

// seriesEnder adds to each scrape a point with the no-recorded-value flag for every series that has gone.
// Without it, exporters go on showing the series until their own expiry.
//
// It takes what one mdatagen builder emits: gauges of one scope, without resource attributes, whose
// attributes are strings and booleans. It is called from one goroutine.
type seriesEnder struct {
	next    consumer.Metrics
	scope   pcommon.InstrumentationScope
	gauges  map[string]*gauge
	scrapes int
}

// gauge is what is needed to end the series of one metric.
type gauge struct {
	description, unit string
	// lastSeen has the number of the last scrape that had each series, by its packed attributes.
	// A copy of the points would take several times the room.
	lastSeen map[string]int
	// fields has the attributes that packed series refer to by index.
	fields []field
}

type field struct {
	key    string
	isBool bool
}

func newSeriesEnder(next consumer.Metrics) *seriesEnder {
	return &seriesEnder{next: next, scope: pcommon.NewInstrumentationScope(), gauges: map[string]*gauge{}}
}

func (*seriesEnder) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: true}
}

func (e *seriesEnder) ConsumeMetrics(ctx context.Context, present pmetric.Metrics) error {
	e.scrapes++
	e.remember(present)
	// The ends go first, so that an exporter never holds both a NIC's last job and its next.
	all := e.endings()
	present.ResourceMetrics().MoveAndAppendTo(all.ResourceMetrics())
	if all.ResourceMetrics().Len() == 0 {
		return nil
	}
	err := e.next.ConsumeMetrics(ctx, all)
	for _, g := range e.gauges {
		maps.DeleteFunc(g.lastSeen, func(_ string, seen int) bool {
			return seen < e.scrapes && (err == nil || e.scrapes-seen >= maxEndings)
		})
	}
	return err
}

// remember does not wait for acceptance, since a refused batch may still have reached one of several exporters.
func (e *seriesEnder) remember(present pmetric.Metrics) {
	var packed []byte
	for _, resource := range present.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			scope.Scope().CopyTo(e.scope)
			for _, metric := range scope.Metrics().All() {
				g := e.gauges[metric.Name()]
				if g == nil {
					g = &gauge{description: metric.Description(), unit: metric.Unit(), lastSeen: map[string]int{}}
					e.gauges[metric.Name()] = g
				}
				for _, point := range metric.Gauge().DataPoints().All() {
					packed = g.pack(packed[:0], point.Attributes())
					g.lastSeen[string(packed)] = e.scrapes
				}
			}
		}
	}
}

func (e *seriesEnder) endings() pmetric.Metrics {
	now := pcommon.NewTimestampFromTime(time.Now())
	scope := pmetric.NewScopeMetrics()
	for name, g := range e.gauges {
		points := pmetric.NewNumberDataPointSlice()
		for packed, seen := range g.lastSeen {
			if seen < e.scrapes {
				point := points.AppendEmpty()
				point.SetTimestamp(now)
				point.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
				point.SetIntValue(0)
				g.unpack([]byte(packed), point.Attributes())
			}
		}
		if points.Len() > 0 {
			metric := scope.Metrics().AppendEmpty()
			metric.SetName(name)
			metric.SetDescription(g.description)
			metric.SetUnit(g.unit)
			points.MoveAndAppendTo(metric.SetEmptyGauge().DataPoints())
		}
	}
	ended := pmetric.NewMetrics()
	if scope.Metrics().Len() > 0 {
		e.scope.CopyTo(scope.Scope())
		scope.MoveTo(ended.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty())
	}
	return ended
}

// pack appends each attribute as the index of its field, the length of its text, and the text.
func (g *gauge) pack(packed []byte, attributes pcommon.Map) []byte {
	for key, value := range attributes.All() {
		f := field{key: key, isBool: value.Type() == pcommon.ValueTypeBool}
		index := slices.Index(g.fields, f)
		if index < 0 {
			index, g.fields = len(g.fields), append(g.fields, f)
		}
		text := value.AsString()
		packed = binary.AppendUvarint(packed, uint64(index))
		packed = binary.AppendUvarint(packed, uint64(len(text)))
		packed = append(packed, text...)
	}
	return packed
}

func (g *gauge) unpack(packed []byte, attributes pcommon.Map) {
	number := func() uint64 {
		value, size := binary.Uvarint(packed)
		packed = packed[size:]
		return value
	}
	for len(packed) > 0 {
		f, length := g.fields[number()], number()
		if text := string(packed[:length]); f.isBool {
			attributes.PutBool(f.key, text == "true")
		} else {
			attributes.PutStr(f.key, text)
		}
		packed = packed[length:]
	}
}
