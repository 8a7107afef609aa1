package sharedreceiver

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// scrapeOf gives one gauge with a series for each NIC, or nothing.
func scrapeOf(nics ...string) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	if len(nics) == 0 {
		return metrics
	}
	scope := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty()
	scope.Scope().SetName("scope")
	scope.Scope().SetVersion("1")
	metric := scope.Metrics().AppendEmpty()
	metric.SetName("nic.info")
	metric.SetDescription("A NIC.")
	metric.SetUnit("{nic}")
	points := metric.SetEmptyGauge().DataPoints()
	for _, nic := range nics {
		point := points.AppendEmpty()
		point.SetIntValue(1)
		point.Attributes().PutStr("nic", nic)
	}
	return metrics
}

func firstScope(metrics pmetric.Metrics) pmetric.ScopeMetrics {
	return metrics.ResourceMetrics().At(0).ScopeMetrics().At(0)
}

// listener writes down a batch as "-a b", where a has ended, and then spoils it, as a consumer may.
type listener struct {
	heard   string
	refusal error
}

func (*listener) Capabilities() consumer.Capabilities {
	return consumer.Capabilities{MutatesData: true}
}

func (l *listener) ConsumeMetrics(_ context.Context, metrics pmetric.Metrics) error {
	var words []string
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, point := range resource.ScopeMetrics().At(0).Metrics().At(0).Gauge().DataPoints().All() {
			word := point.Attributes().AsRaw()["nic"].(string)
			if point.Flags().NoRecordedValue() {
				word = "-" + word
			}
			words = append(words, word)
			point.Attributes().Clear()
		}
	}
	l.heard = strings.Join(words, " ")
	return l.refusal
}

func TestSeriesEnd(t *testing.T) {
	type step struct {
		present, want string
		refused       bool
	}
	for name, steps := range map[string][]step{
		"once, and before the others":        {{present: "a b", want: "a b"}, {present: "b c", want: "-a b c"}, {present: "b c", want: "b c"}},
		"when nothing is left":               {{present: "a", want: "a"}, {want: "-a"}, {}},
		"again after a refusal":              {{present: "a", want: "a"}, {want: "-a", refused: true}, {want: "-a"}, {}},
		"though only a refused batch had it": {{present: "a", want: "a", refused: true}, {want: "-a"}},
		"not if it is back":                  {{present: "a", want: "a"}, {want: "-a", refused: true}, {present: "a", want: "a"}, {want: "-a"}},
	} {
		t.Run(name, func(t *testing.T) {
			var next listener
			ender := newSeriesEnder(&next)
			for i, step := range steps {
				if next = (listener{}); step.refused {
					next.refusal = errors.New("full")
				}
				require.Equal(t, next.refusal, ender.ConsumeMetrics(t.Context(), scrapeOf(strings.Fields(step.present)...)))
				require.Equal(t, step.want, next.heard, "scrape %d", i)
			}
		})
	}
}

func TestAnEndIsOfTheSameSeries(t *testing.T) {
	var sink consumertest.MetricsSink
	ender, scrape := newSeriesEnder(&sink), scrapeOf("a")
	attributes := map[string]any{"on": true, "off": false, "text": "true", "empty": "", "long": strings.Repeat("é", 200)}
	for i := range 200 {
		attributes["label."+strconv.Itoa(i)] = "x"
	}
	require.NoError(t, firstScope(scrape).Metrics().At(0).Gauge().DataPoints().At(0).Attributes().FromRaw(attributes))
	require.NoError(t, ender.ConsumeMetrics(t.Context(), scrape))
	require.NoError(t, ender.ConsumeMetrics(t.Context(), scrapeOf()))

	scope := firstScope(sink.AllMetrics()[1])
	metric := scope.Metrics().At(0)
	assert.Equal(t, []string{"scope", "1", "nic.info", "A NIC.", "{nic}"},
		[]string{scope.Scope().Name(), scope.Scope().Version(), metric.Name(), metric.Description(), metric.Unit()})
	assert.Equal(t, attributes, metric.Gauge().DataPoints().At(0).Attributes().AsRaw())
	assert.NotZero(t, metric.Gauge().DataPoints().At(0).Timestamp())
}

func TestEndlessRefusalsKeepABoundedNumberOfSeries(t *testing.T) {
	ender := newSeriesEnder(consumertest.NewErr(errors.New("full")))
	for i := range 3 * maxEndings {
		require.Error(t, ender.ConsumeMetrics(t.Context(), scrapeOf(strconv.Itoa(i))))
	}
	assert.Len(t, ender.gauges["nic.info"].lastSeen, maxEndings)
}

func BenchmarkSeriesEnder(b *testing.B) {
	for _, size := range []int{3_600, 360_000} {
		b.Run(fmt.Sprint(size, " series"), func(b *testing.B) {
			nics := make([]string, size)
			for i := range nics {
				nics[i] = fmt.Sprintf("%060d", i)
			}
			ender := newSeriesEnder(consumertest.NewNop())
			for b.Loop() {
				require.NoError(b, ender.ConsumeMetrics(b.Context(), scrapeOf(nics...)))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*size), "ns/series")
		})
	}
}
