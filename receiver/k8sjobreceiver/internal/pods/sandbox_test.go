package pods

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWhenAFailedPodEnded(t *testing.T) {
	const base = 1_800_000_000
	type statuses = []corev1.ContainerStatus
	ran := func(from, to int64, exitCode int32) corev1.ContainerStatus {
		return corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
			StartedAt: metav1.Unix(base+from, 0), FinishedAt: metav1.Unix(base+to, 0), ExitCode: exitCode,
		}}}
	}
	lost := corev1.ContainerStatus{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "ContainerStatusUnknown", ExitCode: 137}}}
	waiting := corev1.ContainerStatus{State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{}}}
	running := corev1.ContainerStatus{State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Unix(base+3, 0)}}}
	tornDown := []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Unix(base+50, 0)}}
	initialized := statuses{ran(1, 2, 0)}
	for name, c := range map[string]struct {
		init, main statuses
		conditions []corev1.PodCondition
		want       UnixTime
	}{
		"its last container's end":        {initialized, statuses{ran(3, 9, 1), ran(3, 7, 0)}, tornDown, base + 9},
		"a failed init container's end":   {statuses{ran(1, 2, 1)}, statuses{waiting}, nil, base + 2},
		"not known after an eviction":     {initialized, statuses{lost}, nil, 0},
		"not known if one has no time":    {nil, statuses{ran(3, 4, 0), lost}, nil, 0},
		"not known during an image pull":  {initialized, statuses{waiting}, nil, 0},
		"not known if one still runs":     {initialized, statuses{running}, nil, 0},
		"the teardown, if that is stated": {initialized, statuses{lost}, tornDown, base + 50},
	} {
		pod := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodFailed, InitContainerStatuses: c.init, ContainerStatuses: c.main, Conditions: c.conditions}}
		read := newReader(t).Read(pod, nil, time.Unix(base+60, 0))
		assert.Equal(t, c.want, read.Sandbox.Until, name)
		assert.Equal(t, c.want, read.End, "%s: the end that its run gets", name)
	}
}
