package kinds_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	containerdNotFound = `Back-off pulling image "reg.example/t:v9": failed to resolve reference "reg.example/t:v9": reg.example/t:v9: not found`
	crioNotFound       = "reading manifest v9 in reg.example/t: manifest unknown"
	dockerNotFound     = "Error response from daemon: manifest for reg.example/t:v9 not found: manifest unknown"
	bareBackOff        = `Back-off pulling image "reg.example/t:v9"`
)

func waitingStatus(container, reason, message string) []corev1.ContainerStatus {
	return []corev1.ContainerStatus{{Name: container, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}}}}
}

func waiting(reason, message string) podChange {
	return func(pod *corev1.Pod) { pod.Status.ContainerStatuses = waitingStatus("trainer", reason, message) }
}

func withInitContainer(pod *corev1.Pod) {
	pod.Spec.InitContainers = []corev1.Container{{Name: "fetch", Image: "fetch:1"}}
}

func TestBlockedSaysWhyOnceForEachJob(t *testing.T) {
	t.Parallel()
	s := start(t, "processors::lifecycle::image_pull_timeout: 2s")
	cases := []struct {
		reason, container, message string
		// states are played in turn, twice over, on each of two pods.
		states []podChange
	}{
		{"image_not_found", "trainer", containerdNotFound, []podChange{waiting("ImagePullBackOff", containerdNotFound)}},
		{"image_not_found", "trainer", crioNotFound, []podChange{waiting("ErrImagePull", crioNotFound), waiting("ImagePullBackOff", bareBackOff)}},
		{"image_not_found", "fetch", dockerNotFound, []podChange{func(pod *corev1.Pod) {
			pod.Status.InitContainerStatuses = waitingStatus("fetch", "ErrImagePull", dockerNotFound)
			pod.Status.ContainerStatuses = waitingStatus("trainer", "PodInitializing", "")
		}}},
		{"image_pull_timeout", "trainer", "i/o timeout", []podChange{waiting("ErrImagePull", "i/o timeout"), waiting("ImagePullBackOff", bareBackOff)}},
		{"invalid_image", "trainer", "invalid reference format", []podChange{waiting("InvalidImageName", "invalid reference format")}},
		{"container_config", "trainer", `secret "x" not found`, []podChange{waiting("CreateContainerConfigError", `secret "x" not found`)}},
		{"unschedulable", "", "0/4 nodes are available", []podChange{func(pod *corev1.Pod) {
			pod.Status.Conditions = []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/4 nodes are available",
			}}
		}}},
		{"pod_failed", "", "UnexpectedAdmissionError: no healthy devices", []podChange{func(pod *corev1.Pod) {
			pod.Status.Phase, pod.Status.Reason, pod.Status.Message = corev1.PodFailed, "UnexpectedAdmissionError", "no healthy devices"
		}}},
	}
	jobs, pods := make([]labtest.Object, len(cases)), make([][]*corev1.Pod, len(cases))
	play := func(i int) {
		for _, state := range cases[i].states {
			for _, pod := range pods[i] {
				s.updatePod(pod, state)
			}
		}
	}
	for i := range cases {
		jobs[i] = s.job(2)
		pods[i] = []*corev1.Pod{s.pod(jobs[i], withInitContainer), s.pod(jobs[i], withInitContainer)}
		play(i)
	}
	for i, c := range cases {
		blocked := s.event(record.JobBlocked, jobs[i].GetName())
		assert.Subset(t, blocked, map[string]any{"fabric.job.id": labtest.ID(jobs[i]), "fabric.job.reason": c.reason, "fabric.pod.message": c.message})
		assert.Contains(t, []any{pods[i][0].Name, pods[i][1].Name}, blocked["k8s.pod.name"])
		container, _ := blocked["k8s.container.name"].(string)
		assert.Equal(t, c.container, container)
		assert.NotContains(t, blocked, "fabric.job.state")
		play(i)
	}
	s.restart()
	s.outlastStabilityDelay()
	s.expectOnly()
	for i, job := range jobs {
		assert.Len(t, s.events(record.JobBlocked, job.GetName()), 1, "%s: %s", cases[i].reason, cases[i].message)
	}

	// The image is pushed at last.
	s.Run(pods[0][0], "gpu-1", macA)
	s.Run(pods[0][1], "gpu-2", macB)
	s.WaitForHistory(labtest.ID(jobs[0]), labtest.Running(macA, macB))
}

func TestTroubleThatMayClearByItselfWaitsForTheTimers(t *testing.T) {
	t.Parallel()
	s := start(t, labtest.NoTimers)
	passing, hopeless := s.job(2), s.job(1)
	s.updatePod(s.pod(passing), waiting("CreateContainerConfigError", "failed to sync secret cache"))
	s.updatePod(s.pod(passing), waiting("ErrImagePull", "i/o timeout"))
	s.catchUp()
	s.updatePod(s.pod(hopeless), waiting("ErrImagePull", crioNotFound))
	s.event(record.JobBlocked, hopeless.GetName())
	assert.Empty(t, s.events(record.JobBlocked, passing.GetName()))
}

func TestPodEventsShowAStartUpOnRequest(t *testing.T) {
	t.Parallel()
	s := start(t)
	quiet := s.runJob()
	s.event(record.JobStarted, quiet.GetName())
	assert.Empty(t, s.events(record.PodChanged, quiet.GetName()))

	s.restart("receivers::k8s_job::pod_events: true")
	job := s.job(1)
	pod := s.pod(job)
	require.NoError(t, s.Cluster.Kubelet().Bind(t.Context(), pod, "gpu-1"))
	require.NoError(t, s.Cluster.Kubelet().Start(t.Context(), pod))
	s.Fail(pod)
	s.DeletePod(pod)

	want := []string{
		"pending", "gpu-1 pending", "gpu-1 trainer waiting ContainerCreating", "gpu-1 running", "gpu-1 trainer running",
		"gpu-1 trainer terminated Error", "gpu-1 failed", "gpu-1 deleted",
	}
	var got []string
	s.WaitFor(func() error {
		got = nil
		for _, event := range s.events(record.PodChanged, job.GetName()) {
			require.Equal(t, pod.Name, event.Attributes["k8s.pod.name"])
			var words []string
			for _, key := range []string{"k8s.node.name", "k8s.container.name", "fabric.pod.state", "fabric.pod.reason"} {
				if word, found := event.Attributes[key].(string); found {
					words = append(words, word)
				}
			}
			got = append(got, strings.Join(words, " "))
		}
		if len(got) == 0 || got[len(got)-1] != want[len(want)-1] {
			return fmt.Errorf("the pod's events are only %q", got)
		}
		return nil
	})
	assert.Equal(t, want, got)
	assert.Empty(t, s.events(record.PodChanged, quiet.GetName()), "what the first list shows is no change")
}
