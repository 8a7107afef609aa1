package kinds_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func yuniKorn(pod *corev1.Pod) { pod.Spec.SchedulerName = "yunikorn" }

// groupID waits for the nth start under a name, counting from 1, and gives its id.
func (s *scene) groupID(name string, nth int) string {
	s.t.Helper()
	s.WaitFor(func() error {
		if len(s.events(record.JobStarted, name)) < nth {
			return fmt.Errorf("%s has not started %d times", name, nth)
		}
		return nil
	})
	return s.events(record.JobStarted, name)[nth-1].Job.ID
}

func TestGroupKeepsItsIDUntilItsNameIsUsedAgain(t *testing.T) {
	t.Parallel()
	for kind, member := range map[string][]podChange{
		"YuniKornApplication": {yuniKorn, label("yunikorn.apache.org/app-id", "nightly")},
		"KueuePodGroup":       {label("kueue.x-k8s.io/pod-group-name", "nightly"), annotation("kueue.x-k8s.io/pod-group-total-count", "2")},
		"SparkSubmit":         {label("spark-app-selector", "nightly")},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			first, second := s.pod(nil, member...), s.pod(nil, member...)
			s.Run(first, "gpu-1", macA)
			s.Run(second, "gpu-2", macB)
			id := s.groupID("nightly", 1)
			assert.Equal(t, "nightly", s.WaitForJob(id, labtest.Running(macA, macB)).Name)
			assert.Equal(t, kind, s.event(record.JobStarted, "nightly")["fabric.job.kind"])

			s.StopCollector()
			s.Succeed(first)
			s.StartCollector()
			s.WaitForJob(id, labtest.Running(macB))
			s.Succeed(second)
			s.WaitForHistory(id, labtest.Running(macA, macB), labtest.Running(macB), labtest.Completed(macA, macB))

			// The finished pods are still there.
			again := s.runPod(nil, "gpu-3", macC, member...)
			nextID := s.groupID("nightly", 2)
			s.restart()
			s.Fail(again)
			s.WaitForHistory(nextID, labtest.Running(macC), labtest.Failed(macC))
			s.expectOnly(id, nextID)
		})
	}
}

func TestGroupNameUsedAgainWhileTheCollectorIsDown(t *testing.T) {
	t.Parallel()
	s := start(t)
	member := label("kueue.x-k8s.io/pod-group-name", "nightly")
	first := s.runPod(nil, "gpu-1", macA, member)
	id := s.groupID("nightly", 1)
	s.WaitForJob(id, labtest.Running(macA))

	s.StopCollector()
	s.Succeed(first)
	time.Sleep(time.Second) // Kubernetes keeps times to the second.
	s.runPod(nil, "gpu-2", macB, member)
	s.StartCollector()
	s.WaitForHistory(id, labtest.Running(macA), labtest.Completed(macA))
	s.WaitForHistory(s.groupID("nightly", 2), labtest.Running(macB))
}

func TestYuniKornPlaceholdersAndGeneratedIDsAreLeftOut(t *testing.T) {
	t.Parallel()
	s := start(t, byNode)
	app := label("applicationId", "gang")
	s.runPod(nil, "spare-1", macA, yuniKorn, app, annotation("internal.yunikorn.apache.org/placeholder", "true"))
	s.runPod(nil, "spare-2", macA, yuniKorn, app, label("placeholder", "true"))
	s.runPod(nil, "gpu-1", macB, yuniKorn, app, label("queue", "root.research"))
	s.runPod(nil, "web-1", "", yuniKorn, label("applicationId", "yunikorn-"+s.Namespace+"-autogen"))
	s.runPod(nil, "web-2", "", yuniKorn, label("applicationId", s.Namespace+"-uniqueautogen"))
	bare := s.runPod(nil, "another-scheduler", macC, app)
	// A known owner wins over a group.
	owner := s.create(pyTorchJob, nil)
	s.runPod(owner, "gpu-4", macD, yuniKorn, app)

	id := s.groupID("gang", 1)
	s.expectOnly(id, labtest.ID(owner), labtest.ID(bare))
	s.WaitForHistory(id, labtest.Running().OnNodes("gpu-1"))
	assert.Equal(t, "root.research", s.event(record.JobStarted, "gang")["fabric.job.queue"])
}

func TestWholeGangStartsWithoutWaiting(t *testing.T) {
	t.Parallel()
	s := start(t, labtest.NoTimers)
	for name, member := range map[string][]podChange{
		"gang":  {yuniKorn, annotation("yunikorn.apache.org/app-id", "gang"), annotation("yunikorn.apache.org/task-groups", `[{"minMember": 1}, {"minMember": 1}]`)},
		"batch": {label("kueue.x-k8s.io/pod-group-name", "batch"), annotation("kueue.x-k8s.io/pod-group-total-count", "2")},
	} {
		first := s.runPod(nil, "gpu-1", macA, member...)
		s.catchUp()
		second := s.runPod(nil, "gpu-2", macB, member...)
		id := s.groupID(name, 1)
		s.DeletePod(first)
		s.DeletePod(second)
		s.WaitForHistory(id, labtest.Running(macA, macB), labtest.Cancelled(macA, macB))
	}
}

func TestSparkDriverGivesTheOutcome(t *testing.T) {
	t.Parallel()
	s := start(t)
	app := label("spark-app-selector", "spark-7f3a")
	driver := s.pod(nil, app, label("spark-role", "driver"))
	lost, executor := s.pod(driver, app, label("spark-role", "executor")), s.pod(driver, app, label("spark-role", "executor"))
	s.Run(driver, "gpu-1", macA)
	s.Run(lost, "gpu-2", macB)
	s.Run(executor, "gpu-3", macC)
	id := s.groupID("spark-7f3a", 1)

	s.Fail(lost)
	s.WaitForJob(id, labtest.Running(macA, macC))
	s.Succeed(driver)
	s.WaitForJob(id, labtest.Completed(macA, macB, macC))
	// The executor that is left over starts nothing.
	s.expectOnly(id)
}
