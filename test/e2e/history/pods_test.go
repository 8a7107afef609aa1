package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestAPodThatSavesACheckpointStillHolds(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*scene, *batchv1.Job){
		"preempted": func(s *scene, job *batchv1.Job) { s.Patch(job, `{"spec": {"suspend": true}}`) },
		"deleted":   func(s *scene, job *batchv1.Job) { s.Delete(job, metav1.DeletePropagationBackground) },
	} {
		t.Run(name, func(t *testing.T) {
			s := prepare(t)
			v := s.startOn(1)[0]
			job := s.CreateJob(lab.NewJob("train", 1))
			pod := s.NewPods(job, 1)[0]
			s.Run(pod, v.node(), v.mac())
			s.WaitForJob(labtest.ID(job), labtest.Running(v.mac()))

			stop(s, job)
			s.WaitForJob(labtest.ID(job), labtest.Cancelled(v.mac()))
			s.expect(answers{v.mac(): {v.heldBy("train")}, v.port(): {v.heldBy("train")}})
			s.FinishDeletion(pod)
			s.expect(answers{v.mac(): nobody(), v.port(): nobody()})
			s.expectSamePast()
		})
	}
}

func TestAPodHoldsBeforeItsJobStarts(t *testing.T) {
	s := prepare(t)
	vfs := s.startOn(1)
	const initializing, pulling, waiting = "initializing", "pulling", "waiting"
	waitFor := func(reason string) []corev1.ContainerStatus {
		return []corev1.ContainerStatus{{Name: "trainer", State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason}}}}
	}

	first := s.AddPod(s.newJob(initializing, 1), initializing, func(pod *corev1.Pod) {
		pod.Spec.InitContainers = []corev1.Container{{Name: "download", Image: "download:1"}}
	})
	s.attach(first, vfs[0].node(), lab.NetworkStatus(vfs[0].mac()))
	s.update(first, func(pod *corev1.Pod) {
		running := corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
		pod.Status.InitContainerStatuses = []corev1.ContainerStatus{{Name: "download", State: running}}
		pod.Status.ContainerStatuses = waitFor("PodInitializing")
	})

	second := s.AddPod(s.newJob(pulling, 1), pulling)
	s.attach(second, vfs[1].node(), lab.NetworkStatus(vfs[1].mac()))
	s.update(second, func(pod *corev1.Pod) { pod.Status.ContainerStatuses = waitFor("ContainerCreating") })

	gang := s.newJob(waiting, 2)
	sibling := s.AddPod(gang, "sibling")
	s.Run(s.AddPod(gang, waiting), vfs[2].node(), vfs[2].mac())

	want := answers{
		vfs[0].mac(): {vfs[0].heldBy(initializing)}, vfs[1].mac(): {vfs[1].heldBy(pulling)},
		vfs[2].mac(): {vfs[2].heldBy(waiting)}, vfs[3].mac(): nobody(),
	}
	s.expect(want)
	for _, v := range vfs[:3] {
		if holders := s.who(v.mac(), time.Time{}).Holders; assert.Len(t, holders, 1, v.name()) {
			assert.Equal(t, fabricapi.StateStarting, holders[0].State, v.name())
		}
	}
	assert.Empty(t, s.CloudVision.Jobs())

	// The start of a job must neither move its holdings nor give a late pod's NIC to the time before.
	s.startContainers(second)
	s.Run(sibling, vfs[3].node(), vfs[3].mac())
	s.WaitForJob(labtest.ID(gang), labtest.Running(vfs[2].mac(), vfs[3].mac()))
	s.expect(answers{vfs[1].mac(): want[vfs[1].mac()], vfs[3].mac(): {vfs[3].heldBy(waiting)}})
	s.expectSamePast()
}

func TestEveryPodOfASweepIsKept(t *testing.T) {
	const atOnce, pods = 4, 26
	s := prepare(t)
	// The job never holds still for this long, so no update tells of its pods.
	vfs := s.startOn(2, "processors::lifecycle::stability_delay: 10s")
	job := s.newJob("sweep", atOnce)
	var running []*corev1.Pod
	for i := range pods {
		if i >= atOnce {
			s.Succeed(running[i-atOnce])
		}
		v := vfs[i%len(vfs)]
		running = append(running, s.AddPod(job, fmt.Sprint("trial-", i)))
		s.Run(running[i], v.node(), v.mac())
		// The pod is in the middle of its life two steps from now.
		s.past = append(s.past, sighting{time.Now().Add(2 * time.Second), true, answers{v.mac(): {v.heldBy("sweep")}}})
		time.Sleep(time.Second)
	}
	time.Sleep(atOnce * time.Second)
	s.Succeed(running[pods-atOnce:]...)
	s.complete(job)
	s.expect(answers{"gpu-1": nobody(), "gpu-2": nobody()})
	s.expectSamePast()

	history, err := s.Collector.API().Job(t.Context(), fabricapi.Query{Name: "sweep"})
	require.NoError(t, err)
	var want, got []string
	for _, pod := range running {
		want = append(want, pod.Name)
	}
	for _, holding := range history.Holdings {
		got = append(got, holding.Pod)
	}
	assert.ElementsMatch(t, want, got)
}

func TestAnEvictedJobDoesNotHoldBesideItsSuccessor(t *testing.T) {
	s := prepare(t)
	vfs := s.startOn(1)
	old, next := vfs[0], vfs[1]
	job, pod := s.runJob("evicted", old)
	s.expect(answers{old.port(): {old.heldBy("evicted")}})

	// The successor gets another VF of the port, so nothing but idle_timeout ends the evicted run.
	s.DeletePod(pod)
	s.runJob("successor", next)
	s.expect(answers{old.mac(): nobody(), old.port(): {next.heldBy("successor")}, old.node(): {next.heldBy("successor")}})
	s.expectSamePast()
	s.WaitForHistory(labtest.ID(job), labtest.Running(old.mac()))
}

func TestARunningPodGivesANICUp(t *testing.T) {
	s := prepare(t)
	vfs := s.startOn(1, labtest.NoTimers)
	kept, given := vfs[0], vfs[2]
	pod := s.AddPod(s.newJob("train", 1), "train")
	s.Run(pod, kept.node(), kept.mac(), given.mac())
	s.expect(answers{kept.node(): {kept.heldBy("train"), given.heldBy("train")}})
	require.NoError(t, s.Cluster.Kubelet().Attach(t.Context(), pod, lab.NetworkStatus(kept.mac())))
	s.expect(answers{kept.node(): {kept.heldBy("train")}, given.port(): nobody()})
	s.expectSamePast()
}

func TestAPodOfADeadKubeletMayStillHold(t *testing.T) {
	s := prepare(t)
	// Were the run to end for being idle, its pod would hold all the same.
	v := s.startOn(1, "processors::lifecycle::idle_timeout: 1s")[0]
	job, pod := s.runJob("train", v)
	s.expect(answers{v.mac(): {v.heldBy("train")}})

	s.deleteWithGrace(pod, 1)
	s.WaitForJob(labtest.ID(job), labtest.Cancelled(v.mac()))
	s.expect(answers{v.mac(): {v.heldBy("train") + " approximate"}})
	s.deleteWithGrace(pod, 0)
	s.expect(answers{v.mac(): nobody()})
	s.expectSamePast()
}
