package slurm

import (
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/testhost"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// site is a collector beside a Slurm cluster.
type site struct {
	*pipeline.Pipeline
	t           *testing.T
	cloudVision *cvsim.Server
	// label gives what who lists of a run.
	label func(fabricapi.Run) string
}

// inProcess is a transport that needs no socket.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, request)
	return recorder.Result(), nil
}

// newSite takes settings of slurm_job, in YAML's flow style. It must be called in a bubble.
func newSite(t *testing.T, slurmrestd http.Handler, settings string) *site {
	t.Helper()
	s := &site{t: t, cloudVision: cvsim.New(cvsim.Options{Token: pipeline.Token}), label: func(run fabricapi.Run) string { return run.ID }}
	s.Pipeline = &pipeline.Pipeline{
		Slurm: inProcess{slurmrestd}, CloudVision: s.cloudVision.RoundTripper(), Storage: testhost.New().Disk, HistoryDirectory: t.TempDir(),
	}
	s.configure(settings)
	t.Cleanup(func() {
		s.stop()
		assert.Empty(t, s.cloudVision.Violations())
	})
	return s
}

func (s *site) configure(settings string) {
	var err error
	s.Config, err = pipeline.ParseConfig("receivers::slurm_job: {" + settings + "}")
	require.NoError(s.t, err)
}

func (s *site) start() { require.NoError(s.t, s.Start(s.t.Context())) }

func (s *site) stop() { assert.NoError(s.t, s.Stop(context.WithoutCancel(s.t.Context()))) }

// finish gives the last record of a run's end, or a zero one.
func (s *site) finish(id string) record.Job {
	for _, event := range slices.Backward(s.Events()) {
		if event.Name == record.JobFinished && event.Job.ID == id {
			return *event.Job
		}
	}
	return record.Job{}
}

// holders is the history's answer about a node.
type holders struct {
	known bool
	// certain and possible have labels. possible has the certain ones too.
	certain, possible []string
}

func (s *site) who(node string, at time.Time) holders {
	answer, err := s.History().Who(s.t.Context(), fabricapi.Query{Name: node, At: at})
	require.NoError(s.t, err)
	got := holders{known: answer.Known && answer.ConfirmedUntil.IsZero()}
	for _, holder := range answer.Holders {
		if got.possible = append(got.possible, s.label(holder.Run)); slices.ContainsFunc(holder.Holdings, func(h fabricapi.Holding) bool { return !h.Approximate }) {
			got.certain = append(got.certain, s.label(holder.Run))
		}
	}
	return got
}

// knows reports whether the history vouches for a time.
func (s *site) knows(at time.Time) bool {
	answer, err := s.History().Jobs(s.t.Context(), fabricapi.Query{At: at})
	require.NoError(s.t, err)
	return answer.Known
}

func (s *site) check(name string) fabricapi.Check {
	checks := s.Answerer("slurm_job").Checks[0](s.t.Context())
	i := slices.IndexFunc(checks, func(check fabricapi.Check) bool { return check.Name == name })
	require.GreaterOrEqual(s.t, i, 0, "there is no check %s in %v", name, checks)
	return checks[i]
}
