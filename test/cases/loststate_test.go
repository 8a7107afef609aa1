package cases

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
)

func (s *scene) loseState() {
	s.t.Helper()
	s.stop()
	s.Storage = filehost.New(s.t).Disk
}

// inSecondRun gives a Job that was suspended on NIC 1, and now runs on NIC 2.
func (s *scene) inSecondRun() (pod *corev1.Pod) {
	s.t.Helper()
	first := s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
	s.after(stable, "train running [1]")
	s.object(job, "train", nil, "spec: {suspend: true}")
	s.evict(first)
	s.after(stable, "train cancelled [1]")
	pod = s.running("b", s.object(job, "train", nil, ""), "gpu-2", 2)
	s.after(stable, "train cancelled [1]", "train-2 running [2]")
	return pod
}

const failed = "status: {conditions: [{type: Failed, status: 'True'}]}"

func TestARunIsTakenUpThoughCloudVisionAnswersLate(t *testing.T) {
	for name, fault := range map[string]cvsim.Fault{"at once": {}, "down": cvsim.Down(), "hanging": cvsim.Hang()} {
		for _, ends := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				play(t, "", nil, func(s *scene) {
					pod := s.inSecondRun()
					before := s.cloudVision.Jobs()
					s.loseState()
					want := "train-2 running [3]"
					s.evict(pod)
					if pod = s.running("c", s.object(job, "train", nil, ""), "gpu-3", 3); ends {
						s.exit(pod, 1, 0)
						s.object(job, "train", nil, failed)
						want = "train-2 failed [2 3]"
					}
					s.cloudVision.SetFault(fault)
					s.start("")
					time.Sleep(2 * time.Minute)
					s.cloudVision.ClearFaults()
					s.after(3*time.Minute, "train cancelled [1]", want)
					assert.Equal(t, before["train"], s.cloudVision.Jobs()["train"])
					assert.Equal(t, before["train-2"].Start, s.cloudVision.Jobs()["train-2"].Start)
				})
			})
		}
	}
}

func TestDeliveryNeedsNoRead(t *testing.T) {
	for name, fault := range map[string]cvsim.Fault{"refused": cvsim.Status(501, 0), "failing": cvsim.Status(500, 0), "hanging": cvsim.Hang()} {
		t.Run(name, func(t *testing.T) {
			play(t, "", nil, func(s *scene) {
				s.cloudVision.SetReadFault(fault)
				s.loseState()
				s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
				s.start("")
				s.after(time.Minute, "train running [1]")
				want := []string{"train running [1]"}
				var reads int
				for nic := 2; nic <= 9; nic++ {
					time.Sleep(2 * time.Minute)
					reads = len(s.cloudVision.Reads())
					s.running(fmt.Sprint("pod", nic), s.object(job, fmt.Sprint("next", nic), nil, ""), "gpu-2", nic)
					want = append(want, fmt.Sprintf("next%d running [%[1]d]", nic))
					s.after(6*time.Second, want...)
				}
				time.Sleep(time.Hour)
				assert.Len(t, s.cloudVision.Reads(), reads, "the collector has stopped asking")
			})
		})
	}
}

func TestAJobOnNodesIsEndedWithThem(t *testing.T) {
	const settings = "exporters::cloudvision::qualify_node_names: true"
	play(t, settings, nil, func(s *scene) {
		pod := s.run(s.pending("a", s.object(job, "train", nil, ""), hostNetworkWith("nvidia.com/gpu")), "gpu-1")
		time.Sleep(stable)
		node := s.cloudVision.Jobs()["train"].Nodes[0]
		s.loseState()
		s.remove(pod)
		s.object(job, "train", nil, failed)
		s.start(settings)
		s.after(time.Second, "train failed ["+node+"]")
	})
}

func TestAJobThatWasSuspendedUnseenIsEndedAndResumesAsItsNextRun(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		pod := s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
		s.after(stable, "train running [1]")
		s.loseState()
		s.object(job, "train", nil, "spec: {suspend: true}")
		s.evict(pod)
		s.start("")
		s.after(stable, "train cancelled [1]")
		s.running("b", s.object(job, "train", nil, ""), "gpu-2", 2)
		s.after(stable, "train cancelled [1]", "train-2 running [2]")
	})
}

func TestADeploymentWithoutPodsIsEndedAndKeepsItsNumbering(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		set := s.object(replicaSet, "set", s.object(deployment, "vllm", nil, ""), "")
		pod := s.running("a", set, "gpu-1", 1)
		s.after(stable, "vllm running [1]")
		s.loseState()
		s.evict(pod)
		s.cloudVision.SetFault(cvsim.Down())
		s.start("")
		time.Sleep(time.Minute)
		s.cloudVision.ClearFaults()
		s.after(time.Minute, "vllm cancelled [1]")
		s.loseState()
		s.start("")
		s.after(3*time.Hour, "vllm cancelled [1]")
		s.running("b", set, "gpu-2", 2)
		s.after(stable, "vllm cancelled [1]", "vllm-2 running [2]")
	})
}

func TestADeploymentThatWasTakenUpKeepsItsNumberingBeyondTheRetention(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		set := s.object(replicaSet, "set", s.object(deployment, "vllm", nil, ""), "")
		pod := s.running("a", set, "gpu-1", 1)
		s.after(stable, "vllm running [1]")
		s.loseState()
		s.evict(pod)
		s.start("processors::lifecycle::retention: 10m")
		s.after(2*time.Hour, "vllm cancelled [1]")
		s.running("b", set, "gpu-2", 2)
		s.after(stable, "vllm cancelled [1]", "vllm-2 running [2]")
	})
}

func TestAGroupIsTakenUpUnderItsOldestPod(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		const group = "metadata: {labels: {scheduling.x-k8s.io/pod-group: g}}"
		s.exit(s.run(s.pending("earlier", nil, group), "gpu-4", 4), 0, 0)
		s.after(time.Minute, "earlier completed [4]")
		a, b := s.run(s.pending("a", nil, group), "gpu-1", 1), s.run(s.pending("b", nil, group), "gpu-2", 2)
		s.after(stable, "earlier completed [4]", "a running [1 2]")
		s.loseState()
		s.evict(b)
		s.start("")
		s.after(stable, "earlier completed [4]", "a running [1]")
		s.exit(a, 0, 0)
		s.after(stable, "earlier completed [4]", "a completed [1 2]")
	})
}

func TestAPodThatOutlivesAReleasedRunOpensNoOther(t *testing.T) {
	const rayCluster = "ray.io/v1 RayCluster"
	play(t, "", []string{rayCluster}, func(s *scene) {
		cluster := s.object(rayCluster, "ray", nil, "")
		s.running("head", cluster, "cpu-1")
		worker := s.running("worker", cluster, "gpu-1", 1)
		s.after(time.Minute, "ray running [1]")
		s.evict(worker)
		s.after(idle, "ray cancelled [1]")
		s.loseState()
		s.start("")
		s.after(time.Hour, "ray cancelled [1]")
		back := time.Now()
		s.running("worker2", cluster, "gpu-2", 2)
		s.after(stable, "ray cancelled [1]", "ray-2 running [2]")
		assert.WithinDuration(t, back, s.last("ray-2").Start, 0)
	})
}

func TestPodsThatANewRuleGroupsKeepTheirRuns(t *testing.T) {
	play(t, "receivers::k8s_job::pod_groups: [{kind: ArmadaGang, enabled: false}]", nil, func(s *scene) {
		const gang = "metadata: {annotations: {armadaproject.io/gangId: g1}}"
		s.run(s.pending("a", nil, gang), "gpu-1", 1)
		s.run(s.pending("b", nil, gang), "gpu-2", 2)
		s.after(stable, "a running [1]", "b running [2]")
		s.restart("")
		s.after(time.Hour, "a running [1]", "b running [2]")
	})
}

func TestARunThatTheStateMissedWholeKeepsItsNumber(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		s.running("steady", s.object(job, "steady", nil, ""), "gpu-3", 3)
		s.after(stable, "steady running [3]")
		old := s.Storage
		s.loseState()
		s.start("")
		pod := s.running("a", s.object(job, "train", nil, ""), "gpu-1", 1)
		s.after(stable, "steady running [3]", "train running [1]")
		s.object(job, "train", nil, "spec: {suspend: true}")
		s.evict(pod)
		s.after(time.Hour, "steady running [3]", "train cancelled [1]")
		s.stop()
		s.Storage = old
		s.start("")
		s.running("b", s.object(job, "train", nil, ""), "gpu-2", 2)
		s.after(stable, "steady running [3]", "train cancelled [1]", "train-2 running [2]")
	})
}

func TestTheListObeysRetryAfter(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		s.loseState()
		s.cloudVision.SetReadFault(cvsim.Status(429, 10*time.Minute))
		reads := len(s.cloudVision.Reads())
		s.start("")
		time.Sleep(9 * time.Minute)
		assert.Len(t, s.cloudVision.Reads(), reads+1)
		time.Sleep(2 * time.Minute)
		assert.Len(t, s.cloudVision.Reads(), reads+2)
	})
}
