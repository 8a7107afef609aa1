package jobhistoryexporter

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/questions"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/election"
	"github.com/fabricjobs/otelcol-cloudvision/internal/peer"
	"github.com/fabricjobs/otelcol-cloudvision/internal/postgres"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

type historyExporter struct {
	settings  exporter.Settings
	config    *Config
	telemetry *telemetry
	links     *peer.Links

	missingProcessor, firstInvalid sync.Once

	// These are set by Start.
	writer             *writer
	unregister, unlink func()
}

// Verify implements election.Verifier.
func (e *historyExporter) Verify(_ context.Context, host component.Host) error {
	if e.config.DSN == "" {
		e.settings.Logger.Warn("No `dsn` is set, so each replica keeps a history of its own, which lacks the times when another led")
	}
	_, err := e.newEngine(host)
	return err
}

func (e *historyExporter) newEngine(host component.Host) (database.Engine, error) {
	if e.config.DSN == "" {
		return database.SQLite(e.config.Directory, e.settings.ID), nil
	}
	name := postgres.DefaultName
	if elector, _ := election.Find(host); elector != nil { // The follower has reported any error.
		name = elector.Name()
	}
	return database.PostgreSQL(e.config.DSN, e.settings.ID, cmp.Or(e.config.Name, name), e.config.Directory, e.settings.Logger)
}

func (e *historyExporter) Start(ctx context.Context, host component.Host, term *election.Term) error {
	engine, err := e.newEngine(host)
	if err != nil {
		return err
	}
	// An alert on increase() misses the first loss of a series that did not begin at 0.
	e.telemetry.count(ctx, resultLost, 0)
	link := &peer.Link{}
	w := newWriter(e.config, database.New(engine, store.Schema(), term), host, link, e.settings.Logger, e.telemetry)
	if err := w.start(ctx); err != nil {
		return err
	}
	e.writer, e.unlink = w, e.links.Add(link)
	e.unregister = (&answerer{questions.New(w.db, e.config.Retention, w.present), w}).register(host, e.settings.ID)
	return nil
}

func (e *historyExporter) Shutdown(context.Context) error {
	e.telemetry.builder.Shutdown()
	if e.writer == nil {
		return nil
	}
	e.unregister()
	e.unlink()
	return e.writer.stop()
}

// consume returns once the records are committed.
func (e *historyExporter) consume(ctx context.Context, logs plog.Logs) error {
	var events []record.Event
	for _, resourceLogs := range logs.ResourceLogs().All() {
		resource := record.ReadResource(resourceLogs.Resource()).OnlyCluster()
		for _, scopeLogs := range resourceLogs.ScopeLogs().All() {
			for _, log := range scopeLogs.LogRecords().All() {
				if event, ok := e.read(ctx, resource, log); ok {
					events = append(events, event)
				}
			}
		}
	}
	if len(events) == 0 {
		return nil
	}
	return e.writer.write(ctx, events)
}

func (e *historyExporter) read(ctx context.Context, resource record.Resource, log plog.LogRecord) (record.Event, bool) {
	if record.IsObservation(log) {
		e.missingProcessor.Do(func() {
			e.settings.Logger.Warn("The `lifecycle` processor is missing from this pipeline, so nothing that the receivers see " +
				"reaches the history; add it to the pipeline's processors")
		})
	}
	if !record.IsForHistory(log) {
		return record.Event{}, false
	}
	event, err := record.ReadForHistory(resource, log)
	if event.Time.IsZero() {
		event.Time = time.Now()
	}
	if err == nil && (time.Until(event.Time) > record.MaxClockSkew || span.InstantOf(event.Time) == 0) {
		err = fmt.Errorf("its timestamp is %s; check the sender's clock", event.Time.Format(time.RFC3339))
	}
	if err = cmp.Or(err, store.Validate(event)); err != nil {
		e.telemetry.count(ctx, resultInvalid, 1)
		e.firstInvalid.Do(func() {
			e.settings.Logger.Warn("An invalid record is left out of the history; further ones are only counted", zap.String("event", string(event.Name)), zap.Error(err))
		})
	}
	return event, err == nil
}
