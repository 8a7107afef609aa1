package e2e_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestGrowingJobIsUpdated(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	spec := lab.NewJob("train", 2)
	spec.Spec.Parallelism = new(int32(1))
	job := env.CreateJob(spec)
	env.Run(env.NewPods(job, 1)[0], "gpu-1", macA)
	env.WaitForJob(labtest.ID(job), labtest.Running(macA))

	env.Patch(job, `{"spec": {"parallelism": 2}}`)
	env.Run(env.NewPods(job, 1)[0], "gpu-2", macB)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Running(macA, macB))
}

func TestReplacedPodLeavesTheRunningSetButStaysInTheFinalOne(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := env.CreateJob(lab.NewJob("train", 2))
	pods := env.NewPods(job, 2)
	env.Run(pods[0], "gpu-1", macA)
	env.Run(pods[1], "gpu-2", macB)
	env.WaitForJob(labtest.ID(job), labtest.Running(macA, macB))

	env.DeletePod(pods[0])
	replacement := env.NewPods(job, 1)[0]
	env.Run(replacement, "gpu-3", macC)
	env.WaitForJob(labtest.ID(job), labtest.Running(macB, macC))

	env.Succeed(pods[1], replacement)
	env.WaitForJob(labtest.ID(job), labtest.Completed(macA, macB, macC))
}

func TestNodeAllocationFollowsAMove(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, "exporters::cloudvision::allocation: node")
	job := env.CreateJob(lab.NewJob("train", 1))
	pod := env.NewPods(job, 1)[0]
	// The pods have no fabric NIC, so only the node tells them apart.
	env.Run(pod, "gpu-1")
	env.WaitForJob(labtest.ID(job), labtest.Running().OnNodes("gpu-1"))

	env.DeletePod(pod)
	pod = env.NewPods(job, 1)[0]
	env.Run(pod, "gpu-2")
	env.WaitForJob(labtest.ID(job), labtest.Running().OnNodes("gpu-2"))

	env.Succeed(pod)
	env.WaitForHistory(labtest.ID(job),
		labtest.Running().OnNodes("gpu-1"),
		labtest.Running().OnNodes("gpu-2"),
		labtest.Completed().OnNodes("gpu-1", "gpu-2"))
}

func TestEqualPodNamesInTwoNamespacesStayApart(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	twin := lab.NewJob("train", 1)
	twin.Namespace = env.AddNamespace()
	env.StartCollector(labtest.NoTimers)
	first, second := env.CreatePlayedJob(lab.NewJob("train", 1)), env.CreatePlayedJob(twin)
	firstPod, secondPod := env.AddPod(first, "worker-0"), env.AddPod(second, "worker-0")
	env.Run(firstPod, "gpu-1", macA)
	env.Run(secondPod, "gpu-2", macB)
	env.WaitForHistory(labtest.ID(first), labtest.Running(macA))
	env.WaitForHistory(labtest.ID(second), labtest.Running(macB))

	env.DeletePod(firstPod)
	env.Delete(first, inBackground)
	env.WaitForHistory(labtest.ID(first), labtest.Running(macA), labtest.Cancelled(macA))
	assert.Equal(t, []labtest.Held{labtest.Running(macB)}, env.History(labtest.ID(second)))
}

func TestBrokenAnnotationCostsOnlyThatPodsNICs(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := env.CreateJob(lab.NewJob("train", 2))
	pods := env.NewPods(job, 2)
	kubelet, broken := env.Cluster.Kubelet(), pods[1]
	env.Run(pods[0], "gpu-1", macA)
	require.NoError(t, kubelet.Bind(t.Context(), broken, "gpu-2"))
	require.NoError(t, kubelet.Attach(t.Context(), broken, `[{"name": "fabric/rail-0", "interface": "net1", "mac": `))
	require.NoError(t, kubelet.Start(t.Context(), broken))

	env.WaitForHistory(labtest.ID(job), labtest.Running(macA))
	assert.Equal(t, []string{"gpu-1", "gpu-2"}, env.WaitForEvents(1)[0].Job.Nodes)
	env.WaitForLog(`\twarn\t.*` + broken.Name)

	require.NoError(t, kubelet.Attach(t.Context(), broken, lab.NetworkStatus(macB)))
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Running(macA, macB))
}
