//go:build slurm

package slurm_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/slurm"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// scene is one test's Slurm, collector and CloudVision. It has no Kubernetes.
type scene struct {
	t         *testing.T
	slurm     *slurm.Cluster
	collector *lab.Collector
	cv        *lab.CloudVision
	tokenFile string
	// tokens has every one that was issued, as none may show in an answer or in the log.
	tokens []string
}

// start takes further lines of slurm.conf.
func start(t *testing.T, settings ...string) *scene {
	t.Helper()
	s := prepare(t, settings...)
	s.startCollector()
	return s
}

// prepare is start, but leaves the collector to be started.
func prepare(t *testing.T, settings ...string) *scene {
	t.Helper()
	t.Parallel()
	suite.Checkout(t)
	s := &scene{t: t, tokenFile: filepath.Join(t.TempDir(), "token")}
	var err error
	s.slurm, err = slurm.Start(t.Context(), settings...)
	require.NoError(t, err)
	t.Cleanup(s.slurm.Close)
	s.cv, err = lab.StartCloudVision(cvsim.Options{})
	require.NoError(t, err)
	t.Cleanup(s.cv.Close)
	s.collector, err = lab.NewCollector(t.Context(), lab.CollectorOptions{
		Config: "testdata/collector.yaml", NoKubernetes: true, NoEvents: true,
		Endpoint: s.cv.URL, CAFile: s.cv.CAFile, Token: s.cv.Token, Location: lab.Location,
		Overrides: []string{fmt.Sprintf("receivers::slurm_job: {endpoint: %q, user: %s, token_file: %q}", s.slurm.URL(), slurm.Reader, s.tokenFile)},
	})
	require.NoError(t, err)
	t.Cleanup(s.collector.Close)
	t.Cleanup(s.finish)
	require.NoError(t, s.writeToken(time.Hour))
	return s
}

func (s *scene) finish() {
	if s.collector.Process == nil {
		return
	}
	if s.collector.Running() {
		assert.NoError(s.t, s.collector.Terminate())
	}
	assert.Empty(s.t, s.cv.Violations(), "CloudVision got calls that a correct client does not make")
	s.expectNoToken(s.collector.Log())
	if s.t.Failed() {
		s.t.Logf("The collector's log:\n%s\nslurmctld's log:\n%s\nCloudVision got:\n%s", s.collector.Log(), s.slurm.Log(), s.cv.Calls())
	}
}

func (s *scene) expectNoToken(text string) {
	s.t.Helper()
	for _, token := range s.tokens {
		assert.NotContains(s.t, text, token)
	}
}

func (s *scene) issueToken(lifespan time.Duration) string {
	s.t.Helper()
	token, err := s.slurm.Token(s.t.Context(), lifespan)
	require.NoError(s.t, err)
	s.tokens = append(s.tokens, token)
	return token
}

func (s *scene) writeToken(lifespan time.Duration) error {
	s.t.Helper()
	return os.WriteFile(s.tokenFile, []byte(s.issueToken(lifespan)+"\n"), 0o600)
}

// startCollector returns once the history vouches for the present.
func (s *scene) startCollector() {
	s.t.Helper()
	require.NoError(s.t, s.collector.Start(s.t.Context()))
	require.NoError(s.t, s.collector.WaitUntilKnown(s.t.Context()))
}

func (s *scene) waitFor(check func() error) {
	s.t.Helper()
	require.NoError(s.t, s.collector.WaitFor(s.t.Context(), func(context.Context) error { return check() }))
}

// says waits until fabricctl succeeds with an answer that matches all the patterns, in which ^ and $ are the ends of a line.
func (s *scene) says(args []string, patterns ...string) string {
	s.t.Helper()
	return s.answers(false, args, patterns)
}

// fails is says for an exit status other than 0.
func (s *scene) fails(args []string, patterns ...string) {
	s.t.Helper()
	s.answers(true, args, patterns)
}

func (s *scene) answers(fails bool, args, patterns []string) (output string) {
	s.t.Helper()
	s.waitFor(func() (err error) {
		output, err = s.collector.Fabricctl(s.t.Context(), args...)
		s.expectNoToken(output)
		if fails != (err != nil) {
			return fmt.Errorf("fabricctl %q: exit: %v\n%s", args, err, output) //nolint:errorlint // It may be nil.
		}
		for _, pattern := range patterns {
			if !regexp.MustCompile("(?m)" + pattern).MatchString(output) {
				return fmt.Errorf("fabricctl %q: no match for %s in:\n%s", args, pattern, output)
			}
		}
		return nil
	})
	s.t.Logf("fabricctl %q\n%s", args, output)
	return output
}

func command(args ...string) []string { return args }

func who(node string, at time.Time) []string {
	return command("who", node, "--at", at.Format(time.RFC3339Nano))
}
