package ask_test

import (
	"errors"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestResendRepeatsWhatIsOpenOnce(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	s.SetNodeState(lab.NodeInterfaceState, "gpu-1", lab.NIC{Name: "rail0", MAC: labtest.MAC(1)})
	open, _ := s.StartJob(lab.NewJob("open", 1), "gpu-1", labtest.MAC(1))
	over, pod := s.StartJob(lab.NewJob("over", 1), "gpu-1", labtest.MAC(2))
	s.Succeed(pod)
	s.says(command("explain", s.named("over")), "CloudVision took its finish")
	s.says(command("explain", "gpu-1"), "CloudVision took its inventory")
	s.StopCollector()
	s.StartCollector()

	s.says(command("resend"), "Sending 1 job and 1 node again")
	running := labtest.Running(labtest.MAC(1))
	s.WaitForHistory(labtest.ID(open), running, running)
	s.WaitForMetric(2, "otelcol_exporter_cloudvision_calls")
	assert.Len(t, s.CloudVision.CallsFor("gpu-1"), 2)
	assert.Len(t, s.History(labtest.ID(over)), 2)
}

func TestReconcileAfterALostVolume(t *testing.T) {
	t.Parallel()
	s := prepare(t)
	s.StartCollector()
	known, _ := s.StartJob(lab.NewJob("known", 1), "gpu-1", labtest.MAC(1))
	lost, lostPod := s.StartJob(lab.NewJob("lost", 1), "gpu-1", labtest.MAC(2))
	spared, sparedPod := s.StartJob(lab.NewJob("spared", 1), "gpu-1", labtest.MAC(3))
	s.says(command("reconcile"), "holds no running job")
	for _, job := range []cvsim.Job{{ID: "acme", Location: lab.Location, Type: cvsim.TypeTenant}, {ID: "far", Location: "elsewhere"}} {
		job.Name, job.State, job.Start, job.Nodes = job.ID, cvsim.StateRunning, time.Now(), []string{"gpu-9"}
		s.CloudVision.PutJob(job)
	}

	s.StopCollector()
	require.NoError(t, os.RemoveAll(s.Collector.StorageDir()))
	s.Delete(lost, metav1.DeletePropagationForeground)
	s.Delete(spared, metav1.DeletePropagationForeground)
	s.FinishDeletion(lostPod, sparedPod)
	s.WaitFor(func() error { return s.onlyJob("known") })

	// A collector that cannot see the cluster takes every job for unknown.
	restore := s.withoutPermissions()
	s.says(command("reconcile"), labtest.ID(known), "none can be ended, as .*is forbidden")
	s.fails(command("reconcile", "--apply", labtest.ID(known)), "nothing was ended, as a watch is not in step")

	restore()
	s.StartCollector("receivers::k8s_job::namespaces: [misspelt]")
	s.fails(command("reconcile", "--apply", labtest.ID(known)), "the watched namespace misspelt does not exist")

	s.StopCollector()
	s.StartCollector("receivers::k8s_job::namespaces: [" + s.Namespace + "]")
	assert.NotContains(t, s.says(command("reconcile"), labtest.ID(lost)+" +lost +lab ", labtest.ID(spared), "ends those that you name"), labtest.ID(known))
	s.fails(command("reconcile", "--apply", "acme"), "nothing was ended, as .* is a tenant's")
	s.fails(command("reconcile", "--apply", "far"), "nothing was ended, as .* is not in the list")
	s.fails(command("reconcile", "--apply"), "the ids to end go together")
	s.fails(command("reconcile", "--apply", labtest.ID(lost), labtest.ID(known)), "nothing was ended, as .* is not in the list")
	s.says(command("reconcile", "--apply", labtest.ID(lost)), labtest.ID(lost)+" .* ended$")
	s.WaitForHistory(labtest.ID(lost), labtest.Running(labtest.MAC(2)), labtest.Cancelled(labtest.MAC(2)))
	s.WaitForHistory(labtest.ID(spared), labtest.Running(labtest.MAC(3)))
	s.WaitForJob(labtest.ID(known), labtest.Running(labtest.MAC(1)))

	s.CloudVision.SetRefuseReads(true)
	s.fails(command("reconcile"), "offers the account no read")
}

func (s scene) onlyJob(name string) error {
	jobs, err := s.Cluster.Client.BatchV1().Jobs(s.Namespace).List(s.t.Context(), metav1.ListOptions{FieldSelector: "metadata.name!=" + name})
	if err == nil && len(jobs.Items) > 0 {
		return errors.New("job " + jobs.Items[0].Name + " still exists")
	}
	return err
}
