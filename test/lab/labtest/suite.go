// Package labtest gives each end-to-end test a namespace, a collector and a CloudVision simulator of
// its own, on a cluster that its package shares:
//
//	var suite labtest.Suite
//
//	func TestMain(m *testing.M) { suite.Main(m) }
//
//	func TestStart(t *testing.T) {
//		t.Parallel()
//		env := suite.Start(t, "processors::lifecycle::max_wait: 5s")
//		job := env.CreateJob(lab.NewJob("train", 1))
//		env.Run(env.NewPods(job, 1)[0], "gpu-1", labtest.MAC(1))
//		env.WaitForJob(labtest.ID(job), labtest.Running(labtest.MAC(1)))
//	}
//
// Every test also checks that the simulator saw no violation, that a collector which is still running
// stops cleanly, and that the token is not in its log. A failed test prints that log and what CloudVision got.
package labtest

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

// Suite is what the tests of a package share. Each part is made when a test first needs it.
type Suite struct {
	buildOnce sync.Once
	checkout  lab.Checkout
	buildErr  error

	clusterOnce sync.Once
	cluster     *lab.Cluster
	clusterErr  error
}

// Main is the body of a package's TestMain.
func (s *Suite) Main(m *testing.M) {
	m.Run()
	if s.cluster != nil {
		s.cluster.Stop()
	}
}

// Start is Prepare and then Env.StartCollector.
func (s *Suite) Start(t *testing.T, overrides ...string) *Env {
	t.Helper()
	env := s.Prepare(t)
	env.StartCollector(overrides...)
	return env
}

// Prepare sets a test up on the shared cluster, and leaves its collector to be started.
func (s *Suite) Prepare(t *testing.T) *Env {
	t.Helper()
	s.Checkout(t)
	return newEnv(t, s.Cluster(t))
}

// PrepareAlone is Prepare on a cluster of the test's own, without CRDs, for a test that would disturb others.
func (s *Suite) PrepareAlone(t *testing.T, options lab.ClusterOptions) *Env {
	t.Helper()
	s.Checkout(t)
	cluster, err := lab.StartCluster(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(cluster.Stop)
	return newEnv(t, cluster)
}

// Cluster gives the shared cluster. It has the real controllers, and serves NodeInterfaceState.
func (s *Suite) Cluster(t *testing.T) *lab.Cluster {
	t.Helper()
	s.clusterOnce.Do(func() {
		if s.cluster, s.clusterErr = lab.StartCluster(t.Context(), lab.ClusterOptions{Controllers: true}); s.clusterErr == nil {
			s.clusterErr = s.cluster.InstallNodeStateCRD(t.Context(), lab.NodeInterfaceState)
		}
	})
	require.NoError(t, s.clusterErr)
	return s.cluster
}

// Checkout gives the checkout, with its programs freshly built.
func (s *Suite) Checkout(t *testing.T) lab.Checkout {
	t.Helper()
	s.buildOnce.Do(func() { s.checkout, s.buildErr = build(t.Context()) })
	require.NoError(t, s.buildErr)
	return s.checkout
}

func build(ctx context.Context) (lab.Checkout, error) {
	checkout, err := lab.FindCheckout()
	if err != nil {
		return "", err
	}
	return checkout, checkout.Build(ctx)
}
