package e2e_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const inBackground = metav1.DeletePropagationBackground

// startPair runs a Job's two pods, on macA and macB, and waits until CloudVision has it.
func startPair(env *labtest.Env, spec *batchv1.Job) (*batchv1.Job, []*corev1.Pod) {
	job := env.CreateJob(spec)
	pods := env.NewPods(job, 2)
	env.Run(pods[0], "gpu-1", macA)
	env.Run(pods[1], "gpu-2", macB)
	env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB))
	return job, pods
}

func TestCompletedJobEndsWhenItsStatusSays(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	job, pods := startPair(env, lab.NewJob("train", 2))
	env.Succeed(pods...)

	held := env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB), labtest.Completed(macA, macB))
	// The controller writes SuccessCriteriaMet and then the completion time, and the first that the collector sees ends the run.
	env.WaitFor(func() (err error) {
		if job, err = env.Cluster.Client.BatchV1().Jobs(env.Namespace).Get(t.Context(), job.Name, metav1.GetOptions{}); err == nil && job.Status.CompletionTime == nil {
			err = errors.New("the Job has no completion time yet")
		}
		return err
	})
	require.Equal(t, batchv1.JobSuccessCriteriaMet, job.Status.Conditions[0].Type)
	assert.Contains(t, []time.Time{job.Status.Conditions[0].LastTransitionTime.UTC(), job.Status.CompletionTime.UTC()}, held.End)
}

func TestFailedJobHasItsReason(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	spec := lab.NewJob("train", 2)
	spec.Spec.BackoffLimit = new(int32(0))
	job, pods := startPair(env, spec)
	env.Fail(pods[0])
	env.FinishDeletion(pods[1])

	env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB), labtest.Failed(macA, macB))
	assert.Equal(t, batchv1.JobReasonBackoffLimitExceeded, env.WaitForEvents(2)[1].Job.Reason)
}

func TestDeletedJobIsCancelled(t *testing.T) {
	t.Parallel()
	for _, policy := range []metav1.DeletionPropagation{inBackground, metav1.DeletePropagationForeground} {
		t.Run(string(policy), func(t *testing.T) {
			t.Parallel()
			env := suite.Start(t, labtest.NoTimers)
			job, pods := startPair(env, lab.NewJob("train", 2))
			env.Delete(job, policy)
			env.FinishDeletion(pods...)
			env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB), labtest.Cancelled(macA, macB))
		})
	}
}

func TestSuspensionEndsARunAndResumingStartsAnother(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	job, pods := startPair(env, lab.NewJob("train", 2))
	env.Patch(job, `{"spec": {"suspend": true}}`)
	firstRun := []labtest.Held{labtest.Running(macA, macB), labtest.Cancelled(macA, macB)}
	first := env.WaitForHistory(labtest.ID(job), firstRun...)
	assert.Regexp(t, "(?i)suspended", env.WaitForEvents(2)[1].Job.Reason)
	env.FinishDeletion(pods...)

	env.Patch(job, `{"spec": {"suspend": false}}`)
	pods = env.NewPods(job, 2)
	env.Run(pods[0], "gpu-3", macC)
	env.Run(pods[1], "gpu-4", macD)
	env.WaitForJob(labtest.ID(job)+"-2", labtest.Running(macC, macD))
	env.Succeed(pods...)

	second := env.WaitForHistory(labtest.ID(job)+"-2", labtest.Running(macC, macD), labtest.Completed(macC, macD))
	assert.False(t, second.Start.Before(first.End.Truncate(time.Second)), "the runs overlap: %+v and %+v", first, second)
	assert.Equal(t, firstRun, env.History(labtest.ID(job)))
	assert.Len(t, env.CloudVision.Jobs(), 2)
}

// runBriefly runs a Job's two pods, on macA and macB, one after the other, so that the Job has no start. The second is
// never seen running: once the controller has counted the first, it would be all the pods that the Job asks for.
func runBriefly(t *testing.T, env *labtest.Env, spec *batchv1.Job) *batchv1.Job {
	t.Helper()
	job := env.CreateJob(spec)
	pods := env.NewPods(job, 2)
	env.Run(pods[0], "gpu-1", macA)
	env.Succeed(pods[0])
	kubelet := env.Cluster.Kubelet()
	require.NoError(t, kubelet.Bind(t.Context(), pods[1], "gpu-2"))
	require.NoError(t, kubelet.Attach(t.Context(), pods[1], lab.NetworkStatus(macB)))
	require.NoError(t, kubelet.Update(t.Context(), pods[1], func(pod *corev1.Pod) { pod.Status.StartTime = new(metav1.Now()) }))
	env.Succeed(pods[1])
	return job
}

func TestJobShorterThanTheDelayGetsItsFinish(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	job := runBriefly(t, env, lab.NewJob("short", 2))
	env.WaitForHistory(labtest.ID(job), labtest.Completed(macA, macB))
}

func TestJobThatIsDeletedAsItEndsIsCompleted(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	fleeting := func(name string) *batchv1.Job {
		spec := lab.NewJob(name, 2)
		spec.Spec.TTLSecondsAfterFinished = new(int32(0))
		return spec
	}
	long, pods := startPair(env, fleeting("long"))
	env.Succeed(pods...)
	short := runBriefly(t, env, fleeting("short"))

	for _, job := range []*batchv1.Job{long, short} {
		env.WaitFor(func() error {
			if _, err := env.Cluster.Client.BatchV1().Jobs(env.Namespace).Get(t.Context(), job.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return errors.Join(errors.New("the TTL controller has not deleted "+job.Name), err)
			}
			return nil
		})
	}
	env.WaitForHistory(labtest.ID(long), labtest.Running(macA, macB), labtest.Completed(macA, macB))
	env.WaitForHistory(labtest.ID(short), labtest.Completed(macA, macB))
}

func TestJobThatEndsWhileTheCollectorIsDownIsCompleted(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, labtest.NoTimers)
	job, pods := startPair(env, lab.NewJob("train", 2))
	env.Collector.Kill()

	// Only the collector's storage still knows the first pod.
	env.Succeed(pods...)
	env.WaitFor(func() error {
		return env.Cluster.CheckJobCondition(t.Context(), env.Namespace, job.Name, batchv1.JobComplete)
	})
	env.DeletePod(pods[0])
	env.StartCollector()
	env.WaitForJob(labtest.ID(job), labtest.Completed(macA, macB))
}
