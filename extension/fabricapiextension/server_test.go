package fabricapiextension

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
)

func load(t *testing.T, settings map[string]any) (*Config, error) {
	t.Helper()
	config := createDefaultConfig().(*Config)
	if err := confmap.NewFromStringMap(settings).Unmarshal(config); err != nil {
		return nil, err
	}
	return config, config.Validate()
}

func TestOnlyLoopbackNeedsNoAuthenticator(t *testing.T) {
	for _, c := range []struct {
		settings map[string]any
		wantErr  string
	}{
		{map[string]any{}, ""},
		{map[string]any{"endpoint": "[::1]:1"}, ""},
		{map[string]any{"endpoint": ":8900"}, "allow_unauthenticated"},
		{map[string]any{"endpoint": "0.0.0.0:8900"}, "allow_unauthenticated"},
		{map[string]any{"endpoint": "localhost.example.com:8900"}, "allow_unauthenticated"},
		{map[string]any{"endpoint": "0.0.0.0:8900", "allow_unauthenticated": true}, ""},
		{map[string]any{"endpoint": "0.0.0.0:8900", "auth": map[string]any{"authenticator": "bearertokenauth"}}, ""},
		{map[string]any{"replicas_endpoint": "collector"}, "replicas_endpoint: must be a host and a port"},
		{map[string]any{"endpoint": "8900"}, "endpoint: must be a host and a port"},
		{map[string]any{"allowed_hosts": []any{"*.example.com"}}, "allowed_hosts"},
		{map[string]any{"endpiont": "localhost:1"}, "endpiont"},
	} {
		if _, err := load(t, c.settings); c.wantErr == "" {
			assert.NoError(t, err, c.settings)
		} else {
			assert.ErrorContains(t, err, c.wantErr, c.settings)
		}
	}
}

func newService(answerers ...fabricapi.Answerer) service {
	s := service{newRegistry(), zap.NewNop(), &sendingQueues{}}
	for _, answerer := range answerers {
		s.Register(component.KindExporter, component.MustNewID("played"), answerer)
	}
	_ = s.Ready()
	return s
}

func TestWhatARequestGets(t *testing.T) {
	config, err := load(t, map[string]any{"allowed_hosts": []any{"fabric.example.com"}})
	require.NoError(t, err)
	handler := guard(config, newAPI(newService()))
	for _, c := range []struct {
		method, url string
		header      http.Header
		want        int
	}{
		{http.MethodGet, "http://localhost:1/api/v1/check", nil, http.StatusOK},
		{http.MethodGet, "http://[::1]:1/api/v1/check", nil, http.StatusOK},
		{http.MethodGet, "http://Fabric.example.com/api/v1/check", nil, http.StatusOK},
		{http.MethodGet, "http://rebound.example.com:8900/api/v1/check", nil, http.StatusForbidden},
		{http.MethodPost, "http://localhost/api/v1/resend", nil, http.StatusOK},
		{http.MethodPost, "http://localhost/api/v1/resend", http.Header{"Origin": {"http://localhost:3000"}}, http.StatusForbidden},
		{http.MethodPost, "http://localhost/api/v1/resend", http.Header{"Sec-Fetch-Site": {"cross-site"}}, http.StatusForbidden},
		{http.MethodGet, "http://localhost/api/v1/resend", nil, http.StatusMethodNotAllowed},
		{http.MethodPost, "http://localhost/api/v1/reconcile", nil, http.StatusBadRequest},
		{http.MethodGet, "http://localhost/api/v1/who?name=a&at=soon", nil, http.StatusBadRequest},
		{http.MethodGet, "http://localhost/api/v1/who?name=a&tz=Mars", nil, http.StatusBadRequest},
		{http.MethodGet, "http://localhost/api/v1/who?name=a&tz=Local", nil, http.StatusBadRequest},
		{http.MethodGet, "http://localhost/api/v1/who?name=a", nil, http.StatusServiceUnavailable},
	} {
		request, reply := httptest.NewRequestWithContext(t.Context(), c.method, c.url, nil), httptest.NewRecorder()
		request.Header = c.header
		handler.ServeHTTP(reply, request)
		assert.Equal(t, c.want, reply.Code, "%v: %s", c, reply.Body)
		assert.Empty(t, reply.Header().Get("Access-Control-Allow-Origin"))
	}
}

func TestWhichEndpointsAreReadOnly(t *testing.T) {
	for _, c := range []struct {
		settings map[string]any
		readOnly bool
	}{
		{map[string]any{}, false},
		{map[string]any{"allow_unauthenticated": true}, false},
		{map[string]any{"read_only": true}, true},
		{map[string]any{"endpoint": ":8900", "allow_unauthenticated": true}, true},
		{map[string]any{"endpoint": ":8900", "allow_unauthenticated": true, "read_only": false}, true},
		{map[string]any{"endpoint": ":8900", "auth": map[string]any{"authenticator": "bearertokenauth"}}, false},
		{map[string]any{"endpoint": ":8900", "auth": map[string]any{"authenticator": "bearertokenauth"}, "read_only": true}, true},
		{map[string]any{"endpoint": ":8900", "tls": map[string]any{"client_ca_file": "ca.crt"}}, false},
		{map[string]any{"endpoint": ":8900", "tls": map[string]any{"cert_file": "tls.crt"}, "allow_unauthenticated": true}, true},
	} {
		config, err := load(t, c.settings)
		require.NoError(t, err)
		played := &backend{}
		s := newService(fabricapi.Answerer{Runs: played, Reconciler: played})
		server := httptest.NewServer(newHandler(config, s.registry, newAPI(s)))
		api := client.Client{Server: server.URL}
		_, err = api.Reconcile(t.Context(), nil)
		require.NoError(t, err)
		_, endErr := api.Reconcile(t.Context(), []string{"lost"})
		_, resendErr := api.Resend(t.Context())
		server.Close()
		assert.Equal(t, c.readOnly, played.ended == nil, c.settings)
		assert.Equal(t, c.readOnly, fabricapi.HasCode(endErr, fabricapi.ReadOnly), c.settings)
		assert.Equal(t, c.readOnly, fabricapi.HasCode(resendErr, fabricapi.ReadOnly), c.settings)
	}
}

func TestNothingIsAnsweredByOnlySomeComponents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := service{newRegistry(), zap.NewNop(), &sendingQueues{}}
		_, err := s.Check(t.Context())
		assert.ErrorContains(t, err, "still starting")
		require.NoError(t, s.Ready())

		unregister := s.Register(component.KindReceiver, component.MustNewID("slow"), fabricapi.Answerer{Checks: []fabricapi.CheckFunc{func(ctx context.Context) []fabricapi.Check {
			<-ctx.Done()
			return nil
		}}})
		go func() { _, _ = s.Check(t.Context()) }()
		synctest.Wait()
		require.NoError(t, s.NotReady())
		unregister() // It would block for ever if it did not end the call.
		_, err = s.Check(t.Context())
		assert.ErrorContains(t, err, "shutting down")
	})
}

// nodeInClusters finds gpu-1 in each of these clusters, and the tenant ann@acme.com.
type nodeInClusters []string

func (nodeInClusters) Names(context.Context) []string { return nil }

func (nodeInClusters) Explain(context.Context, fabricapi.Subject) []fabricapi.Step { return nil }

func (n nodeInClusters) Find(_ context.Context, name fabricapi.Name) (found []fabricapi.Subject, _ error) {
	if name.Name == "ann@acme.com" {
		return []fabricapi.Subject{{Type: fabricapi.SubjectJob, Cluster: "west", Name: name.Name}}, nil
	}
	if name.Name != "gpu-1" {
		return nil, nil
	}
	for _, cluster := range n {
		found = append(found, fabricapi.Subject{Type: fabricapi.SubjectNode, Cluster: cluster, Name: name.Name})
	}
	return found, nil
}

func TestExplainReadsAClusterAsTheHistoryDoes(t *testing.T) {
	s := newService(fabricapi.Answerer{Stage: nodeInClusters(strings.Split("a b c d e f g h i j west", " "))})
	for typed, want := range map[string]fabricapi.Subject{
		"gpu-1@West":        {Type: fabricapi.SubjectNode, Cluster: "west", Name: "gpu-1"},
		"gpu-1@typo":        {Type: fabricapi.SubjectUnknown, Cluster: "typo", Name: "gpu-1"},
		"ann@acme.com":      {Type: fabricapi.SubjectJob, Cluster: "west", Name: "ann@acme.com"},
		"ann@acme.com@west": {Type: fabricapi.SubjectJob, Cluster: "west", Name: "ann@acme.com"},
		"gpu-1@":            {Type: fabricapi.SubjectUnknown, Name: "gpu-1"},
	} {
		answer, err := s.Explain(t.Context(), typed)
		require.NoError(t, err)
		require.Len(t, answer.Subjects, 1, typed)
		assert.Equal(t, want, answer.Subjects[0].Subject, typed)
	}
	answer, err := s.Explain(t.Context(), "gpu-1")
	require.NoError(t, err)
	assert.Equal(t, []string{"gpu-1@west"}, answer.Candidates)
}

// stuckJob plays a processor with a job that has not started, and a history without any.
type stuckJob struct {
	fabricapi.History
	backend
}

func (*stuckJob) WaitingJobs() []fabricapi.WaitingJob {
	return []fabricapi.WaitingJob{{Namespace: "ml", Name: "stuck"}}
}

func (*stuckJob) Job(context.Context, fabricapi.Query) (*fabricapi.JobHistory, error) {
	return nil, fabricapi.Errorf(fabricapi.NotFound, "no such job")
}

func (*stuckJob) Diagnose(context.Context, fabricapi.Query) (*fabricapi.Diagnosis, error) {
	return nil, fabricapi.Errorf(fabricapi.NotFound, "no such job")
}

func TestAJobThatHasNotStartedIsNotJustUnknown(t *testing.T) {
	played := &stuckJob{}
	s := newService(fabricapi.Answerer{Runs: played, History: played})
	_, err := s.Job(t.Context(), fabricapi.Query{Name: "stuck"})
	assert.ErrorContains(t, err, "ml/stuck has not started")
	_, err = s.Diagnose(t.Context(), fabricapi.Query{Names: []string{"ml/stuck"}})
	assert.ErrorContains(t, err, "ml/stuck has not started")
	_, err = s.Job(t.Context(), fabricapi.Query{Name: "other/stuck"})
	assert.EqualError(t, err, "no such job")
}

// backend plays an exporter, and a processor whose run opens while the backend is read.
type backend struct {
	open, ended []string
}

func (*backend) RunID(context.Context, string) string { return "" }

func (*backend) WaitingJobs() []fabricapi.WaitingJob { return nil }

func (b *backend) OpenRuns() []string { return b.open }

func (b *backend) Unknown(context.Context) ([]fabricapi.UnknownJob, error) {
	b.open = []string{"opening"}
	return []fabricapi.UnknownJob{{ID: "opening"}, {ID: "lost"}, {ID: "spared"}, {ID: "opening-3"}}, nil
}

func (b *backend) End(_ context.Context, job fabricapi.UnknownJob) error {
	b.ended = append(b.ended, job.ID)
	return nil
}

func TestARunThatOpensDuringTheReadIsNotEnded(t *testing.T) {
	played := &backend{}
	s := newService(fabricapi.Answerer{Runs: played, Reconciler: played})
	_, err := s.Reconcile(t.Context(), []string{"lost", "opening"})
	assert.ErrorContains(t, err, "nothing was ended")
	_, err = s.Reconcile(t.Context(), []string{"opening-3"})
	assert.ErrorContains(t, err, `still runs, and the collector now calls it "opening"`)
	_, err = s.Reconcile(t.Context(), []string{"lost"})
	require.NoError(t, err)
	assert.Equal(t, []string{"lost"}, played.ended)
}

func TestTheCheckNamesOnlyJobsThatCanBeEnded(t *testing.T) {
	played := &backend{}
	checks := newService(fabricapi.Answerer{Runs: played, Reconciler: played}).checkUnknownJobs(t.Context())
	require.Len(t, checks, 1)
	assert.Equal(t, []string{"lost", "spared"}, checks[0].Names)
}

// slowBackend ends no job before the request's time is over.
type slowBackend struct{ backend }

func (*slowBackend) End(ctx context.Context, _ fabricapi.UnknownJob) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Minute):
		return nil
	}
}

func TestReconcileSaysHowFarItCameBeforeTheServerGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		config, err := load(t, nil)
		require.NoError(t, err)
		s, reply, began := newService(fabricapi.Answerer{Reconciler: &slowBackend{}}), httptest.NewRecorder(), time.Now()
		body := strings.NewReader(`{"end": ["lost", "spared"]}`)
		newHandler(config, s.registry, newAPI(s)).ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost"+fabricapi.PathReconcile, body))
		assert.Less(t, time.Since(began), config.ServerConfig.WriteTimeout)
		assert.Regexp(t, `"lost".*deadline exceeded.*"spared".*before its turn`, reply.Body.String())
	})
}
