//go:build slurm

package slurm_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/slurm"
)

func TestTheExampleSiteNamesThePortThatHurtAJob(t *testing.T) {
	s, checkout, agentToken := prepare(t), suite.Checkout(t), rand.Text()
	authority := labtest.NewAuthority(t)
	configDir := authority.Issue(t, authority)
	write := func(name, content string) string {
		path := filepath.Join(configDir, name)
		require.NoError(t, os.WriteFile(path, []byte(content+"\n"), 0o600))
		return path
	}
	s.tokens = append(s.tokens, agentToken)
	write("slurm-token", "SLURM_JWT="+s.issueToken(time.Hour))
	write("cloudvision-token", s.cv.Token)
	tokenFile, plan := write("agent-token", agentToken), write("plan.csv", "node,nic,switch,port\ngpu008,rail0,leaf-1,Ethernet8\ngpu009,rail0,leaf-1,Ethernet9")
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	options := &s.collector.Options
	options.Config, options.NoEvents = checkout.Path("examples/slurm/collector.yaml"), false
	options.Env = []string{"CONFIG_DIR=" + configDir, "SLURM_ENDPOINT=" + s.slurm.URL(), "SLURM_USER=" + slurm.Reader}
	options.Overrides = []string{
		"receivers::slurm_job::collection_interval: 500ms", fmt.Sprintf("receivers::node_state: {otlp: {endpoint: %q}, cabling_file: %q}", port.Address(), plan),
	}
	s.startCollector()

	var agents []*lab.Process
	var rail fakesysfs.Netdev
	for i, node := range []string{"gpu008", "gpu009"} {
		tree := fakesysfs.New(t)
		rail = tree.PCI("0000:10:00.0").RDMA("mlx5_0").Netdev("rail0", labtest.MAC(i+1)).Link("up")
		stateDir := t.TempDir()
		agent, err := lab.StartProcess(filepath.Join(stateDir, "agent.log"), []string{"KUBECONFIG=" + os.DevNull}, checkout.Path("bin/interface-discovery"),
			"--endpoint=https://"+port.Address(), "--token-file="+tokenFile, "--ca-file="+filepath.Join(configDir, "ca.crt"),
			"--state-dir="+stateDir, "--sysfs-root="+tree.Root, "--node-name="+node, "--interval=1s")
		require.NoError(t, err)
		t.Cleanup(agent.Kill)
		agents = append(agents, agent)
		// Until its first report on health, the agent has no sample to compare with.
		s.waitFor(func() error {
			if state, _ := os.ReadFile(filepath.Join(stateDir, "report.json")); !strings.Contains(string(state), `"periods"`) {
				return fmt.Errorf("%s is not measured: %s", node, agent.Log())
			}
			return nil
		})
	}
	train := s.launch("gpu[008-009]")[0]
	s.expectRunning(train)
	s.says(command("who", "leaf-1:Ethernet9"), train.id(), slurm.Partition)
	s.says(command("check"), "^ok +node_state +agents", "^ok +lifecycle +job_nics")
	s.launch("gpu011")
	s.says(command("check"), "^warning +lifecycle +job_nics .*no inventory.*: gpu011$")

	// An agent takes a sample as it stops, but at most one in a second. Otherwise it would report only after a minute.
	rail.Set("carrier_down_count", "3")
	time.Sleep(time.Second)
	for _, agent := range agents {
		require.NoError(t, agent.Terminate())
	}
	s.says(command("diagnose", "1"), `^1\. gpu009/rail0 on leaf-1:Ethernet9`, "went down 3 times")
	s.waitFor(func() error {
		events, err := s.collector.Events()
		if !slices.ContainsFunc(events, func(e lab.Event) bool {
			return e.Name == record.PortFault && strings.Contains(e.Body, "held by SlurmJob "+train.fullName())
		}) {
			return errors.Join(err, errors.New("no record of the fault names the job"))
		}
		return nil
	})
	s.exit(train, 1)
	s.expect(train, failed())
}
