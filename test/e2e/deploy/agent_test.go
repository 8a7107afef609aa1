package deploy_test

import (
	"errors"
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
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// installAgent applies deploy/agent to the shared cluster, and gives a site there.
func installAgent(t *testing.T) *site {
	t.Helper()
	s := newSite(t, sharedCluster(t))
	// Server-side, because the tests do this at the same time.
	s.kubectl("apply", "--server-side", "--kustomize", "deploy/agent")
	return s
}

func TestAgentReportsThroughARestartAndAWriteConflict(t *testing.T) {
	t.Parallel()
	s := installAgent(t)
	s.follow(deployPage, "Make the Secret")
	s.kubectl("apply", "--kustomize", "deploy/collector/statefulset")
	s.runCollector(s.statefulSetPod())
	node := s.CreateNode("gpu-1")
	pod := s.prepare(agentName, s.agentPod(node))
	tree := fakesysfs.New(t)
	pf := tree.PCI("0000:17:00.0")
	pf.Netdev("ens1", macA)
	vf := pf.VF(0, "0000:17:00.2").Netdev("eth7", macB)
	want := []cvsim.Interface{{Name: "ens1", MAC: macA}, {Name: "eth7", MAC: macB}}

	agent := startAgent(t, pod, tree)
	s.WaitForNode(node, want...)

	agent.Kill()
	vf.MoveToPod()
	added := tree.PCI("0000:18:00.0").Netdev("ens2", macC)
	proxy, conflicts := conflictingProxy(t, s.Env, node, pod.kubeconfig)
	pod.kubeconfig = proxy
	agent = startAgent(t, pod, tree)
	s.WaitForNode(node, append(want, cvsim.Interface{Name: "ens2", MAC: macC})...)
	assert.EqualValues(t, 1, conflicts.Load())
	assert.Contains(t, s.kubectl("get", "--output=json", "--namespace", agentName, "nodeinterfacestate", node), macB, "the agent, and not only the collector, remembers the VF")

	added.Set("address", macD)
	s.WaitForNode(node, append(want, cvsim.Interface{Name: "ens2", MAC: macD})...)
	assert.Len(t, s.CloudVision.CallsFor(node), 3)
	require.NoError(t, agent.Terminate())

	// The garbage collector takes the object with its owner.
	s.DeleteNode(node)
	s.WaitForNode(node)
}

func TestAPortThatIsDownIsNamed(t *testing.T) {
	t.Parallel()
	s := installAgent(t)
	s.Collector.Options.Namespaces = append(s.Collector.Options.Namespaces, agentName)
	s.StartCollector()
	node, tree := s.CreateNode("gpu-1"), fakesysfs.New(t)
	bad, good := labtest.MAC(0x271), labtest.MAC(0x272)
	tree.PCI("0000:17:00.0").Netdev("ens1", bad).Link("down")
	tree.PCI("0000:18:00.0").Netdev("ens2", good).Link("up")
	agent := startAgent(t, s.prepare(agentName, s.agentPod(node)), tree)
	s.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: bad}, cvsim.Interface{Name: "ens2", MAC: good})
	// A report vouches for its whole second. A job that started within it would be clean at once, and never wait for the next report.
	s.kubectl("wait", "--for=create", "--timeout=1m", "--namespace", agentName, "nodeporthealth/"+node)
	time.Sleep(time.Second)
	for name, mac := range map[string]string{"hurt": bad, "spared": good} {
		job := s.CreatePlayedJob(lab.NewJob(name, 1))
		s.Run(s.AddPod(job, name+"-0"), node, mac)
		s.WaitForJob(labtest.ID(job), labtest.Running(mac))
	}
	answers := func(exitCode int, pattern string, args ...string) {
		t.Helper()
		s.WaitFor(func() error {
			command := s.Collector.FabricctlCommand(t.Context(), args...)
			output, _ := command.CombinedOutput()
			if got := command.ProcessState.ExitCode(); got != exitCode || !regexp.MustCompile(pattern).Match(output) {
				return fmt.Errorf("%q exits with %d, and prints:\n%s", args, got, output)
			}
			return nil
		})
	}
	hurt, spared := s.Namespace+"/hurt", s.Namespace+"/spared"
	answers(2, `1 suspect among its 1 port.\n1. gpu-1.*/ens1, .*\n +The link went down, from .* on.\n`, "diagnose", hurt, "--exit-code")
	answers(0, `,suspect,1,gpu-1.*,ens1,.*,fault,link_down,`, "diagnose", hurt, "-o", "csv")
	answers(0, `ens1 .* faulty .* 1 +the link went down`, "ports", node, "--problems", "--since", "1h")
	answers(0, `ens1: the link went down`, "who", bad)
	answers(0, `With a fault.* \(1\): gpu-1.*/ens1`, "job", hurt)
	answers(3, `Not known.*\n.*ask again in a minute`, "diagnose", spared, "--exit-code")

	// Its last report vouches for the time until then.
	since := time.Now().UTC().Add(time.Second).Truncate(time.Second)
	time.Sleep(time.Until(since.Add(2 * time.Second)))
	require.NoError(t, agent.Terminate())
	answers(0, `Its port was clean`, "diagnose", spared, "--at", since.Format(time.RFC3339), "--exit-code")
	answers(3, `as its agent has stopped`, "diagnose", spared, "--exit-code")
}

func TestAgentStaysUnder30MiB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("reads /proc")
	}
	t.Parallel()
	s := installAgent(t)
	node := s.CreateNode("gpu-1")
	tree := fakesysfs.New(t)
	var port fakesysfs.Netdev
	for i := range 8 {
		pf := tree.PCI(fmt.Sprintf("0000:%02x:00.0", i)).RDMA(fmt.Sprint("mlx5_", i))
		port = pf.Netdev(fmt.Sprint("rail", i), labtest.MAC(i<<8)).Link("up")
		for j := range 8 {
			pf.VF(j, fmt.Sprintf("0000:%02x:01.%d", i, j)).Netdev(fmt.Sprintf("rail%dv%d", i, j), labtest.MAC(i<<8+j+1))
		}
	}
	agent := startAgent(t, s.prepare(agentName, s.agentPod(node)), tree)

	// These are enough writes for the heap to reach its steady size.
	for round := range 12 {
		s.WaitFor(func() error {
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

func TestAgentMayWriteOnlyItsOwnNodesObject(t *testing.T) {
	t.Parallel()
	s := installAgent(t)
	own, other, unseen := s.CreateNode("own"), s.CreateNode("other"), s.CreateNode("unseen")
	nics := []lab.NIC{{Name: "ens1", MAC: macD}}
	for _, node := range []string{own, other} {
		require.NoError(t, s.Cluster.SetNodeState(t.Context(), lab.NodeInterfaceState, agentName, node, nics))
	}
	pod := s.prepare(agentName, s.agentPod(own))
	bound := objectsAs(t, pod.kubeconfig, lab.NodeInterfaceState.GroupVersionKind())
	kubeconfig, err := s.Cluster.ServiceAccountKubeconfig(t.Context(), agentName, agentName, nil)
	require.NoError(t, err)
	unbound := objectsAs(t, kubeconfig, lab.NodeInterfaceState.GroupVersionKind())

	update := func(states dynamic.ResourceInterface, node string, subresource ...string) error {
		state, err := states.Get(t.Context(), node, metav1.GetOptions{})
		if err == nil {
			_, err = states.Update(t.Context(), state, metav1.UpdateOptions{}, subresource...)
		}
		return err
	}
	const refusal = "may write only the object of the node that its pod runs on"
	// A new policy takes a moment to be enforced.
	s.WaitFor(func() error {
		if err := update(bound, other); err == nil || !strings.Contains(err.Error(), refusal) {
			return fmt.Errorf("an update of another node's object gave %v", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	assert.ErrorContains(t, update(bound, other, "status"), refusal)
	assert.ErrorContains(t, update(unbound, own, "status"), refusal, "a token that is of no pod names no node")
	assert.NoError(t, update(bound, own))
	assert.NoError(t, update(bound, own, "status"))
	for _, node := range []string{own, other} {
		require.NoError(t, s.Cluster.SetPortHealth(t.Context(), agentName, node, &porthealth.Report{Time: time.Now()}))
	}
	reports := objectsAs(t, pod.kubeconfig, lab.PortHealthKind())
	assert.ErrorContains(t, update(reports, other), refusal)
	assert.NoError(t, update(reports, own))
	assert.True(t, apierrors.IsForbidden(bound.Delete(t.Context(), other, metav1.DeleteOptions{})))

	// An agent with the wrong node's name cannot create that node's object.
	misled := s.prepare(agentName, s.agentPod(own))
	misled.args = append(misled.args, "--node-name", unseen)
	tree := fakesysfs.New(t)
	tree.PCI("0000:17:00.0").Netdev("ens1", macD)
	agent := startAgent(t, misled, tree)
	s.WaitFor(func() error {
		if !strings.Contains(agent.Log(), refusal) {
			return errors.New("the agent's log has no refusal")
		}
		return nil
	})
}

func objectsAs(t *testing.T, kubeconfig string, kind schema.GroupVersionKind) dynamic.ResourceInterface {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	resource, _ := meta.UnsafeGuessKindToResource(kind)
	return dynamic.NewForConfigOrDie(config).Resource(resource).Namespace(agentName)
}

func TestOnlyTheHostNetworkAndNetRawKeepTheAgentFromTheRestrictedLevel(t *testing.T) {
	t.Parallel()
	s := installAgent(t)
	s.kubectl("label", "namespace", s.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	pod := s.agentPod("gpu-1")
	// Admission reads namespaces from a cache.
	s.WaitFor(func() error {
		if _, err := s.admit(s.Namespace, pod); !apierrors.IsForbidden(err) {
			return errors.New("a pod on the host network was not refused")
		}
		return nil
	})
	capabilities := pod.Containers[0].SecurityContext.Capabilities
	assert.Equal(t, "[NET_RAW]", fmt.Sprint(capabilities.Add))
	pod.HostNetwork, capabilities.Add = false, nil
	_, err := s.admit(s.Namespace, pod)
	assert.NoError(t, err)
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
		if request.Method == http.MethodPut && strings.Contains(request.URL.Path, "nodeinterfacestates") && !meddled.Swap(true) {
			_, err := env.Cluster.Apply(request.Context(), agentName,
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
