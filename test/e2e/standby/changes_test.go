//go:build postgres

package standby_test

import (
	"fmt"

	"github.com/stretchr/testify/assert"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// change is one step of a Job under the real controller, which is prepared but not yet taken.
type change struct {
	job *batchv1.Job
	// run is the id that the step concerns.
	run  string
	take func()
	// truth is what CloudVision must hold of the Job afterwards.
	truth map[string]labtest.Held
}

func (s *scene) newMAC() string {
	s.macs++
	return labtest.MAC(s.macs)
}

func (s *scene) aStart(name string) change {
	job, mac := s.CreateJob(lab.NewJob(name, 1)), s.newMAC()
	pod, id := s.NewPods(job, 1)[0], labtest.ID(job)
	return change{job, id, func() { s.Run(pod, "gpu-1", mac) }, map[string]labtest.Held{id: labtest.Running(mac)}}
}

// running gives a Job that CloudVision holds as running.
func (s *scene) running(name string) (job *batchv1.Job, pod *corev1.Pod, mac string) {
	job, mac = s.CreateJob(lab.NewJob(name, 1)), s.newMAC()
	pod = s.NewPods(job, 1)[0]
	s.Run(pod, "gpu-1", mac)
	s.WaitForJob(labtest.ID(job), labtest.Running(mac))
	return job, pod, mac
}

func (s *scene) aResume(name string) change {
	job, first, firstMAC := s.running(name)
	id, mac := labtest.ID(job), s.newMAC()
	s.Patch(job, `{"spec": {"suspend": true}}`)
	s.WaitForJob(id, labtest.Cancelled(firstMAC))
	s.FinishDeletion(first)
	return change{job, id + "-2", func() {
		s.Patch(job, `{"spec": {"suspend": false}}`)
		s.Run(s.NewPods(job, 1)[0], "gpu-2", mac)
	}, map[string]labtest.Held{id: labtest.Cancelled(firstMAC), id + "-2": labtest.Running(mac)}}
}

func (s *scene) aFinish(name string) change {
	job, pod, mac := s.running(name)
	id := labtest.ID(job)
	return change{job, id, func() { s.Succeed(pod) }, map[string]labtest.Held{id: labtest.Completed(mac)}}
}

func (s *scene) oneOfEach(prefix string) []change {
	return []change{s.aStart(prefix + "-start"), s.aResume(prefix + "-resume"), s.aFinish(prefix + "-finish")}
}

func take(changes []change) {
	for _, c := range changes {
		c.take()
	}
}

// expectTruth waits until CloudVision and the leader's history have the changes, and expects no other runs than theirs and the given ones.
func (s *scene) expectTruth(leader replica, otherRuns int, changes ...change) {
	s.t.Helper()
	runs := otherRuns
	for _, c := range changes {
		for id, held := range c.truth {
			s.WaitForJob(id, held)
			runs++
		}
	}
	s.waitForRest(leader)
	assert.Len(s.t, s.CloudVision.Jobs(), runs)
	for _, c := range changes {
		s.says(leader, fmt.Sprintf(`%s +Job +%s`, c.run, stateIn(c.truth[c.run])), "job", s.Namespace+"/"+c.job.Name)
	}
}

func stateIn(held labtest.Held) string {
	if held.State == labtest.Running().State {
		return "running"
	}
	return "completed"
}
