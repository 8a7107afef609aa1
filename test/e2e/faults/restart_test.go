package faults_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// forEachSignal runs a test with each way of stopping the collector.
func forEachSignal(t *testing.T, test func(t *testing.T, env *labtest.Env, stop func())) {
	t.Helper()
	t.Run("SIGKILL", func(t *testing.T) {
		t.Parallel()
		env := suite.Prepare(t)
		test(t, env, func() { env.Collector.Kill() })
	})
	t.Run("SIGTERM", func(t *testing.T) {
		t.Parallel()
		env := suite.Prepare(t)
		test(t, env, env.StopCollector)
	})
}

func TestStopAtEachPointOfAJobsLife(t *testing.T) {
	t.Parallel()
	forEachSignal(t, func(t *testing.T, env *labtest.Env, stop func()) {
		env.StartCollector()
		job := env.CreatePlayedJob(lab.NewJob("train", 2))
		id, pods := labtest.ID(job), []*corev1.Pod{env.AddPod(job, "a"), env.AddPod(job, "b")}
		seenWaiting := func() { env.WaitForMetric(1, "otelcol_processor_lifecycle_jobs", "state", "waiting") }
		story := []labtest.Held{labtest.Running(macA, macB), labtest.Running(macA, macB, macC), labtest.Completed(macA, macB, macC)}

		for _, step := range []func(){
			seenWaiting,
			func() { env.Run(pods[0], "gpu-1", macA); seenWaiting() },
			func() { env.Run(pods[1], "gpu-2", macB) },
			func() { env.WaitForJob(id, story[0]) },
			func() { env.Run(env.AddPod(job, "c"), "gpu-3", macC) },
			func() { env.WaitForJob(id, story[1]) },
			func() { complete(env, job); env.Succeed(pods...) },
			func() { env.WaitForJob(id, story[2]) },
			func() { remove(env, job) },
		} {
			step()
			stop()
			env.StartCollector()
		}
		catchUp(t, env)
		// A stop in the middle of a call may repeat it.
		assert.Equal(t, story, slices.CompactFunc(env.History(id), func(a, b labtest.Held) bool { return assert.ObjectsAreEqual(a, b) }))
		assert.NotContains(t, env.CloudVision.Jobs(), id+"-2")
	})
}

func TestRestartWithNothingNewSendsNothing(t *testing.T) {
	t.Parallel()
	forEachSignal(t, func(t *testing.T, env *labtest.Env, stop func()) {
		env.StartCollector()
		startJob(env, "running", macA)
		complete(env, startJob(env, "done", macB))
		reportNode(env, "gpu-1", macA)
		catchUp(t, env)
		before := calls(env)
		stop()
		env.StartCollector()
		expectSilence(t, env, before)
	})
}

func TestJobsThatEndWhileTheCollectorIsDown(t *testing.T) {
	t.Parallel()
	forEachSignal(t, func(t *testing.T, env *labtest.Env, stop func()) {
		env.StartCollector()
		jobs, pods := map[string]*batchv1.Job{}, map[string]*corev1.Pod{}
		run := func(name, mac string) {
			jobs[name] = env.CreateJob(lab.NewJob(name, 1))
			pods[name] = env.NewPods(jobs[name], 1)[0]
			env.Run(pods[name], "gpu-1", mac)
		}
		for _, name := range []string{"finishes", "loses-pods", "deleted"} {
			run(name, macA)
			env.WaitForJob(labtest.ID(jobs[name]), labtest.Running(macA))
		}
		stop()

		run("all-unseen", macB)
		for _, name := range []string{"finishes", "loses-pods", "all-unseen"} {
			env.Succeed(pods[name])
			env.WaitFor(func() error {
				return env.Cluster.CheckJobCondition(t.Context(), env.Namespace, name, batchv1.JobComplete)
			})
		}
		env.DeletePod(pods["loses-pods"])
		remove(env, jobs["deleted"])
		env.FinishDeletion(pods["deleted"])

		env.StartCollector()
		env.WaitForJob(labtest.ID(jobs["finishes"]), labtest.Completed(macA))
		env.WaitForJob(labtest.ID(jobs["loses-pods"]), labtest.Completed(macA))
		env.WaitForJob(labtest.ID(jobs["deleted"]), labtest.Cancelled(macA))
		env.WaitForHistory(labtest.ID(jobs["all-unseen"]), labtest.Completed(macB))
	})
}

func TestSuspendedAndResumedWhileTheCollectorIsDown(t *testing.T) {
	t.Parallel()
	forEachSignal(t, func(t *testing.T, env *labtest.Env, stop func()) {
		trainer := createTrainer(t, env)
		env.StartCollector(withTrainers)
		job := env.CreateJob(lab.NewJob("train", 1))
		jobPod, trainerPod := env.NewPods(job, 1)[0], env.AddPod(trainer, "before")
		env.Run(jobPod, "gpu-1", macA)
		env.Run(trainerPod, "gpu-2", macB)
		env.WaitForJob(labtest.ID(job), labtest.Running(macA))
		env.WaitForJob(labtest.ID(trainer), labtest.Running(macB))
		catchUp(t, env)
		stop()

		env.Patch(job, `{"spec": {"suspend": true}}`)
		env.Patch(trainer, `{"spec": {"suspend": true}}`)
		env.FinishDeletion(jobPod)
		env.DeletePod(trainerPod)
		env.WaitFor(func() error {
			return env.Cluster.CheckJobCondition(t.Context(), env.Namespace, job.Name, batchv1.JobSuspended)
		})
		time.Sleep(time.Second) // A Job's start time has whole seconds.
		env.Patch(job, `{"spec": {"suspend": false}}`)
		env.Patch(trainer, `{"spec": {"suspend": false}}`)
		env.Run(env.NewPods(job, 1)[0], "gpu-3", macC)
		env.Run(env.AddPod(trainer, "after"), "gpu-4", macD)

		env.StartCollector()
		env.WaitForJob(labtest.ID(job), labtest.Cancelled(macA))
		env.WaitForJob(labtest.ID(job)+"-2", labtest.Running(macC))
		env.WaitForJob(labtest.ID(trainer), labtest.Running(macD))
	})
}

func TestNodesThatChangeWhileTheCollectorIsDown(t *testing.T) {
	t.Parallel()
	forEachSignal(t, func(t *testing.T, env *labtest.Env, stop func()) {
		env.StartCollector()
		removed, busy := env.CreateNode("removed"), env.CreateNode("busy")
		reportNode(env, removed, macC)
		pf := lab.NIC{Name: "ens1", MAC: macA, VFs: []lab.NIC{{Name: "ens1v0", MAC: macB, PCIAddress: "0000:17:00.2"}}}
		env.SetNodeState(lab.NodeInterfaceState, busy, pf)
		env.WaitForNode(busy, cvsim.Interface{Name: "ens1", MAC: macA}, cvsim.Interface{Name: "ens1v0", MAC: macB})
		catchUp(t, env)
		stop()

		env.DeleteNodeState(lab.NodeInterfaceState, removed)
		env.DeleteNode(removed)
		pf.VFs[0].Name, pf.VFs[0].MAC = "", ""
		env.SetNodeState(lab.NodeInterfaceState, busy, pf)

		env.StartCollector()
		env.WaitForNode(removed)
		catchUp(t, env)
		assert.Len(t, env.CloudVision.CallsFor(busy), 1, "a VF that goes into a pod is no change")
	})
}

// On a resume, the Job controller makes the pods first and writes its new start time afterwards.
func TestCollectorComesBackInTheMiddleOfAResume(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	job := env.CreatePlayedJob(lab.NewJob("train", 1))
	setStatus := func(start time.Time, suspended corev1.ConditionStatus) {
		env.Patch(job, fmt.Sprintf(`{"status": {"startTime": %q, "conditions": [{"type": "Suspended", "status": %q}]}}`,
			start.UTC().Format(time.RFC3339), suspended), "status")
	}
	setStatus(job.CreationTimestamp.Time, corev1.ConditionFalse)
	pod := env.AddPod(job, "before")
	env.Run(pod, "gpu-1", macA)
	env.WaitForJob(labtest.ID(job), labtest.Running(macA))
	catchUp(t, env)
	env.Collector.Kill()

	env.Patch(job, `{"spec": {"suspend": true}}`)
	env.DeletePod(pod)
	setStatus(job.CreationTimestamp.Time, corev1.ConditionTrue)
	env.Patch(job, `{"spec": {"suspend": false}}`)
	pod = env.AddPod(job, "after")
	env.StartCollector()
	catchUp(t, env)

	// The API server lets only a suspended Job change its start time.
	env.Collector.Kill()
	env.Patch(job, `{"spec": {"suspend": true}}`)
	time.Sleep(time.Second) // A Job's start time has whole seconds.
	setStatus(time.Now(), corev1.ConditionFalse)
	env.Patch(job, `{"spec": {"suspend": false}}`)
	env.Run(pod, "gpu-2", macB)
	env.StartCollector()
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Cancelled(macA))
	env.WaitForJob(labtest.ID(job)+"-2", labtest.Running(macB))
}
