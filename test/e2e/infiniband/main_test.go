//go:build infiniband

package infiniband_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

type scene struct {
	*labtest.Env
	t *testing.T
	// mapFile is the collector's ibnetdiscover_file, if a test sets that.
	mapFile string
}

// prepare gives the test a cluster of its own, so that its nodes keep their plain names.
func prepare(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	s := &scene{Env: suite.PrepareAlone(t, lab.ClusterOptions{}), t: t, mapFile: filepath.Join(t.TempDir(), "fabric.txt")}
	require.NoError(t, s.Cluster.InstallNodeStateCRD(t.Context(), lab.NodeInterfaceState))
	return s
}

func (s *scene) writeMap(content []byte) {
	s.t.Helper()
	require.NoError(s.t, os.WriteFile(s.mapFile+".new", content, 0o600))
	require.NoError(s.t, os.Rename(s.mapFile+".new", s.mapFile))
}

// reserveMetrics gives an address for gaugesAt.
func (s *scene) reserveMetrics() string {
	s.t.Helper()
	port, err := lab.ReservePort(s.t.Context())
	require.NoError(s.t, err)
	s.t.Cleanup(port.Release)
	return port.Address()
}

func gaugesAt(address string) []string {
	return []string{
		"exporters::prometheus::endpoint: " + address, "service::pipelines::metrics: {receivers: [node_state, k8s_job], exporters: [prometheus]}",
		"receivers::node_state::collection_interval: 200ms", "receivers::k8s_job::collection_interval: 200ms",
	}
}

func (s *scene) addNode(name, cabling string) {
	s.t.Helper()
	s.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, annotations: {fabric-jobs/cabling: %q}}}`, name, cabling))
}

func (s *scene) startAgent(node string, tree *fakesysfs.Tree) *lab.Process {
	s.t.Helper()
	agent, err := lab.StartProcess(filepath.Join(s.t.TempDir(), "agent.log"), nil, suite.Checkout(s.t).Path("bin/interface-discovery"),
		"--kubeconfig", s.Cluster.Kubeconfig, "--sysfs-root", tree.Root, "--node-name", node, "--namespace", s.Namespace, "--interval", "1s")
	require.NoError(s.t, err)
	s.t.Cleanup(agent.Kill)
	return agent
}

// run starts a job of one pod, which has the job's name.
func (s *scene) run(name, node, networkStatus string, changes ...func(*corev1.Pod)) {
	s.t.Helper()
	pod, kubelet := s.AddPod(s.CreatePlayedJob(lab.NewJob(name, 1)), name, changes...), s.Cluster.Kubelet()
	require.NoError(s.t, kubelet.Bind(s.t.Context(), pod, node))
	require.NoError(s.t, kubelet.Attach(s.t.Context(), pod, networkStatus))
	require.NoError(s.t, kubelet.Start(s.t.Context(), pod))
}

func asksFor(name corev1.ResourceName) func(*corev1.Pod) {
	return func(pod *corev1.Pod) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{name: resource.MustParse("1")}
	}
}

func onHostNetwork(pod *corev1.Pod) {
	pod.Spec.HostNetwork = true
	asksFor("nvidia.com/gpu")(pod)
}

// withAddress is the status that ipoib-cni, host-device and macvlan give, and withDevice that of ib-sriov-cni.
func withAddress(address string) string {
	return fmt.Sprintf(`[{"name": "fabric/a", "interface": "net1", "mac": %q}]`, address)
}

func withDevice(pciAddress string) string {
	return fmt.Sprintf(`[{"name": "fabric/a", "interface": "net1", "ips": ["198.51.100.7"], "device-info": {"type": "pci", "pci": {"pci-address": %q}}}]`, pciAddress)
}

// runWithClaim plays dranet, whose status for the device has these further fields, or is missing for "".
func (s *scene) runWithClaim(name, node, device, status string) {
	s.t.Helper()
	claim := s.Apply(fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %s, namespace: %s},
spec: {devices: {requests: [{name: nic, exactly: {deviceClassName: rail}}]}}}`, name, s.Namespace))
	id := fmt.Sprintf(`"driver": "dra.net", "pool": %q, "device": %q`, node, device)
	if status != "" {
		status = "{" + id + ", " + status + "}"
	}
	s.Patch(claim, fmt.Sprintf(`{"status": {"allocation": {"devices": {"results": [{"request": "nic", %s}]}}, "devices": [%s]}}`, id, status), "status")
	s.run(name, node, "", func(pod *corev1.Pod) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "nic", ResourceClaimName: &name}}
	})
}

// expect waits until the present is known, and the name has just these lines of lab.Holdings.
func (s *scene) expect(name string, want ...string) {
	s.t.Helper()
	slices.Sort(want)
	s.WaitFor(func() error {
		holders, err := s.Collector.API().Who(s.t.Context(), fabricapi.Query{Name: name})
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if got := lab.Holdings(holders); !holders.Known || !slices.Equal(got, want) {
			return fmt.Errorf("%s has %q, not %q (known: %t; %s)", name, got, want, holders.Known, holders.Doubt)
		}
		return nil
	})
}

func (s *scene) expectAnswer(fails bool, args []string, patterns ...string) string {
	s.t.Helper()
	return s.WaitForAnswer(s.Collector, args, labtest.Answer{Fails: fails, Patterns: patterns, Secret: s.CloudVision.Token})
}
