package e2e_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestANodeWithoutKubernetes(t *testing.T) {
	t.Parallel()
	const node = "GPU_008"
	checkout, dir, token, wrongToken := suite.Checkout(t), t.TempDir(), rand.Text(), rand.Text()
	write := func(name, content string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}
	authority := labtest.NewAuthority(t)
	tlsDir := authority.Issue(t, authority)
	port, err := lab.ReservePort(t.Context())
	require.NoError(t, err)
	t.Cleanup(port.Release)
	cv, err := lab.StartCloudVision(cvsim.Options{})
	require.NoError(t, err)
	t.Cleanup(cv.Close)
	collector, err := lab.NewCollector(t.Context(), lab.CollectorOptions{
		Config: checkout.Path("test/e2e/testdata/no-kubernetes.yaml"), NoKubernetes: true,
		Endpoint: cv.URL, CAFile: cv.CAFile, Token: cv.Token, Location: lab.Location,
		Env: []string{
			"AGENT_ADDRESS=" + port.Address(), "AGENT_TOKEN_FILE=" + write("collector-token", token), "TLS_DIR=" + tlsDir,
			"CABLING_FILE=" + write("cabling.csv", "node,nic,switch,port\n"+node+",rail0,leaf-7,Ethernet1\n"),
		},
	})
	require.NoError(t, err)
	t.Cleanup(collector.Close)
	require.NoError(t, collector.Start(t.Context()))

	tree, agentToken := fakesysfs.New(t), write("agent-token", wrongToken)
	rail0 := tree.PCI("0000:10:00.0").RDMA("mlx5_0").Netdev("rail0", macA).Link("up")
	startAgent := func() *lab.Process {
		agent, err := lab.StartProcess(filepath.Join(dir, "agent.log"), []string{"KUBECONFIG=" + os.DevNull}, checkout.Path("bin/interface-discovery"),
			"--endpoint=https://"+port.Address(), "--token-file="+agentToken, "--ca-file="+filepath.Join(tlsDir, "ca.crt"),
			"--state-dir="+dir, "--sysfs-root="+tree.Root, "--node-name="+node, "--interval=1s")
		require.NoError(t, err)
		t.Cleanup(agent.Kill)
		return agent
	}
	agent := startAgent()
	waitFor := func(want string, get func(context.Context) string) {
		t.Helper()
		err := lab.WaitFor(t.Context(), func(ctx context.Context) error {
			if got := get(ctx); !strings.Contains(got, want) {
				return fmt.Errorf("no %q in %q", want, got)
			}
			return nil
		})
		require.NoError(t, err, "%s\n%s", agent.Log(), collector.Log())
	}
	inCloudVision := func(context.Context) string { return fmt.Sprint(cv.Nodes()) }
	inHistory := func(ctx context.Context) string {
		list, err := collector.API().Ports(ctx, fabricapi.Query{})
		if err != nil {
			return err.Error()
		}
		var ports []string
		for _, p := range list.Ports {
			ports = append(ports, fmt.Sprintf("%s/%s %s:%s faults=%d", p.Node, p.NIC, p.Switch, p.SwitchPort, p.Faults))
		}
		return strings.Join(ports, ", ")
	}

	waitFor("answered 401", func(context.Context) string { return agent.Log() })
	assert.Empty(t, cv.Nodes())

	write("agent-token", token)
	waitFor(macA, inCloudVision)
	waitFor(node+"/rail0 leaf-7:Ethernet1 faults=0", inHistory)

	// The link flaps and a NIC is added while the collector is down. The agent samples once more as it stops, and so finds the flap.
	waitFor(`"periods"`, func(context.Context) string {
		state, _ := os.ReadFile(filepath.Join(dir, "report.json"))
		return string(state)
	})
	collector.Kill()
	rail0.Set("carrier_down_count", "3")
	time.Sleep(time.Second) // The agent takes at most one sample in a second of the clock.
	require.NoError(t, agent.Terminate())
	tree.PCI("0000:11:00.0").RDMA("mlx5_1").Netdev("rail1", macB).Link("up")
	agent = startAgent()
	require.NoError(t, collector.Start(t.Context()))
	waitFor(macB, inCloudVision)
	waitFor(node+"/rail0 leaf-7:Ethernet1 faults=1, "+node+"/rail1", inHistory)
	waitFor("Heard from 1 node", func(ctx context.Context) string {
		output, err := collector.Fabricctl(ctx, "check")
		return fmt.Sprint(output, err)
	})

	require.NoError(t, agent.Terminate())
	require.NoError(t, collector.Terminate())
	assert.Empty(t, cv.Violations())
	assert.NotRegexp(t, token+"|"+wrongToken, agent.Log()+collector.Log())
}
