package nodestatereceiver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"
	"golang.org/x/time/rate"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/statestore"
)

// agentServer takes the agents' reports over OTLP/HTTP. A standby has none, so agents find its port closed and try again.
type agentServer struct {
	inbox    *inbox
	host     component.Host
	logger   *zap.Logger
	http     *http.Server
	listener net.Listener
	// warnings keeps thousands of agents that fail alike from filling the log. Each agent logs its own refusal.
	warnings rate.Sometimes
}

// openAgentServer does all that can fail, and leaves the caches alone.
func openAgentServer(ctx context.Context, host component.Host, settings receiver.Settings, cache *cache, health *healthCache) (*agentServer, error) {
	config := &cache.config.OTLP
	store, err := statestore.Open(ctx, host, config.Storage, statestore.Owner{Kind: component.KindReceiver, ID: settings.ID, Logger: settings.Logger})
	if err != nil {
		return nil, fmt.Errorf("otlp: %w", err)
	}
	s := &agentServer{host: host, logger: settings.Logger, warnings: rate.Sometimes{Interval: time.Minute}}
	routes := http.NewServeMux()
	routes.Handle(http.MethodPost+" "+record.AgentPath, s)
	s.inbox, err = loadInbox(ctx, store, cache, health, settings.Logger)
	if err == nil {
		s.http, err = config.ServerConfig.ToServer(ctx, host.GetExtensions(), settings.TelemetrySettings, routes)
	}
	if err == nil {
		s.listener, err = config.ServerConfig.ToListener(ctx)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("otlp: %w", err), store.Close(ctx))
	}
	return s, nil
}

func (s *agentServer) run(ctx context.Context) {
	s.inbox.replay()
	s.logger.Info("Taking the agents' reports", zap.Stringer("endpoint", s.listener.Addr()))
	var serving sync.WaitGroup
	defer serving.Wait()
	serving.Go(func() {
		if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(s.host, componentstatus.NewFatalErrorEvent(err))
		}
	})
	s.inbox.sweepUntilDone(ctx)
	// An agent whose request is cut off sends it again.
	_ = s.http.Close()
}

func (s *agentServer) close(ctx context.Context) error { return s.inbox.close(ctx) }

// ServeHTTP answers in plain text if it refuses, as confighttp does. An empty body is OTLP's answer of success.
func (s *agentServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if status, err := s.take(request); err != nil {
		s.warnings.Do(func() {
			s.logger.Warn("Refused an agent's report; this is logged once a minute at most", zap.String("from", request.RemoteAddr), zap.Error(err))
		})
		http.Error(w, err.Error(), status)
		return
	}
	w.Header().Set("Content-Type", record.AgentContentType)
}

func (s *agentServer) take(request *http.Request) (status int, err error) {
	arrived := time.Now()
	body, err := io.ReadAll(request.Body)
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request exceeds otlp::max_request_body_size, which is %d bytes", tooLarge.Limit)
	} else if err != nil {
		return http.StatusBadRequest, fmt.Errorf("reading the request: %w", err)
	}
	report, err := record.UnmarshalAgentReport(body, arrived)
	if err != nil {
		return http.StatusBadRequest, err
	}
	if err := s.inbox.take(request.Context(), report); err != nil {
		return http.StatusServiceUnavailable, fmt.Errorf("node %s: %w", report.Node, err)
	}
	return http.StatusOK, nil
}
