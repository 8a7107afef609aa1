package examples_test

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap/confmaptest"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const senderExample = "many-clusters/sender.yaml"

func prepareGateway(t *testing.T, ca *labtest.Authority) (gateway *labtest.Env, address string) {
	t.Helper()
	gateway = prepare(t, "many-clusters/gateway.yaml", func(env *labtest.Env) []string {
		return []string{"CV_ENDPOINT=" + env.CloudVision.URL, "CV_TOKEN_FILE=" + writeFile(t, env.CloudVision.Token), "TLS_DIR=" + ca.Issue(t, ca)}
	})
	address = reserveAddress(t)
	// With nodes in jobs' lists, their names can be compared with NodeConfig's.
	gateway.Collector.Options.Overrides = []string{listenOn(address), "exporters::cloudvision::allocation: node"}
	return gateway, address
}

// startSender starts the collector of a cluster, for which a namespace stands.
func startSender(t *testing.T, cluster, gatewayAddress, tlsDir string) *labtest.Env {
	t.Helper()
	sender := prepare(t, senderExample, func(*labtest.Env) []string {
		return []string{"CLUSTER_NAME=" + cluster, "GATEWAY_ENDPOINT=https://" + gatewayAddress, "TLS_DIR=" + tlsDir}
	})
	sender.StartCollector(quickRetries)
	return sender
}

func TestGatewayKeepsEqualNodeNamesApart(t *testing.T) {
	t.Parallel()
	ca := labtest.NewAuthority(t)
	gateway, address := prepareGateway(t, ca)
	gateway.StartCollector()

	for i, cluster := range []string{"west", "east"} {
		sender, mac := startSender(t, cluster, address, ca.Issue(t, ca)), labtest.MAC(i+1)
		sender.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "ens1", MAC: mac})
		job := sender.CreateJob(lab.NewJob("train", 1))
		sender.Run(sender.NewPods(job, 1)[0], "gpu-1", mac)

		node := cluster + "/gpu-1"
		assert.Equal(t, cluster, gateway.WaitForJob(labtest.ID(job), labtest.Running().OnNodes(node)).Location)
		assert.Equal(t, cluster, gateway.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: mac}).Location)
	}
	assert.Len(t, gateway.CloudVision.Nodes(), 2)

	for i, cluster := range []string{"west", "east"} {
		gateway.WaitFor(func() error {
			answer, err := gateway.Collector.Fabricctl(t.Context(), "who", "gpu-1@"+cluster)
			if err != nil || !strings.Contains(answer, "/train@"+cluster) || !strings.Contains(answer, labtest.MAC(i+1)) || strings.Contains(answer, labtest.MAC(2-i)) {
				return errors.Join(err, errors.New(answer))
			}
			return nil
		})
	}
	answer, err := gateway.Collector.Fabricctl(t.Context(), "who", "gpu-1")
	require.Error(t, err)
	assert.Contains(t, answer, "gpu-1@east")
}

func TestSenderKeepsItsRecordsThroughAnOutageARefusalAndACrash(t *testing.T) {
	t.Parallel()
	ca := labtest.NewAuthority(t)
	gateway, address := prepareGateway(t, ca)
	sender := startSender(t, "west", address, labtest.NewAuthority(t).Issue(t, ca))

	job := sender.CreateJob(lab.NewJob("train", 1))
	pod := sender.NewPods(job, 1)[0]
	sender.Run(pod, "gpu-1", labtest.MAC(1))
	sender.WaitForLog("connection refused")
	sender.Succeed(pod)
	sender.WaitForMetric(2, "otelcol_exporter_queue_size")
	check := func(fails bool, pattern string) {
		sender.WaitForAnswer(sender.Collector, []string{"check"}, labtest.Answer{Fails: fails, Patterns: []string{pattern}, Secret: gateway.CloudVision.Token})
	}
	check(true, `^FAILED +otlp_http +queue .*None was delivered`)

	gateway.StartCollector()
	gateway.WaitForLog("TLS handshake error.*unknown authority")
	assert.Empty(t, gateway.CloudVision.Calls())

	sender.Collector.Kill()
	sender.Collector.Options.Env = append(sender.Collector.Options.Env, "TLS_DIR="+ca.Issue(t, ca))
	sender.StartCollector()
	gateway.WaitForJob(labtest.ID(job), labtest.Completed().OnNodes("west/gpu-1"))
	sender.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "ens1", MAC: labtest.MAC(1)})
	check(false, `^ok +otlp_http +queue`)

	// No test can outwait the default of five minutes.
	config, err := confmaptest.LoadConf(suite.Checkout(t).Path("examples/" + senderExample))
	require.NoError(t, err)
	assert.Equal(t, "0s", config.Get("exporters::otlp_http::retry_on_failure::max_elapsed_time"))
}

func TestSenderNeedsAClusterName(t *testing.T) {
	t.Parallel()
	checkout := suite.Checkout(t)
	cmd := exec.CommandContext(t.Context(), checkout.Path(lab.CollectorBinary), "validate", "--config="+checkout.Path("examples/"+senderExample))
	cmd.Env = []string{"GATEWAY_ENDPOINT=https://localhost:4318", "TLS_DIR=" + t.TempDir()}
	output, err := cmd.CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "CLUSTER_NAME is not set")
}
