package cases

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
)

const definition = "k8s.cni.cncf.io/v1 NetworkAttachmentDefinition"

// defineRail defines the network rail.
func (s *scene) defineRail(config string) {
	s.t.Helper()
	s.object(definition, "rail", nil, "spec: {config: '"+config+"'}")
}

// runOnRail runs a pod on gpu-1 with NIC 1, of that network.
func (s *scene) runOnRail(name string, owner apisim.Object) *corev1.Pod {
	s.t.Helper()
	const status = `metadata: {annotations: {k8s.v1.cni.cncf.io/network-status: '[{"name":"ml/rail","interface":"net1","mac":"%s"}]'}}`
	return s.run(s.pending(name, owner, fmt.Sprintf(status, mac(1))), "gpu-1")
}

func TestAMACThatPodsShareReleasesNobody(t *testing.T) {
	for config, shared := range map[string]bool{
		`{"type":"ipvlan","master":"ens1"}`:                      true,
		`{"plugins":[{"type":"ipvlan"},{"type":"coordinator"}]}`: true,
		`{"type":"vlan","master":"ens1","vlanId":5}`:             true,
		`{"type":"sriov"}`:                                       false,
		`not JSON`:                                               false,
	} {
		for _, restart := range []bool{false, true} {
			play(t, "", []string{definition}, func(s *scene) {
				s.defineRail(config)
				train := s.object(job, "train", nil, "")
				pod := s.runOnRail("a", train)
				s.after(stable, "train running [1]")
				s.exit(pod, 1, 0)
				if s.after(time.Second, "train running [1]"); restart {
					s.stop()
				}
				if s.runOnRail("b", s.object(job, "other", nil, "")); restart {
					s.start("")
				}
				if !shared {
					s.after(stable, "train failed [1]", "other running [1]")
					return
				}
				s.after(stable, "train running [1]", "other running [1]")
				s.exit(s.runOnRail("retry", train), 0, 0)
				s.object(job, "train", nil, "status: {conditions: [{type: Complete, status: 'True'}]}")
				s.after(stable, "train completed [1]", "other running [1]")
			})
		}
	}
}

// withHistory restarts the collector with a history, and gives gpu-1 two rails.
func (s *scene) withHistory(settings string) {
	s.t.Helper()
	node := &corev1.Node{}
	node.SetGroupVersionKind(apisim.NodeKind())
	node.Name, node.UID = "gpu-1", "node"
	s.put(node)
	s.object(nodeState, "gpu-1", nil, "status: {interfaces: [{name: ens1, mac: '"+mac(0x81)+"'}, {name: ens2, mac: '"+mac(0x82)+"'}]}")
	s.HistoryDirectory = s.t.TempDir()
	s.restart(settings)
}

// holders gives those of gpu-1.
func (s *scene) holders() []string {
	s.t.Helper()
	time.Sleep(stable)
	answer, err := s.History().Who(s.t.Context(), fabricapi.Query{Name: "gpu-1"})
	require.NoError(s.t, err)
	return lab.Holdings(answer)
}

func TestAMacvlanIsOnThePortOfItsMaster(t *testing.T) {
	exact, inferred := []string{"train gpu-1/ens1"}, []string{"train gpu-1/ens1 inferred", "train gpu-1/ens2 inferred"}
	for config, want := range map[string][]string{
		`{"type":"macvlan","master":"ens1"}`:                                     exact,
		`{"plugins":[{"type":"ifacer"},{"type":"macvlan","master":"ens1.100"}]}`: exact,
		`{"type":"macvlan"}`:                                        inferred,
		`{"type":"macvlan","master":"br0"}`:                         inferred,
		`{"type":"macvlan","master":"ens1","linkInContainer":true}`: inferred,
	} {
		play(t, "", []string{definition}, func(s *scene) {
			s.withHistory("")
			s.defineRail(config)
			s.runOnRail("a", s.object(job, "train", nil, ""))
			assert.Equal(t, want, s.holders(), config)
		})
	}
	t.Run("a later definition does not move a running pod", func(t *testing.T) {
		play(t, "", []string{definition}, func(s *scene) {
			s.withHistory("")
			s.defineRail(`{"type":"macvlan","master":"ens1"}`)
			s.runOnRail("a", s.object(job, "train", nil, ""))
			time.Sleep(time.Minute)
			s.defineRail(`{"type":"macvlan","master":"ens2"}`)
			assert.Equal(t, exact, s.holders())
			s.restart("")
			assert.Equal(t, exact, s.holders())
		})
	})
	t.Run("a definition in a namespace that is not listed", func(t *testing.T) {
		play(t, "", []string{definition}, func(s *scene) {
			s.defineRail(`{"type":"macvlan","master":"ens1"}`)
			s.withHistory("receivers::k8s_job::namespaces: [research]")
			const status = `metadata: {annotations: {k8s.v1.cni.cncf.io/network-status: '[{"name":"ml/rail","interface":"net1","mac":"02:00:00:00:00:01"}]'}}`
			pod := s.pending("train", nil, status)
			s.remove(pod)
			pod.Namespace = "research"
			s.run(pod, "gpu-1")
			assert.Equal(t, exact, s.holders())
		})
	})
	t.Run("without the permission", func(t *testing.T) {
		play(t, "", []string{definition}, func(s *scene) {
			s.defineRail(`{"type":"macvlan","master":"ens1"}`)
			s.APIServer.SetForbidden(gvk(definition), true)
			s.withHistory("")
			s.runOnRail("a", s.object(job, "train", nil, ""))
			s.after(time.Second, "train running [1]")
			assert.Equal(t, inferred, s.holders())
			s.APIServer.SetForbidden(gvk(definition), false)
			time.Sleep(5 * time.Minute)
			assert.Equal(t, exact, s.holders())
		})
	})
}

func TestAPodWithOnlyAnRDMADeviceHoldsItsNode(t *testing.T) {
	const settings = "exporters::cloudvision::allocation: node, receivers::k8s_job::networks::exclude: [storage]"
	for _, resource := range []string{"vpc.amazonaws.com/efa", "rdma/hca_shared_devices_a", "nvidia.com/rdma_shared_device_a"} {
		play(t, settings, nil, func(s *scene) {
			s.withHistory(settings)
			spec := "spec: {containers: [{name: slurmd, resources: {limits: {nvidia.com/gpu: 4, " + resource + ": 16}}}]}"
			set := s.describe("slinky.slurm.net/v1alpha1 NodeSet", "p5", nil, "")
			s.run(s.pending("p5-0", set, spec), "gpu-1")
			const onStorage = "metadata: {annotations: {k8s.v1.cni.cncf.io/networks: storage}}, "
			s.run(s.pending("p5-1", set, onStorage+spec), "gpu-2")
			s.run(s.pending("backup", nil, onStorage+strings.Replace(spec, "nvidia.com/gpu: 4, ", "", 1)), "gpu-3")
			s.after(stable, "p5 running [gpu-1 gpu-2]")
			assert.Equal(t, []string{"p5 gpu-1/ens1 inferred", "p5 gpu-1/ens2 inferred"}, s.holders())
		})
	}
}

func TestAGangOfBarePodsIsOneJob(t *testing.T) {
	for kind, annotations := range map[string]string{
		"ArmadaGang":      `armadaproject.io/gangId: g1, armadaproject.io/gangCardinality: "2"`,
		"KoordinatorGang": `gang.scheduling.koordinator.sh/name: g1, gang.scheduling.koordinator.sh/total-number: "2"`,
	} {
		play(t, "", nil, func(s *scene) {
			s.run(s.pending("a", nil, "metadata: {annotations: {"+annotations+"}}"), "gpu-1", 1)
			s.run(s.pending("b", nil, "metadata: {annotations: {"+annotations+"}}"), "gpu-2", 2)
			s.after(time.Second, "a running [1 2]")
			assert.Equal(t, kind, s.last("a").Kind.Name)
		})
	}
}

// setContainers gives the containers base and sidecar their exit codes. One below zero runs.
func (s *scene) setContainers(pod *corev1.Pod, base, sidecar int32) {
	s.t.Helper()
	pod.Status.ContainerStatuses = nil
	for i, code := range []int32{base, sidecar} {
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: *pod.Status.StartTime, FinishedAt: metav1.Now()}}
		if code < 0 {
			state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: *pod.Status.StartTime}}
		}
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{Name: pod.Spec.Containers[i].Name, State: state})
	}
	if base >= 0 && sidecar >= 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	s.put(pod)
}

func TestASidecarDoesNotDecideTheOutcome(t *testing.T) {
	const runs, gpu = -1, "limits: {nvidia.com/gpu: 1}"
	deletions := map[string]func(*scene, *corev1.Pod, int32){
		"in good order": func(s *scene, pod *corev1.Pod, code int32) {
			s.terminate(pod)
			s.after(time.Second, "a running [1]")
			s.setContainers(pod, code, 137)
			s.remove(pod)
		},
		"by force": func(s *scene, pod *corev1.Pod, _ int32) { s.remove(pod) },
		"unseen": func(s *scene, pod *corev1.Pod, _ int32) {
			s.stop()
			s.remove(pod)
			s.start("")
		},
	}
	for name, c := range map[string]struct {
		policy, base, sidecar string
		code                  int32
		want                  string
	}{
		"it succeeded":                {"Never", gpu, "", 0, "completed"},
		"it failed":                   {"Never", gpu, "", 1, "failed"},
		"it had the NIC":              {"OnFailure", "limits: {intel.com/sriov: 1}", "", 0, "completed"},
		"it is stopped, and exits 0":  {"Never", gpu, "", runs, "cancelled"},
		"it would be started again":   {"OnFailure", gpu, "", 1, "cancelled"},
		"the other one has a GPU too": {"Never", gpu, gpu, 0, "cancelled"},
		"none asks for anything":      {"Never", "", "", 0, "cancelled"},
	} {
		for how, deletePod := range deletions {
			t.Run(name+", deleted "+how, func(t *testing.T) {
				play(t, "", nil, func(s *scene) {
					const spec = "spec: {restartPolicy: %s, containers: [{name: base, resources: {%s}}, {name: sidecar, resources: {%s}}]}"
					pod := s.run(s.pending("a", nil, fmt.Sprintf(spec, c.policy, c.base, c.sidecar)), "gpu-1", 1)
					s.setContainers(pod, c.code, runs)
					s.after(stable, "a running [1]")
					deletePod(s, pod, max(c.code, 0))
					s.after(stable, "a "+c.want+" [1]")
				})
			})
		}
	}
}

func TestANativeSidecarDoesNotDecideTheOutcome(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		pod := s.run(s.pending("a", nil, `spec: {restartPolicy: Never, initContainers: [{name: proxy, restartPolicy: Always}],
containers: [{name: base, resources: {limits: {nvidia.com/gpu: 1}}}]}`), "gpu-1", 1)
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "base", State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}}}
		s.put(pod)
		s.after(stable, "a running [1]")
		s.remove(pod)
		s.after(stable, "a completed [1]")
	})
}
