package deploy_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/docscript"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// overlays leaves out the two that need PostgreSQL, which standby_test.go installs.
func overlays(t *testing.T) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(suite.Checkout(t).Path("deploy/overlays"))
	require.NoError(t, err)
	for _, entry := range entries {
		if name := entry.Name(); name != "standby" && name != "statefulset-to-postgres" {
			names = append(names, name)
		}
	}
	return names
}

func TestEachOverlayTakesAFreshClusterToCloudVision(t *testing.T) {
	t.Parallel()
	image := pushedImage + ":" + version(t)
	for _, overlay := range overlays(t) {
		t.Run(overlay, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, freshCluster(t), "OVERLAY="+overlay)
			form, flavour, _ := strings.Cut(overlay, "-")
			collectorPod, settings := s.statefulSetPod, "In the StatefulSet"
			if form == "operator" {
				require.NoError(t, s.Cluster.InstallSchemalessCRD(t.Context(), operatorKind()))
				collectorPod, settings = func() corev1.PodSpec { return s.operatorPod(collectorName) }, "Under the Operator"
			}
			s.follow(deployPage, "Make the Secret", "Apply")

			node := s.CreateNode("gpu-1")
			if flavour == "sriov" {
				require.NoError(t, s.Cluster.InstallNodeStateCRD(t.Context(), lab.SriovNetworkNodeState))
				s.SetNodeState(lab.SriovNetworkNodeState, node, lab.NIC{Name: "ens1", MAC: macA, PCIAddress: "0000:17:00.0"})
				assert.NotContains(t, s.kubectl("get", "daemonsets", "--all-namespaces"), agentName)
				s.trustAsDocumented(settings)
			} else {
				// The collector would otherwise look for it again only after half a minute.
				s.waitForCRD()
				tree := fakesysfs.New(t)
				tree.PCI("0000:17:00.0").Netdev("ens1", macA)
				agentPod := s.agentPod(node)
				assert.Equal(t, image, agentPod.Containers[0].Image)
				assert.Equal(t, []string{"/" + agentName}, agentPod.Containers[0].Command)
				startAgent(t, s.prepare(agentName, agentPod), tree)
			}
			elsewhere := s.runJob(s.Namespace, "elsewhere", macC)
			pod := collectorPod()
			assert.Equal(t, image, pod.Containers[0].Image)
			s.runCollector(pod)
			pod.Containers[0].SecurityContext = nil
			_, err := s.admit(collectorName, pod)
			assert.ErrorContains(t, err, `violates PodSecurity "restricted`)

			job := s.WaitForJob(labtest.ID(s.runJob(metav1.NamespaceDefault, "train", macB)), labtest.Running(macB))
			assert.Equal(t, lab.Location, job.Location)
			s.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: macA})
			if flavour == "namespaced" {
				assert.Empty(t, s.History(labtest.ID(elsewhere)))
				assert.NotRegexp(t, `(?m)^pods|^jobs|^nodes`, s.kubectl("auth", "can-i", "--list", "--namespace", s.Namespace,
					"--as", "system:serviceaccount:"+collectorName+":"+collectorName))
				s.WaitForLog(`Forbidden to read.*"watch": "nodes"`)
				assert.Equal(t, 1, strings.Count(s.Collector.Log(), "Forbidden to read"))
			} else {
				s.WaitForJob(labtest.ID(elsewhere), labtest.Running(macC))
				assert.NotContains(t, s.Collector.Log(), "Forbidden to read")
			}
		})
	}
}

func TestREADMEDeploysAsTheTestedPagesDo(t *testing.T) {
	t.Parallel()
	checkout := suite.Checkout(t)
	blocks := []string{docscript.Commands(t, checkout.Path(deployPage), "Build the image"), docscript.Commands(t, checkout.Path("docs/helm.md"), "Install")}
	assert.Equal(t, strings.Join(blocks, "\n"), docscript.Commands(t, checkout.Path("README.md"), "Deploy"))
}

func TestAnotherConfigurationIsInstalledAsDocumented(t *testing.T) {
	t.Parallel()
	s := newSite(t, freshCluster(t), "CONFIG="+suite.Checkout(t).Path("examples/prometheus/collector.yaml"))
	s.follow(deployPage, "Make the Secret", "Apply", "Change settings", "In the StatefulSet", "A whole other configuration")
	s.runCollector(s.statefulSetPod())
	s.WaitForJob(labtest.ID(s.runJob(metav1.NamespaceDefault, "train", macB)), labtest.Running(macB))
	_, err := lab.Scrape(t.Context(), "http://"+s.address(8889)+"/metrics")
	assert.NoError(t, err)
}

// trustAsDocumented leaves the documented setting as the only way to the simulator's certificate.
func (s *site) trustAsDocumented(heading string) {
	s.t.Helper()
	s.follow(deployPage, "Change settings", heading)
	require.NoError(s.t, os.Remove(s.CloudVision.CAFile))
}

// runJob starts a Job of one pod, without the Job controller.
func (s *site) runJob(namespace, name, mac string, owners ...metav1.OwnerReference) *runningJob {
	s.t.Helper()
	job := lab.NewJob(name, 1)
	job.Namespace, job.OwnerReferences = namespace, owners
	job, pod := s.RunJob(labtest.Played(job), "gpu-1", mac)
	return &runningJob{job, pod}
}

type runningJob struct {
	labtest.Object
	pod *corev1.Pod
}
