// Package ask_test puts fabricctl's questions to the built collector, with its shipped configuration.
package ask_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

type scene struct {
	*labtest.Env
	t *testing.T
}

func prepare(t *testing.T) scene {
	t.Helper()
	return scene{suite.Prepare(t), t}
}

// says waits until fabricctl succeeds with an answer that matches every pattern, and gives that.
func (s scene) says(args []string, patterns ...string) string {
	s.t.Helper()
	return s.WaitForAnswer(s.Collector, args, labtest.Answer{Patterns: patterns, Secret: s.CloudVision.Token})
}

// fails is says for an exit status of 1.
func (s scene) fails(args []string, patterns ...string) {
	s.t.Helper()
	s.WaitForAnswer(s.Collector, args, labtest.Answer{Fails: true, Patterns: patterns, Secret: s.CloudVision.Token})
}

func command(args ...string) []string { return args }

func asJSON[A any](s scene, args ...string) (answer A) {
	s.t.Helper()
	output, err := s.Collector.FabricctlCommand(s.t.Context(), append(args, "-o", "json")...).Output()
	require.NoError(s.t, err, "%s", output)
	require.NoError(s.t, json.Unmarshal(output, &answer))
	return answer
}

func (s scene) named(name string) string { return s.Namespace + "/" + name }

// dropPermissions has the collector start next under an account that may read nothing.
func (s scene) dropPermissions() {
	s.t.Helper()
	nobody, err := s.Cluster.ServiceAccountKubeconfig(s.t.Context(), s.Namespace, "nobody", nil)
	require.NoError(s.t, err)
	s.Collector.Options.Kubeconfig = nobody
}

// withoutPermissions starts the collector under that account. Its result stops it, and gives the permissions back.
func (s scene) withoutPermissions(overrides ...string) (restore func()) {
	s.t.Helper()
	admin := s.Collector.Options.Kubeconfig
	s.dropPermissions()
	s.StartCollector(overrides...)
	return func() {
		s.StopCollector()
		s.Collector.Options.Kubeconfig = admin
	}
}

func (s scene) crash() {
	s.t.Helper()
	s.Collector.Kill()
	s.StartCollector()
}
