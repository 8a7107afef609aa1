//go:build lldp

package prometheus_test

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestFromTheFrameToTheJob(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	name, n := env.CreateNode("gpu-1"), newNode(t)
	leaf7 := n.plugIntoSwitch("leaf-7", "Ethernet12/1")
	address := startExample(t, env)
	prometheus := startPrometheus(t, suite.Checkout(t), []target{collectorPod(t, env, "collector", address)})
	env.Run(env.AddPod(env.CreatePlayedJob(lab.NewJob("llama", 1)), "llama-0"), name, vfMAC)
	agent := n.startAgent(env, name, fileAndContainer)

	query := docQueries(t, "docs/switch-ports.md", env.Namespace)[jobsOnThePort]
	onLeaf8 := strings.NewReplacer("leaf-7", "leaf-8", "Ethernet12/1", "Ethernet3/1").Replace(query)
	await := func(query string, want ...string) {
		t.Helper()
		env.WaitFor(func() error {
			if got := prometheus.answers(query, time.Now(), "fabric_job_name", "fabric_cable_stale"); !slices.Equal(got, want) {
				return fmt.Errorf("%s gives %q, not %q", query, got, want)
			}
			return nil
		})
	}
	await(query, "llama false")
	assert.Empty(t, prometheus.query(onLeaf8, time.Now()))
	status := string(read(t, fmt.Sprintf("/proc/%d/status", agent.PID())))
	assert.Regexp(t, `Uid:\t65532\t(?s:.*)CapPrm:\t0+2000\nCapEff:\t0+\n`, status, "NET_RAW is permitted, and nothing is in effect")

	// leaf-7 says no goodbye, and its TTL outlasts the test.
	leaf7.run("ip", "link", "set", "cable", "down")
	await(query, "llama true")
	assert.Zero(t, n.packetsSent(), "the agent never sends")
	leaf7.run("ip", "link", "delete", "cable")
	n.plugIntoSwitch("leaf-8", "Ethernet3/1")
	await(onLeaf8, "llama false")
	await(query)

	var cables []string
	events, err := env.Collector.Events()
	require.NoError(t, err)
	for _, event := range events {
		if event.Name == record.NodeUpdated && slices.ContainsFunc(event.Node.Ports, func(port record.Port) bool { return port.Switch != "" }) {
			vf := event.Attributes["fabric.node.interfaces"].([]any)[1].(map[string]any)
			cables = append(cables, fmt.Sprint(vf["name"], " ", vf["switch"], " ", vf["switch_port"], " ", event.Node.Ports[0].LLDP))
		}
	}
	assert.Equal(t, []string{"vf0 leaf-7 Ethernet12/1 heard", "vf0 leaf-7 Ethernet12/1 stale", "vf0 leaf-8 Ethernet3/1 heard"}, cables)
	assert.Len(t, env.CloudVision.CallsFor(name), 1, "recabling is no news for CloudVision")
	assert.Less(t, peakKiB(t, agent), 30*1024)
	require.NoError(t, agent.Terminate())
}

func peakKiB(t *testing.T, process *lab.Process) int {
	t.Helper()
	peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(read(t, fmt.Sprintf("/proc/%d/status", process.PID())))[1]))
	require.NoError(t, err)
	t.Logf("peak resident memory: %.1f MiB", float64(peak)/1024)
	return peak
}

func TestWithoutNetRawTheAgentDoesAllElse(t *testing.T) {
	t.Parallel()
	for title, granted := range map[string]grant{"not on the file": containerOnly, "not in the container": fileOnly} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			env := suite.Start(t)
			name, n := env.CreateNode("gpu-1"), newNode(t)
			n.plugIntoSwitch("leaf-7", "Ethernet12/1")
			agent := n.startAgent(env, name, granted)
			nics := []cvsim.Interface{{Name: "rail0", MAC: pfMAC}, {Name: "vf0", MAC: vfMAC}}
			env.WaitForNode(name, nics...)
			n.tree.PCI("0000:5e:00.0").Netdev("wide0", labtest.MAC(3))
			env.WaitForNode(name, append(nics, cvsim.Interface{Name: "wide0", MAC: labtest.MAC(3)})...)
			require.NoError(t, agent.Terminate())
			assert.Equal(t, 1, strings.Count(agent.Log(), "Not listening to LLDP"))
			assert.NotContains(t, agent.Log(), "leaf-7")
		})
	}
}

func TestPrintNamesTheSwitch(t *testing.T) {
	t.Parallel()
	for title, c := range map[string]struct {
		hasMaster bool
		settings  []string
	}{
		"a plain port": {},
		"a port with a master, on a host that sends LLDP too": {hasMaster: true},
		"a VLAN tag": {settings: []string{"configure ports cable lldp vlan-tx 7"}},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			n := newNode(t)
			n.tree.PCI("0000:5e:00.0").Driver("ice").Netdev("rail1", labtest.MAC(3))
			n.run("ip", "link", "add", "rail1", "up", "type", "veth", "peer", "name", "nowhere")
			n.run("ip", "link", "set", "nowhere", "up")
			n.plugIntoSwitch("leaf-7", "Ethernet12/1", c.settings...)
			if c.hasMaster {
				n.run("ip", "link", "add", "br0", "up", "type", "bridge")
				n.run("ip", "link", "set", "rail0", "master", "br0")
				n.rail0.Join(n.tree.Virtual("br0", pfMAC, "bridge"), pfMAC)
				n.startLLDPD("rail0", "gpu-1", "rail0")
			}
			command := append(n.agentCommand(fileAndContainer), "--print", "--lldp-wait=3s")
			var table string
			require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
				if table = n.run(command...); !strings.Contains(table, "leaf-7") {
					return errors.New(table)
				}
				return nil
			}))
			assert.Regexp(t, `(?m)SWITCH +PORT\nrail0 .* leaf-7 +Ethernet12/1\nvf0 .* leaf-7 +Ethernet12/1\nrail1 .* - +-$`, table)
			assert.Regexp(t, `(?m)^rail1 +silent .*fw-lldp-agent off`, table)
		})
	}
}
