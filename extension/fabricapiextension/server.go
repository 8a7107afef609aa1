package fabricapiextension

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/extension/fabricapiextension/internal/page"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

var (
	_ fabricapi.Registry                          = (*server)(nil)
	_ extensioncapabilities.PipelineWatcher       = (*server)(nil)
	_ extensioncapabilities.ConfigSnapshotWatcher = (*server)(nil)
)

// server is the extension.
type server struct {
	*registry
	settings extension.Settings
	config   *Config
	queues   sendingQueues

	// http is nil until Start has succeeded.
	http    *http.Server
	serving sync.WaitGroup
	recent  *recentChecks
}

func (s *server) Start(ctx context.Context, host component.Host) error {
	answers := service{s.registry, s.settings.Logger, &s.queues}
	s.recent = newRecentChecks(answers)
	routes := http.NewServeMux()
	routes.Handle("/api/", newAPI(answers))
	routes.Handle("/", page.New(s.recent))
	httpServer, err := s.config.ServerConfig.ToServer(ctx, host.GetExtensions(), s.settings.TelemetrySettings, newHandler(s.config, s.registry, routes))
	if err != nil {
		return err
	}
	listener, err := s.config.ServerConfig.ToListener(ctx)
	if err != nil {
		return fmt.Errorf("endpoint: %w", err)
	}
	s.settings.Logger.Info("Answering fabricctl and browsers", zap.Stringer("endpoint", listener.Addr()), zap.Bool("read_only", s.config.readOnly()))
	s.http = httpServer
	s.serving.Go(func() {
		if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewPermanentErrorEvent(err))
		}
	})
	return nil
}

func newHandler(config *Config, members *registry, routes http.Handler) http.Handler {
	handler := forwardOnStandby(config.ReplicasEndpoint, config.timeLimit(forwardShare), members,
		withDeadline(config.timeLimit(answerShare), guard(config, limitPlans(routes))))
	if config.readOnly() {
		return refuseActions(handler)
	}
	return handler
}

// withDeadline ends a request's work while there is still time to say how far it came.
func withDeadline(limit time.Duration, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), limit)
		defer cancel()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// NotifyConfigSnapshot implements extensioncapabilities.ConfigSnapshotWatcher.
func (s *server) NotifyConfigSnapshot(_ context.Context, snapshot extensioncapabilities.ConfigSnapshot) error {
	s.queues.configure(snapshot.Effective())
	return nil
}

// Shutdown does not wait for requests, as the components that would answer them have already stopped.
func (s *server) Shutdown(context.Context) error {
	if s.http == nil {
		return nil
	}
	defer s.recent.shutdown()
	defer s.serving.Wait()
	return s.http.Close()
}
