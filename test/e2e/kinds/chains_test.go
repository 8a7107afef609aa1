package kinds_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// chain is a line of owners down to a pod.
type chain struct {
	// launcher owns the job, but is no part of it.
	launcher kind
	// kinds begins with the job.
	kinds []kind
	// status ends the job; without one, it is deleted.
	status string
	want   func(macs ...string) labtest.Held
}

const suspendedByRunai = "phase: Stopped"

func chains() []chain {
	completed, failed, cancelled := labtest.Completed, labtest.Failed, labtest.Cancelled
	all := []chain{
		{"", []kind{batchJob}, jobComplete, completed},
		{cronJob, []kind{batchJob}, jobFailed, failed},
		{"", []kind{jobSet, batchJob}, condition("Completed"), completed},
		{"", []kind{trainJob, jobSet, batchJob}, condition("Failed"), failed},
		{"", []kind{mpiJob, batchJob}, condition("Succeeded"), completed},
		{"", []kind{volcanoJob}, "state: {phase: Terminated}", cancelled},
		{"", []kind{rayCluster}, "", cancelled},
		{"", []kind{rayCluster, batchJob}, "", cancelled},
		{"", []kind{rayJob, rayCluster}, "{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}", completed},
		{"", []kind{rayJob, batchJob}, "jobDeploymentStatus: Failed", failed},
		{"", []kind{rayService, rayCluster}, "", cancelled},
		{"", []kind{workflow}, "{phase: Failed, " + condition("Completed") + "}", failed},
		{cronWorkflow, []kind{workflow}, "phase: Succeeded", completed},
		{workflow, []kind{batchJob}, jobComplete, completed},
		{"", []kind{sparkApplication, plainPod}, "applicationState: {state: COMPLETED}", completed},
		{scheduledSpark, []kind{sparkApplication}, "applicationState: {state: FAILED}", failed},
		{"", []kind{leaderWorkerSet, statefulSet}, "", cancelled},
		{"", []kind{leaderWorkerSet, statefulSet, plainPod, statefulSet}, "", cancelled},
		{"", []kind{runaiJob}, condition("Complete"), completed},
		{"", []kind{trainingWorkload, runaiJob}, "phase: Completed", completed},
		{"", []kind{interactiveWorkload, runaiJob}, suspendedByRunai, cancelled},
		{"", []kind{inferenceWorkload, deployment, replicaSet}, "phase: Failed", failed},
		{"", []kind{inferenceWorkload, knativeService, knativeConfiguration, knativeRevision, deployment, replicaSet}, "", cancelled},
		{"", []kind{distributedInference, leaderWorkerSet, statefulSet}, "", cancelled},
		{"", []kind{externalWorkload}, "observedStatus: {phase: Completed}", completed},
		{virtualMachine, []kind{machineInstance}, "phase: Failed", failed},
		{"", []kind{machineInstance, plainPod}, "phase: Succeeded", completed},
	}
	services := [][]kind{
		{dynamoGraph, podCliqueSet, podClique},
		{dynamoGraph, podGangSet, podClique},
		{dynamoGraph, dynamoComponent, deployment, replicaSet},
		{dynamoGraph, disaggregatedSet, leaderWorkerSet, statefulSet},
		{dynamoComponent, leaderWorkerSet, statefulSet},
		{podCliqueSet, scalingGroup, podClique},
		{podGangSet, scalingGroup, podClique},
		{disaggregatedSet, leaderWorkerSet, statefulSet},
		{inferenceService, deployment, replicaSet},
		{inferenceService, knativeService, knativeConfiguration, knativeRevision, deployment, replicaSet},
		{llmInferenceService, deployment, replicaSet},
		{llmInferenceService, leaderWorkerSet, statefulSet},
		{nimService, deployment, replicaSet},
		{nimService, statefulSet},
		{nimService, leaderWorkerSet, statefulSet},
		{nimService, inferenceService, deployment, replicaSet},
	}
	for _, kinds := range services {
		all = append(all, chain{"", kinds, "", cancelled})
	}
	wrapped := [][]kind{
		{}, {batchJob}, {jobSet, batchJob}, {trainJob, jobSet, batchJob}, {volcanoJob}, {rayJob, rayCluster}, {rayCluster},
		{sparkApplication}, {leaderWorkerSet, statefulSet}, {statefulSet}, {deployment, replicaSet},
	}
	for _, k := range []kind{pyTorchJob, tfJob, xgBoostJob, paddleJob, jaxJob, mpiJob} {
		all = append(all,
			chain{"", []kind{k}, condition("Failed"), failed},
			chain{"", []kind{distributedWorkload, k}, "phase: Completed", completed})
		wrapped = append(wrapped, []kind{k})
	}
	for _, kinds := range wrapped {
		all = append(all, chain{"", append([]kind{appWrapper}, kinds...), "phase: Succeeded", completed})
	}
	for _, k := range []kind{
		rayService, workflow, appWrapper, runaiJob, machineInstance, dynamoGraph, dynamoComponent, podCliqueSet,
		disaggregatedSet, inferenceService, llmInferenceService, nimService, knativeService,
	} {
		wrapped = append(wrapped, []kind{k})
	}
	for _, kinds := range wrapped {
		all = append(all, chain{"", append([]kind{workloadRunner}, kinds...), "phase: Completed", completed})
	}
	return all
}

// build makes the chain with a running pod at its foot, and gives the job.
func (s *scene) build(c chain, mac string) (*unstructured.Unstructured, *corev1.Pod) {
	s.t.Helper()
	var owner labtest.Object
	if c.launcher != "" {
		owner = s.create(c.launcher, nil)
	}
	top := s.create(c.kinds[0], owner)
	owner = top
	for _, k := range c.kinds[1:] {
		if k == plainPod {
			owner = s.runPod(owner, "gpu-1", "")
		} else {
			owner = s.create(k, owner)
		}
	}
	return top, s.runPod(owner, "gpu-2", mac)
}

func TestEveryOwnerChainIsOneJob(t *testing.T) {
	t.Parallel()
	s := start(t)
	var jobs []*unstructured.Unstructured
	var ids []string
	var pods []*corev1.Pod
	for i, c := range chains() {
		job, pod := s.build(c, labtest.MAC(i))
		jobs, ids, pods = append(jobs, job), append(ids, labtest.ID(job)), append(pods, pod)
	}
	for i, job := range jobs {
		assert.Equal(t, job.GetName(), s.WaitForJob(ids[i], labtest.Running(labtest.MAC(i))).Name)
		assert.Subset(t, s.event(record.JobStarted, job.GetName()),
			map[string]any{"fabric.job.kind": job.GetKind(), "fabric.job.api_group": job.GroupVersionKind().Group})
	}

	// A list comes in no order, and must give the same jobs as the watches did.
	s.restart()
	for i, c := range chains() {
		if c.status == "" {
			s.Delete(jobs[i], metav1.DeletePropagationBackground)
		} else {
			s.setStatus(jobs[i], c.status)
		}
		if c.status == suspendedByRunai {
			s.DeletePod(pods[i]) // A suspension counts once it stops a pod.
		}
	}
	for i, c := range chains() {
		s.WaitForHistory(ids[i], labtest.Running(labtest.MAC(i)), c.want(labtest.MAC(i)))
	}
	s.expectOnly(ids...)
}

func TestChainsCoverTheCatalogue(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(suite.Checkout(t).Path("receiver/k8sjobreceiver/internal/kinds/catalogue.yaml"))
	require.NoError(t, err)
	var catalogue struct {
		Kinds []struct {
			Group  string   `json:"group"`
			Kind   string   `json:"kind"`
			Link   bool     `json:"link"`
			PartOf []string `json:"part_of"`
		} `json:"kinds"`
	}
	require.NoError(t, yaml.Unmarshal(text, &catalogue))
	require.NotEmpty(t, catalogue.Kinds)

	covered := map[string]bool{}
	for _, c := range chains() {
		above := "nothing"
		for _, k := range c.kinds {
			name := k.gvk().GroupKind().String()
			covered[name+" under "+above], above = true, name
		}
	}
	for _, spec := range catalogue.Kinds {
		owners := spec.PartOf
		if !spec.Link {
			owners = append(owners, "nothing")
		}
		for _, owner := range owners {
			edge := spec.Kind + "." + spec.Group + " under " + owner
			assert.True(t, covered[edge], "no chain has %s", edge)
		}
	}
}

func TestJobSetRestartIsTheSameRun(t *testing.T) {
	t.Parallel()
	s := start(t, labtest.NoTimers)
	train := s.create(trainJob, nil)
	set := s.createWith(jobSet, train, "", "{replicatedJobs: [{name: node, template: {spec: {}}}]}")
	first := s.create(batchJob, set)
	pod := s.runPod(first, "gpu-1", macA)
	// With no timer, only the size that the TrainJob takes from its JobSet can start it.
	s.WaitForJob(labtest.ID(train), labtest.Running(macA))
	s.restart("processors::lifecycle::stability_delay: 1s")

	s.Fail(pod)
	s.setStatus(first, jobFailed)
	s.setStatus(set, "{restarts: 1, "+condition("RestartingJobSet")+"}")
	s.Delete(first, metav1.DeletePropagationBackground)
	s.outlastStabilityDelay()
	s.runPod(s.create(batchJob, set), "gpu-2", macB)
	s.WaitForJob(labtest.ID(train), labtest.Running(macB))

	s.setStatus(set, condition("Completed"))
	s.setStatus(train, condition("Complete"))
	s.WaitForHistory(labtest.ID(train), labtest.Running(macA), labtest.Running(macB), labtest.Completed(macA, macB))
	s.expectOnly(labtest.ID(train))
}

func TestRayJobOutlivesItsClusters(t *testing.T) {
	t.Parallel()
	s := start(t)
	job := s.create(rayJob, nil)
	cluster := s.create(rayCluster, job)
	head := s.runPod(cluster, "gpu-1", macA)
	s.WaitForJob(labtest.ID(job), labtest.Running(macA))

	s.setStatus(job, "{jobDeploymentStatus: Retrying, jobStatus: FAILED}")
	s.Delete(cluster, metav1.DeletePropagationBackground)
	s.DeletePod(head)
	s.outlastStabilityDelay()
	cluster = s.create(rayCluster, job)
	head = s.runPod(cluster, "gpu-2", macB)
	s.WaitForJob(labtest.ID(job), labtest.Running(macB))

	// The watches are independent, so the clean-up can be seen before the verdict.
	s.Delete(cluster, metav1.DeletePropagationBackground)
	s.DeletePod(head)
	s.catchUp()
	s.setStatus(job, "{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED}")
	s.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Running(macB), labtest.Completed(macA, macB))
	s.expectOnly(labtest.ID(job))
}

func TestJobThatAWorkflowLaunchesIsItsOwn(t *testing.T) {
	t.Parallel()
	s := start(t)
	flow := s.create(workflow, nil)
	s.runPod(flow, "gpu-1", macA)
	train := s.create(pyTorchJob, flow)
	s.runPod(train, "gpu-2", macB)
	s.WaitForJob(labtest.ID(flow), labtest.Running(macA))
	s.WaitForJob(labtest.ID(train), labtest.Running(macB))

	s.setStatus(train, condition("Failed"))
	s.WaitForHistory(labtest.ID(train), labtest.Running(macB), labtest.Failed(macB))
	s.setStatus(flow, "phase: Succeeded")
	s.WaitForHistory(labtest.ID(flow), labtest.Running(macA), labtest.Completed(macA))
}

func TestRayJobThatBorrowsAClusterShowsAsThatCluster(t *testing.T) {
	t.Parallel()
	s := start(t, byNode)
	cluster := s.create(rayCluster, nil)
	s.runPod(cluster, "gpu-1", macA)
	job := s.createWith(rayJob, nil, "", "{clusterSelector: {ray.io/cluster: "+cluster.GetName()+"}}")
	submitter := s.runPod(s.create(batchJob, job), "cpu-1", "", label("batch.kubernetes.io/job-name", job.GetName()))
	s.outlastStabilityDelay()

	s.Succeed(submitter)
	s.setStatus(job, "{jobDeploymentStatus: Complete, jobStatus: SUCCEEDED, rayClusterName: "+cluster.GetName()+"}")
	s.expectOnly(labtest.ID(cluster))
	s.WaitForHistory(labtest.ID(cluster), labtest.Running().OnNodes("gpu-1"))
}

func TestLauncherClaimsItsNodeOnlyWithANICOrAnAccelerator(t *testing.T) {
	t.Parallel()
	s := start(t, byNode)
	mpiLauncher := label("training.kubeflow.org/job-role", "launcher")
	cases := []struct {
		job, between kind
		mac          string
		changes      []podChange
		claims       bool
	}{
		{mpiJob, batchJob, "", []podChange{mpiLauncher}, false},
		{mpiJob, batchJob, macA, []podChange{mpiLauncher}, true},
		{mpiJob, batchJob, "", []podChange{mpiLauncher, asksFor(gpu)}, true},
		{trainJob, jobSet, "", []podChange{label("jobset.sigs.k8s.io/replicatedjob-name", "launcher")}, false},
		{rayJob, batchJob, "", []podChange{label("job-name", "submitter")}, false},
		{workflow, "", "", []podChange{label("workflows.argoproj.io/component", "agent")}, false},
		{appWrapper, mpiJob, "", []podChange{mpiLauncher}, false},
		// Another kind's label means nothing here.
		{pyTorchJob, "", "", []podChange{mpiLauncher}, true},
	}
	var ids []string
	for i, c := range cases {
		job := s.create(c.job, nil)
		owner := job
		if c.between != "" {
			owner = s.create(c.between, job)
		}
		s.runPod(job, "worker", labtest.MAC(100+i))
		s.runPod(owner, "launcher", c.mac, c.changes...)
		ids = append(ids, labtest.ID(job))
	}
	s.outlastStabilityDelay()
	for i, c := range cases {
		want := labtest.Running().OnNodes("worker")
		if c.claims {
			want = want.OnNodes("launcher", "worker")
		}
		s.WaitForJob(ids[i], want)
	}
}

func TestGroupByDirectOwnerAndBack(t *testing.T) {
	t.Parallel()
	s := start(t, "receivers::k8s_job::group_by: direct_owner")
	set := s.create(jobSet, nil)
	left, right, plain := s.create(batchJob, set), s.create(batchJob, set), s.create(batchJob, nil)
	s.runPod(left, "gpu-1", macA)
	s.runPod(right, "gpu-2", macB)
	s.runPod(plain, "gpu-3", macC)
	s.expectOnly(labtest.ID(left), labtest.ID(right), labtest.ID(plain))

	s.restart("receivers::k8s_job::group_by: top_owner")
	s.WaitForHistory(labtest.ID(left), labtest.Running(macA), labtest.Cancelled(macA))
	s.WaitForHistory(labtest.ID(right), labtest.Running(macB), labtest.Cancelled(macB))
	s.WaitForHistory(labtest.ID(set), labtest.Running(macA, macB))
	assert.Equal(t, "group_by_changed", s.event(record.JobFinished, left.GetName())["fabric.job.reason"])

	s.restart("receivers::k8s_job::group_by: direct_owner")
	s.WaitForHistory(labtest.ID(set), labtest.Running(macA, macB), labtest.Cancelled(macA, macB))
	assert.Equal(t, "group_by_changed", s.event(record.JobFinished, set.GetName())["fabric.job.reason"])
	s.WaitForHistory(labtest.ID(left)+"-2", labtest.Running(macA))
	s.WaitForHistory(labtest.ID(right)+"-2", labtest.Running(macB))
	s.WaitForHistory(labtest.ID(plain), labtest.Running(macC))
}
