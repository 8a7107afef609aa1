package sharedreceiver

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scraperhelper"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// spy is a Receiver, and its own configuration.
type spy struct {
	schedule scraperhelper.ControllerConfig
	calls    []string
	uses     Uses
}

func (s *spy) Start(_ context.Context, _ component.Host, uses Uses) error {
	s.calls, s.uses = append(s.calls, "start"), uses
	return nil
}

func (*spy) Verify(context.Context, component.Host) error { return nil }

func (s *spy) Shutdown(context.Context) error {
	s.calls = append(s.calls, "shutdown")
	return nil
}

func (*spy) Scrape(context.Context) (pmetric.Metrics, error) { return scrapeOf("a"), nil }

func newSpyRegistry() *Registry[*spy] {
	return NewRegistry(func(_ receiver.Settings, s *spy) (Receiver, error) {
		s.calls = append(s.calls, "create")
		return s, nil
	}, func(s *spy) *scraperhelper.ControllerConfig { return &s.schedule })
}

func TestBothPipelinesShareOneReceiverWhichTheLogsPipelineRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, host, settings := t.Context(), componenttest.NewNopHost(), receivertest.NewNopSettings(receivertest.NopType)
		registry, s := newSpyRegistry(), &spy{schedule: DefaultSchedule()}
		var sink consumertest.MetricsSink
		metrics, err := registry.CreateMetrics(ctx, settings, s, &sink)
		require.NoError(t, err)
		logs, err := registry.CreateLogs(ctx, settings, s, consumertest.NewNop())
		require.NoError(t, err)

		require.NoError(t, metrics.Start(ctx, host))
		assert.Equal(t, []string{"create"}, s.calls, "the logs pipeline's processors may not run yet")
		require.NoError(t, logs.Start(ctx, host))
		assert.True(t, s.uses.Metrics)
		assert.NotNil(t, s.uses.Logs)
		time.Sleep(45 * time.Second)
		assert.Len(t, sink.AllMetrics(), 2)
		for range 2 {
			s.uses.Listed()
			synctest.Wait()
			assert.Len(t, sink.AllMetrics(), 3)
		}
		registry.Collect()
		synctest.Wait()
		assert.Len(t, sink.AllMetrics(), 4)

		require.NoError(t, metrics.Shutdown(ctx))
		assert.Equal(t, []string{"create", "start"}, s.calls)
		require.NoError(t, errors.Join(logs.Shutdown(ctx), logs.Shutdown(ctx), metrics.Shutdown(ctx)))
		assert.Equal(t, []string{"create", "start", "shutdown"}, s.calls)
		assert.Empty(t, registry.instances)
	})
}

func TestEachConfigurationHasItsOwnReceiver(t *testing.T) {
	ctx, host, settings := t.Context(), componenttest.NewNopHost(), receivertest.NewNopSettings(receivertest.NopType)
	registry, forLogs, forMetrics := newSpyRegistry(), &spy{}, &spy{schedule: DefaultSchedule()}
	logs, err := registry.CreateLogs(ctx, settings, forLogs, consumertest.NewNop())
	require.NoError(t, err)
	metrics, err := registry.CreateMetrics(ctx, settings, forMetrics, consumertest.NewNop())
	require.NoError(t, err)
	require.NoError(t, errors.Join(logs.Start(ctx, host), metrics.Start(ctx, host), logs.Shutdown(ctx), metrics.Shutdown(ctx)))

	assert.Equal(t, []string{"create", "start", "shutdown"}, forLogs.calls)
	assert.False(t, forLogs.uses.Metrics)
	assert.Equal(t, []string{"create", "start", "shutdown"}, forMetrics.calls)
	assert.True(t, forMetrics.uses.Metrics)
	assert.Nil(t, forMetrics.uses.Logs)
}

func TestRecordsAreCounted(t *testing.T) {
	for name, refusal := range map[string]error{"accepted": nil, "refused": errors.New("full")} {
		t.Run(name, func(t *testing.T) {
			telemetry, settings := componenttest.NewTelemetry(), receivertest.NewNopSettings(receivertest.NopType)
			settings.TelemetrySettings = telemetry.NewTelemetrySettings()
			counted, err := CountRecords(settings, consumertest.NewErr(refusal))
			require.NoError(t, err)
			logs := plog.NewLogs()
			logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
			assert.Equal(t, refusal, counted.ConsumeLogs(t.Context(), logs))

			metric, err := telemetry.GetMetric("otelcol_receiver_" + name + "_log_records")
			require.NoError(t, err)
			assert.EqualValues(t, 1, metric.Data.(metricdata.Sum[int64]).DataPoints[0].Value)
		})
	}
}
