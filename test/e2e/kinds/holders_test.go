package kinds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestAnOrphanedPodIsHeldUntilItEnds(t *testing.T) {
	t.Parallel()
	for name, collectorDown := range map[string]bool{"seen": false, "while the collector is down": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t)
			job := s.job(1)
			pod := s.runPod(job, "gpu-1", macA)
			s.WaitForJob(labtest.ID(job), labtest.Running(macA))
			if collectorDown {
				s.StopCollector()
			}
			s.Delete(job, metav1.DeletePropagationOrphan)
			s.waitUntilGone(batchJob, job)
			if collectorDown {
				s.StartCollector()
			}
			s.expectOnly(labtest.ID(job))
			s.WaitForHistory(labtest.ID(job), labtest.Running(macA))

			s.Succeed(pod)
			s.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Completed(macA))
		})
	}
}

func TestADeploymentLosesItsNICToABarePodAndComesBack(t *testing.T) {
	t.Parallel()
	s := start(t)
	server := s.create(deployment, nil)
	id := labtest.ID(server)
	old := s.runPod(s.create(replicaSet, server), "gpu-1", macA)
	s.WaitForJob(id, labtest.Running(macA))
	rolledOut := s.create(replicaSet, server)
	preempted := s.runPod(rolledOut, "gpu-2", macB)
	s.DeletePod(old)
	s.WaitForJob(id, labtest.Running(macB))

	s.DeletePod(preempted)
	test := s.runPod(nil, "gpu-2", macB)
	s.WaitForJob(labtest.ID(test), labtest.Running(macB))
	s.WaitForJob(id, labtest.Cancelled(macA, macB))
	assert.Equal(t, "released", s.event(record.JobFinished, server.GetName())["fabric.job.reason"])

	s.restart()
	s.runPod(rolledOut, "gpu-3", macC)
	s.WaitForHistory(id+"-2", labtest.Running(macC))
	s.Succeed(test)
	s.WaitForHistory(labtest.ID(test), labtest.Running(macB), labtest.Completed(macB))
	s.expectOnly(id, id+"-2", labtest.ID(test))
}

func TestAStatefulSetThatScalesToZeroEndsAfterTheIdleTimeout(t *testing.T) {
	t.Parallel()
	s := start(t, "processors::lifecycle::idle_timeout: 1s")
	set := s.create(statefulSet, nil)
	pod := s.runPod(set, "gpu-1", macA)
	s.WaitForJob(labtest.ID(set), labtest.Running(macA))
	s.StopCollector()
	s.DeletePod(pod)
	s.StartCollector("processors::lifecycle::idle_timeout: 1s")
	s.WaitForHistory(labtest.ID(set), labtest.Running(macA), labtest.Cancelled(macA))
	assert.Equal(t, "released", s.event(record.JobFinished, set.GetName())["fabric.job.reason"])
}
