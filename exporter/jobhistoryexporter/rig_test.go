package jobhistoryexporter

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/metadata"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/metadatatest"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
)

type settings = map[string]any

func loadConfig(raw settings) (*Config, error) {
	config := createDefaultConfig().(*Config)
	if err := confmap.NewFromStringMap(raw).Unmarshal(config); err != nil {
		return nil, err
	}
	return config, confmap.Validate(config)
}

// rig is an exporter on a real file or, with the build tag postgres, a real server, and its host.
// Its clock is that of synctest, which begins at minute(0).
type rig struct {
	*testhost.Host
	// answerer is that of the running exporter.
	*answerer
	t         *testing.T
	directory string
	settings  settings
	factory   *factory
	// repeats counts the exporter's requests to a processor.
	repeats   atomic.Int64
	exporter  exporter.Logs
	logs      *observer.ObservedLogs
	telemetry *componenttest.Telemetry
}

// connect plays a processor that starts after the exporter.
func (r *rig) connect() {
	r.answerer = testhost.Registered(r.t, r.Host, r.id()).History.(*answerer)
	r.factory.All()[0].Connect(func() { r.repeats.Add(1) })
}

func newRig(t *testing.T, changes settings) *rig {
	r := &rig{Host: testhost.New(), t: t, directory: t.TempDir(), settings: changes}
	t.Cleanup(r.stop)
	return r
}

// withRig runs a test on a started exporter.
func withRig(t *testing.T, changes settings, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, changes)
		r.start()
		test(t, r)
	})
}

func (r *rig) tryStart() error {
	raw := r.engineSettings()
	maps.Copy(raw, r.settings)
	config, err := loadConfig(raw)
	require.NoError(r.t, err)
	core, logs := observer.New(zap.InfoLevel)
	r.logs, r.telemetry = logs, componenttest.NewTelemetry()
	set := metadatatest.NewSettings(r.telemetry)
	set.ID, set.Logger = r.id(), zap.New(core)
	r.factory = NewFactory().(*factory)
	r.exporter, err = r.factory.CreateLogs(r.t.Context(), set, config)
	require.NoError(r.t, err)
	return r.exporter.Start(r.t.Context(), r)
}

func (r *rig) start() {
	require.NoError(r.t, r.tryStart())
	r.connect()
	synctest.Wait()
}

func (r *rig) stop() {
	if r.exporter != nil {
		require.NoError(r.t, r.exporter.Shutdown(context.Background()))
		require.NoError(r.t, r.telemetry.Shutdown(context.Background()))
		r.exporter = nil
	}
}

func (*rig) id() component.ID { return component.NewID(metadata.Type) }

func (r *rig) path() string { return database.SQLite(r.directory, r.id()).String() }

func (r *rig) offer(events ...record.Event) error {
	batch := record.NewBatch("test")
	for _, event := range events {
		batch.AddEvent(event)
	}
	return r.exporter.ConsumeLogs(r.t.Context(), batch.Logs())
}

func (r *rig) consume(events ...record.Event) {
	r.t.Helper()
	require.NoError(r.t, r.offer(events...))
}

// send delivers each record on its own, and not before its timestamp.
func (r *rig) send(events ...record.Event) {
	for _, event := range events {
		sleepUntil(event.Time)
		r.consume(event)
		synctest.Wait()
	}
}

func sleepUntil(at time.Time) {
	time.Sleep(time.Until(at))
	synctest.Wait()
}

func (r *rig) who(name string, at time.Time) *fabricapi.Holders {
	r.t.Helper()
	answer, err := r.Who(r.t.Context(), fabricapi.Query{Name: name, At: at})
	require.NoError(r.t, err, name)
	return answer
}

// holders gives the ids of the runs on a thing.
func (r *rig) holders(name string, at time.Time) (ids []string) {
	r.t.Helper()
	for _, holder := range r.who(name, at).Holders {
		ids = append(ids, holder.ID)
	}
	return ids
}

func (r *rig) job(name string, at time.Time) *fabricapi.JobHistory {
	r.t.Helper()
	answer, err := r.Job(r.t.Context(), fabricapi.Query{Name: name, At: at})
	require.NoError(r.t, err, name)
	return answer
}

func (r *rig) jobs(query fabricapi.Query) *fabricapi.JobList {
	r.t.Helper()
	answer, err := r.Jobs(r.t.Context(), query)
	require.NoError(r.t, err)
	return answer
}

func (r *rig) known(at time.Time) bool { return r.jobs(fabricapi.Query{At: at}).Known }

func (r *rig) statuses() (all []fabricapi.Status) {
	for _, check := range r.Check(r.t.Context()) {
		all = append(all, check.Status)
	}
	return all
}

func (r *rig) counted(want result) int64 {
	metric, err := r.telemetry.GetMetric("otelcol_exporter_job_history_records")
	require.NoError(r.t, err)
	for _, point := range metric.Data.(metricdata.Sum[int64]).DataPoints {
		if value, _ := point.Attributes.Value("result"); value.AsString() == string(want) {
			return point.Value
		}
	}
	return 0
}

func (r *rig) rows(table string) (count int) {
	require.NoError(r.t, r.writer.db.View(r.t.Context(), func(tx *database.Tx) error {
		_, err := tx.Row("SELECT COUNT(*) FROM " + table).Into(&count)
		return err
	}))
	return count
}

func requireCode(t *testing.T, err error, code fabricapi.Code) (candidates []string) {
	t.Helper()
	var answer *fabricapi.Error
	require.ErrorAs(t, err, &answer)
	require.Equal(t, code, answer.Code, answer.Message)
	return answer.Candidates
}

// spell gives a line for each holding, with its times in minutes.
func spell(holdings []fabricapi.Holding) (lines []string) {
	for _, h := range holdings {
		line := fmt.Sprintf("%s/%s %s:%s %g-", h.Node, h.NIC, strings.TrimSuffix(h.Switch, domain), h.SwitchPort, h.From.Sub(minute(0)).Minutes())
		if !h.Until.IsZero() {
			line += fmt.Sprint(h.Until.Sub(minute(0)).Minutes())
		}
		if h.Inferred {
			line += " inferred"
		}
		if h.Approximate {
			line += " approximate"
		}
		lines = append(lines, line)
	}
	return lines
}
