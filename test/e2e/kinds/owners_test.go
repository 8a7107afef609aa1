package kinds_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// prepareAlone gives a cluster with no CRD and no garbage collector.
func prepareAlone(t *testing.T, apiServerFlags ...string) *scene {
	t.Helper()
	return &scene{Env: suite.PrepareAlone(t, lab.ClusterOptions{APIServerFlags: apiServerFlags}), t: t}
}

func TestMissingOwnersAndLateCRDs(t *testing.T) {
	t.Parallel()
	s := prepareAlone(t)
	s.StartCollector(byNode)
	before := s.create(batchJob, nil)
	s.runPod(before, "gpu-1", macA)
	s.WaitForJob(labtest.ID(before), labtest.Running().OnNodes("gpu-1"))

	// These name an owner that exists, but under another UID.
	namesake := before.DeepCopy()
	namesake.SetUID("11111111-2222-3333-4444-555555555555")
	s.runPod(namesake, "gpu-2", macB)
	s.runPod(namesake, "gpu-3", macC)
	require.NoError(t, s.Cluster.InstallSchemalessCRD(t.Context(), jobSet.gvk()))
	set := s.create(jobSet, nil)
	set.SetUID("66666666-7777-8888-9999-000000000000")
	orphan := s.create(batchJob, set)
	s.runPod(orphan, "gpu-4", macD)

	require.NoError(t, s.Cluster.InstallSchemalessCRD(t.Context(), mpiJobV1.gvk()))
	late := s.create(mpiJobV1, nil)
	s.runPod(late, "cpu-1", "", label("training.kubeflow.org/job-role", "master"), label("training.kubeflow.org/replica-type", "launcher"))
	s.runPod(late, "gpu-5", labtest.MAC(5))
	s.WaitForJob(labtest.ID(late), labtest.Running().OnNodes("gpu-5"))
	s.setStatus(late, condition("Succeeded"))
	s.WaitForJob(labtest.ID(late), labtest.Completed().OnNodes("gpu-5"))

	s.WaitForJob(labtest.ID(orphan), labtest.Running().OnNodes("gpu-4"))
	s.WaitForLog(`A job is left out.*"missing_owner"`)
	s.expectOnly(labtest.ID(before), labtest.ID(late), labtest.ID(orphan))
	s.expectCount(1, skippedByReceiver, "missing_owner")
	s.WaitForHistory(labtest.ID(before), labtest.Running().OnNodes("gpu-1"))
}

func TestPodSeenBeforeItsOwnerWaitsForIt(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	relay := s.useRelay("jobsets")
	s.StartCollector()
	s.catchUp()

	var set, brief labtest.Object
	relay.whileDelayed(func() {
		set = s.create(jobSet, nil)
		s.runPod(s.create(batchJob, set), "gpu-1", macA)
		// This one comes and goes before its owner is seen.
		brief = s.create(jobSet, nil)
		s.DeletePod(s.runPod(s.create(batchJob, brief), "gpu-2", macB))
		s.Delete(brief, metav1.DeletePropagationBackground)
		s.expectOnly()
	})
	s.WaitForHistory(labtest.ID(set), labtest.Running(macA))
	s.WaitForHistory(labtest.ID(brief), labtest.Cancelled(macB))
	s.expectOnly(labtest.ID(set), labtest.ID(brief))
}

func TestOwnerCyclesEndTheWalk(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	first := s.create(sweep, nil)
	second := s.create(sweep, first)
	s.setOwner(first, second)
	s.runPod(first, "gpu-1", macA)
	s.runPod(second, "gpu-2", macB)

	// A pod that owns itself, and one that does so through a StatefulSet.
	selfish := s.runPod(nil, "gpu-3", macC)
	s.setOwner(selfish, selfish)
	leader := s.runPod(nil, "gpu-4", macD)
	set := s.create(statefulSet, leader)
	s.setOwner(leader, set)

	s.StartCollector("receivers::k8s_job::kinds: [{group: example.com, kind: Sweep, part_of: [Sweep.example.com]}]")
	lowest := min(labtest.ID(first), labtest.ID(second))
	s.WaitForHistory(lowest, labtest.Running(macA, macB))
	s.WaitForHistory(labtest.ID(selfish), labtest.Running(macC))
	s.WaitForHistory(labtest.ID(set), labtest.Running(macD))
	s.expectOnly(lowest, labtest.ID(selfish), labtest.ID(set))
}
