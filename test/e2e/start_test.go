package e2e_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestWholeJobStartsWithoutWaiting(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	job := env.CreateJob(lab.NewJob("train", 2))
	pods := env.NewPods(job, 2)
	env.Run(pods[0], "gpu-1", macC, macA)
	env.Run(pods[1], "gpu-2", macB, macD)

	held := env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB, macC, macD))
	first, err := env.Cluster.Client.CoreV1().Pods(env.Namespace).Get(t.Context(), pods[0].Name, metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, cvsim.Job{
		ID:         labtest.ID(job),
		Name:       "train",
		Location:   lab.Location,
		State:      cvsim.StateRunning,
		Start:      first.Status.StartTime.UTC(),
		Interfaces: []string{macA, macB, macC, macD},
	}, held)
}

func TestPendingPodHoldsTheStartBack(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := env.CreateJob(lab.NewJob("train", 2))
	pods := env.NewPods(job, 2)
	env.Run(pods[0], "gpu-1", macA)

	outlastStabilityDelay(env)
	assert.Empty(t, env.History(labtest.ID(job)))

	env.Run(pods[1], "gpu-2", macB)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB))
}

// outlastStabilityDelay returns when whatever waited only for stability_delay has been reported. It runs
// jobs that lack a pod, which wait just as long: two in turn, since a tie could go either way.
func outlastStabilityDelay(env *labtest.Env) {
	for _, name := range []string{"clock-1", "clock-2"} {
		clock := env.CreatePlayedJob(lab.NewJob(name, 2))
		env.Run(env.AddPod(clock, name), "gpu-9", macD)
		env.WaitForJob(labtest.ID(clock), labtest.Running(macD))
	}
}

func TestPendingPodHoldsTheStartOnlyUntilPendingTimeout(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, "processors::lifecycle::pending_timeout: 2s")
	job := env.CreateJob(lab.NewJob("train", 2))
	env.Run(env.NewPods(job, 2)[0], "gpu-1", macA)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA))
}

func TestJobStartsAfterARetriedPod(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	job := env.CreateJob(lab.NewJob("train", 2))
	failed := env.NewPods(job, 2)[0]
	env.Run(failed, "gpu-1", macA)
	env.Fail(failed)

	pods := env.NewPods(job, 2)
	env.Run(pods[0], "gpu-2", macB)
	env.Run(pods[1], "gpu-3", macC)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macB, macC))
}

func TestChurnDoesNotDelayTheStartPastMaxWait(t *testing.T) {
	t.Parallel()
	// The job never has all its pods, and never holds still for the delay. Only max_wait can start it.
	env := suite.Start(t, "processors::lifecycle: {stability_delay: 5s, max_wait: 6s}")
	job := env.CreatePlayedJob(lab.NewJob("train", 8))
	env.Run(env.AddPod(job, "steady"), "gpu-1", macA)

	var previous *corev1.Pod
	var round int
	env.WaitFor(func() error {
		if len(env.History(labtest.ID(job))) > 0 {
			return nil
		}
		round++
		pod := env.AddPod(job, fmt.Sprint("churn-", round))
		env.Run(pod, "gpu-2", labtest.MAC(1000+round))
		if previous != nil {
			env.DeletePod(previous)
		}
		previous = pod
		time.Sleep(500 * time.Millisecond)
		return fmt.Errorf("no start after %d changes", round)
	})

	start := env.History(labtest.ID(job))[0]
	assert.Equal(t, cvsim.StateRunning, start.State)
	assert.Contains(t, start.MACs, macA)
}
