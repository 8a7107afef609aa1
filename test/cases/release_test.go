package cases

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

func TestPreemptionWithoutSuspension(t *testing.T) {
	const volcanoJob = "batch.volcano.sh/v1alpha1 Job"
	const running = "spec: {tasks: [{replicas: 2}]}, status: {state: {phase: Running}}"
	for name, collectorDown := range map[string]bool{"seen": false, "while the collector is down": true} {
		t.Run(name, func(t *testing.T) {
			play(t, "", []string{volcanoJob}, func(s *scene) {
				low := s.object(volcanoJob, "low", nil, running)
				a, b := s.running("a", low, "gpu-1", 1), s.running("b", low, "gpu-2", 2)
				s.after(time.Second, "low running [1 2]")
				if collectorDown {
					s.stop()
				}
				s.evict(a, b)
				a, b = s.pending("a2", low, ""), s.pending("b2", low, "")
				high := s.object(volcanoJob, "high", nil, running)
				s.running("c", high, "gpu-1", 1)
				s.running("d", high, "gpu-2", 2)
				if collectorDown {
					s.start("")
				}
				s.after(time.Second, "low cancelled [1 2]", "high running [1 2]")
				assert.Equal(t, "released", s.last("low").Reason)

				s.run(a, "gpu-3", 3)
				s.run(b, "gpu-4", 4)
				s.after(time.Second, "low cancelled [1 2]", "high running [1 2]", "low-2 running [3 4]")
			})
		})
	}
}

func TestRayWorkersScaleToZeroBesideTheHead(t *testing.T) {
	const rayCluster = "ray.io/v1 RayCluster"
	play(t, "", []string{rayCluster}, func(s *scene) {
		cluster := s.object(rayCluster, "ray", nil, "spec: {workerGroupSpecs: [{replicas: 1}]}")
		s.running("head", cluster, "cpu-1")
		worker := s.running("worker", cluster, "gpu-1", 1)
		s.after(time.Minute, "ray running [1]")
		letGo := time.Now()
		s.evict(worker)
		s.after(idle-2*time.Second, "ray running [1]")
		s.after(2*time.Second, "ray cancelled [1]")
		assert.WithinDuration(t, letGo, s.last("ray").End, 0)

		s.restart("")
		s.after(time.Hour, "ray cancelled [1]")
		back := time.Now()
		s.running("worker2", cluster, "gpu-2", 2)
		s.after(time.Second, "ray cancelled [1]", "ray-2 running [2]")
		assert.Equal(t, []string{"cpu-1", "gpu-2"}, s.last("ray-2").Nodes)
		assert.WithinDuration(t, back, s.last("ray-2").Start, 0)
	})
}

func TestAWorkflowSitsInACPUStep(t *testing.T) {
	const workflow = "argoproj.io/v1alpha1 Workflow"
	play(t, "processors::lifecycle::idle_timeout: 1m", []string{workflow}, func(s *scene) {
		flow := s.object(workflow, "flow", nil, "status: {phase: Running}")
		train := s.running("train", flow, "gpu-1", 1)
		s.after(stable, "flow running [1]")
		s.exit(train, 0, 0)
		upload := s.running("upload", flow, "cpu-1")
		s.after(61*time.Second, "flow completed [1]")
		s.exit(upload, 1, 0)
		s.object(workflow, "flow", nil, "status: {phase: Failed}")
		s.after(time.Hour, "flow completed [1]")
	})
}

func TestAForbiddenKindBeneathAJobReleasesNothing(t *testing.T) {
	play(t, "exporters::cloudvision::allocation: node", []string{jobSet}, func(s *scene) {
		set := s.object(jobSet, "set", nil, "")
		pod := s.running("a", s.object(job, "part", set, ""), "cpu-1")
		s.after(stable, "set running [cpu-1]")
		s.stop()
		s.APIServer.SetForbidden(gvk(job), true)
		s.start("exporters::cloudvision::allocation: node")
		s.after(time.Hour, "set running [cpu-1]")
		s.evict(pod)
		s.APIServer.SetForbidden(gvk(job), false)
		s.after(idle+time.Minute, "set cancelled [cpu-1]")
	})
}

func TestARunBehindAForbiddenKindLosesItsNIC(t *testing.T) {
	play(t, "", []string{jobSet}, func(s *scene) {
		pod := s.running("a", s.object(job, "low-part", s.object(jobSet, "low", nil, ""), ""), "gpu-1", 1)
		s.running("b", s.object(job, "other-part", s.object(jobSet, "other", nil, ""), ""), "gpu-2", 2)
		s.after(stable, "low running [1]", "other running [2]")
		s.stop()
		s.APIServer.SetForbidden(gvk(job), true)
		s.evict(pod)
		s.running("c", s.object(job, "high-part", s.object(jobSet, "high", nil, ""), ""), "gpu-1", 1)
		s.start("")
		s.after(time.Hour, "low cancelled [1]", "other running [2]", "high-part running [1]")
	})
}

func TestAGroupWhosePodsWaitToComeBackKeepsItsNumbering(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		const group = "metadata: {labels: {scheduling.x-k8s.io/pod-group: g}}"
		first := s.run(s.pending("a", nil, group), "gpu-1", 1)
		s.after(time.Minute, "a running [1]")
		next := s.pending("b", nil, group)
		s.evict(first)
		s.after(idle, "a cancelled [1]")
		s.run(next, "gpu-2", 2)
		s.after(stable, "a cancelled [1]", "a-2 running [2]")
	})
}

func TestASuspensionBetweenTwoAttemptsStopsNoPod(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		train := s.object(job, "train", nil, "")
		pod := s.running("a", train, "gpu-1", 1)
		s.after(stable, "train running [1]")
		s.exit(pod, 1, 0)
		s.after(time.Second, "train running [1]")
		s.object(job, "train", nil, "spec: {suspend: true}")
		s.after(time.Second, "train running [1]")
		pod = s.running("b", s.object(job, "train", nil, ""), "gpu-2", 2)
		s.after(2*time.Minute, "train running [2]")

		s.exit(pod, 1, 0)
		s.after(time.Second, "train running [2]")
		s.object(job, "train", nil, "spec: {suspend: true}")
		s.after(stable, "train cancelled [1 2]")
		assert.Equal(t, "suspended", s.last("train").Reason)
	})
}

func TestAWholePFStaysInItsNodesInventory(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		const spare = "{name: eno1, mac: '02:00:00:00:00:09'}"
		names := func(d time.Duration) (names []string) {
			time.Sleep(d)
			for _, nic := range s.cloudVision.Nodes()["gpu-1"].Interfaces {
				names = append(names, nic.Name)
			}
			return names
		}
		node := &corev1.Node{}
		node.SetGroupVersionKind(apisim.NodeKind())
		node.Name, node.UID = "gpu-1", "node"
		s.put(node)
		s.object(nodeState, "gpu-1", nil, "status: {interfaces: [{name: ens1f0, mac: '"+mac(1)+"'}, {name: ens1f1, mac: '"+mac(2)+"'}, "+spare+"]}")
		pod := s.running("storage", s.describe(daemonSet, "storage", nil, ""), "gpu-1", 1)
		assert.Equal(t, []string{"eno1", "ens1f0", "ens1f1"}, names(time.Second))

		s.object(nodeState, "gpu-1", nil, "status: {interfaces: ["+spare+"]}")
		assert.Equal(t, []string{"eno1", "ens1f0"}, names(time.Second))
		s.restart("")
		assert.Equal(t, []string{"eno1", "ens1f0"}, names(time.Hour))
		s.exit(pod, 0, 0)
		assert.Equal(t, []string{"eno1"}, names(stable))
	})
}

func TestTheLastHolderCountsThoughItsNICsWereErasedUnseen(t *testing.T) {
	play(t, "", nil, func(s *scene) {
		train := s.object(job, "train", nil, "spec: {parallelism: 2}")
		first := s.running("first", train, "gpu-a", 1)
		time.Sleep(time.Second)
		s.exit(first, 0, 0)
		time.Sleep(time.Second)
		last := s.running("last", train, "gpu-b", 2)
		time.Sleep(3 * time.Second)
		s.stop()
		end := time.Now()
		last.Annotations = nil
		s.exit(last, 1, 0)
		s.start("")
		s.after(idle, "train failed [1 2]")
		assert.WithinDuration(t, end, s.last("train").End, time.Second)
	})
}
