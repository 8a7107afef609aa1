package pipeline

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

var errNotRunning = errors.New("the process is not running")

// History gives the job_history exporter as fabric_api would ask it, or nil if it is not running.
func (p *Pipeline) History() fabricapi.History {
	return p.host.registered("job_history").History
}

// Answerer gives the component of that id as fabric_api would ask it. It is zero unless the component runs.
func (p *Pipeline) Answerer(id string) fabricapi.Answerer { return p.host.registered(id) }

// Resend has the processor send all that is open again, as `fabricctl resend` does.
func (p *Pipeline) Resend(ctx context.Context) error {
	resender := p.host.registered("lifecycle").Resender
	if resender == nil {
		return errNotRunning
	}
	_, err := resender.Resend(ctx)
	return err
}

// Gateway is a collector with only the job_history exporter, which therefore has no processor to ask for what is open.
// It can be started and stopped many times, and each Start reads the fields anew. Calls of its methods must not overlap.
type Gateway struct {
	// HistoryDirectory holds the SQLite file.
	HistoryDirectory string
	// Logger is optional.
	Logger *zap.Logger

	host    *host
	running exporter.Logs
}

// Start creates the exporter anew. Call Stop even if it fails.
func (g *Gateway) Start(ctx context.Context) (err error) {
	if g.running != nil {
		return errors.New("the gateway is already running")
	}
	g.host = newHost()
	if g.running, err = g.host.createHistory(ctx, g.HistoryDirectory, g.Logger); err != nil {
		return err
	}
	return g.running.Start(ctx, g.host)
}

// Stop does nothing if the gateway is not running.
func (g *Gateway) Stop(ctx context.Context) error {
	running := g.running
	if g.running = nil; running == nil {
		return nil
	}
	return running.Shutdown(ctx)
}

// ConsumeLogs refuses while the gateway is not running.
func (g *Gateway) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	if g.running == nil {
		return errNotRunning
	}
	return g.running.ConsumeLogs(ctx, logs)
}

// History gives the exporter as fabric_api would ask it, or nil if it is not running.
func (g *Gateway) History() fabricapi.History {
	return g.host.registered("job_history").History
}

func (h *host) createHistory(ctx context.Context, directory string, logger *zap.Logger) (exporter.Logs, error) {
	factory := jobhistoryexporter.NewFactory()
	h.exporters = append(h.exporters, factory)
	config := factory.CreateDefaultConfig()
	if err := unmarshal(confmap.NewFromStringMap(map[string]any{"job_history::directory": directory}), "job_history", config); err != nil {
		return nil, err
	}
	id, telemetry := settingsFor(factory, logger)
	return factory.CreateLogs(ctx, exporter.Settings{ID: id, TelemetrySettings: telemetry}, config)
}
