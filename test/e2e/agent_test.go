package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// agentRBAC grants what the agent's README asks for, and no more. %[1]s is the test's namespace.
const agentRBAC = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: agent-%[1]s}
rules:
  - {apiGroups: [cloudvision.arista.io], resources: [nodeinterfacestates], verbs: [get, create, update]}
  - {apiGroups: [cloudvision.arista.io], resources: [nodeinterfacestates/status], verbs: [update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: agent-%[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agent-%[1]s}
subjects: [{kind: ServiceAccount, name: agent, namespace: %[1]s}]
`

func TestAgentReportsThroughARestartAndAWriteConflict(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	node := env.CreateNode("gpu-1")
	kubeconfig := agentKubeconfig(t, env)
	tree := fakesysfs.New(t)
	pf := tree.PCI("0000:17:00.0")
	pf.Netdev("ens1", macA)
	vf := pf.VF(0, "0000:17:00.2").Netdev("eth7", macB)
	want := []cvsim.Interface{{Name: "ens1", MAC: macA}, {Name: "eth7", MAC: macB}}

	agent := startAgent(t, env, node, tree, kubeconfig)
	env.WaitForNode(node, want...)

	agent.Kill()
	vf.MoveToPod()
	added := tree.PCI("0000:18:00.0").Netdev("ens2", macC)
	proxy, conflicts := conflictingProxy(t, env, node, kubeconfig)
	agent = startAgent(t, env, node, tree, proxy)
	env.WaitForNode(node, append(want, cvsim.Interface{Name: "ens2", MAC: macC})...)
	assert.EqualValues(t, 1, conflicts.Load())
	assert.Contains(t, storedNodeState(t, env, node), macB, "the agent, and not only the collector, remembers the VF")

	added.Set("address", macD)
	env.WaitForNode(node, append(want, cvsim.Interface{Name: "ens2", MAC: macD})...)
	assert.Len(t, env.CloudVision.CallsFor(node), 3)
	require.NoError(t, agent.Terminate())

	// The garbage collector takes the object with its owner.
	env.DeleteNode(node)
	env.WaitForNode(node)
}

func TestAgentStaysUnder30MiB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	t.Parallel()
	env := suite.Prepare(t)
	node := env.CreateNode("gpu-1")
	tree := fakesysfs.New(t)
	var port fakesysfs.Netdev
	for i := range 8 {
		pf := tree.PCI(fmt.Sprintf("0000:%02x:00.0", i)).RDMA(fmt.Sprint("mlx5_", i))
		port = pf.Netdev(fmt.Sprint("rail", i), labtest.MAC(i<<8))
		for j := range 8 {
			pf.VF(j, fmt.Sprintf("0000:%02x:01.%d", i, j)).Netdev(fmt.Sprintf("rail%dv%d", i, j), labtest.MAC(i<<8+j+1))
		}
	}
	agent := startAgent(t, env, node, tree, agentKubeconfig(t, env))

	// These are enough writes for the heap to reach its steady size.
	for round := range 12 {
		env.WaitFor(func() error {
			if writes := strings.Count(agent.Log(), "Wrote the inventory"); writes <= round {
				return fmt.Errorf("the agent has written %d times", writes)
			}
			return nil
		})
		port.Set("address", labtest.MAC(1<<16+round))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", agent.PID()))
	require.NoError(t, err)
	peakKiB, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	require.NoError(t, err)
	t.Logf("peak resident memory: %.1f MiB", float64(peakKiB)/1024)
	assert.Less(t, peakKiB, 30*1024)
}

func agentKubeconfig(t *testing.T, env *labtest.Env) string {
	t.Helper()
	_, err := env.Cluster.Apply(t.Context(), "", fmt.Sprintf(agentRBAC, env.Namespace))
	require.NoError(t, err)
	kubeconfig, err := env.Cluster.ServiceAccountKubeconfig(t.Context(), env.Namespace, "agent", nil)
	require.NoError(t, err)
	return kubeconfig
}

func startAgent(t *testing.T, env *labtest.Env, node string, tree *fakesysfs.Tree, kubeconfig string) *lab.Process {
	t.Helper()
	agent, err := lab.StartProcess(filepath.Join(t.TempDir(), "agent.log"), []string{"NODE_NAME=" + node, "POD_NAMESPACE=" + env.Namespace},
		suite.Checkout(t).Path("bin/interface-discovery"), "--kubeconfig", kubeconfig, "--sysfs-root", tree.Root, "--interval=1s")
	require.NoError(t, err)
	t.Cleanup(func() {
		agent.Kill()
		if t.Failed() {
			t.Logf("The agent's log:\n%s", agent.Log())
		}
	})
	return agent
}

func storedNodeState(t *testing.T, env *labtest.Env, node string) string {
	t.Helper()
	states, err := env.Cluster.Resource(lab.NodeInterfaceState.GroupVersionKind(), env.Namespace)
	require.NoError(t, err)
	state, err := states.Get(t.Context(), node, metav1.GetOptions{})
	require.NoError(t, err)
	text, err := json.Marshal(state.Object["status"])
	require.NoError(t, err)
	return string(text)
}

// conflictingProxy gives a kubeconfig under which someone else changes the node's object just before
// the first write to it, and a count of the conflicts that the API server answers with.
func conflictingProxy(t *testing.T, env *labtest.Env, node, kubeconfig string) (string, *atomic.Int32) {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	apiServer, err := url.Parse(config.Host)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(apiServer)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(t, err)
	var conflicts atomic.Int32
	proxy.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusConflict {
			conflicts.Add(1)
		}
		return nil
	}

	var meddled atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPut && !meddled.Swap(true) {
			_, err := env.Cluster.Apply(request.Context(), env.Namespace,
				`{apiVersion: cloudvision.arista.io/v1, kind: NodeInterfaceState, metadata: {name: `+node+`, labels: {rack: a}}}`)
			assert.NoError(t, err)
		}
		proxy.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)

	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil,
		`{clusters: [{name: c, cluster: {server: %q}}], contexts: [{name: c, context: {cluster: c}}], current-context: c}`, server.URL), 0o600))
	return path, &conflicts
}
