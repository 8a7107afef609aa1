//go:build postgres

package deploy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const standbyPage = "docs/standby.md"

func newSiteWithDatabase(t *testing.T, variables ...string) *site {
	t.Helper()
	database, err := lab.StartPostgres(t.Context())
	require.NoError(t, err)
	t.Cleanup(database.Close)
	return newSite(t, freshCluster(t), append(variables, "POSTGRES_DSN="+database.DSN(), "POSTGRES_NAME=west")...)
}

func TestTheStandbyOverlayTakesAFreshClusterToCloudVision(t *testing.T) {
	t.Parallel()
	s := newSiteWithDatabase(t, "OVERLAY=standby")
	s.follow(deployPage, "Make the Secret")
	s.follow(standbyPage, "Give it the database")
	s.follow(deployPage, "Apply")
	s.trustAsDocumented("In the StatefulSet")
	assert.NotContains(t, s.kubectl("get", "statefulsets", "--all-namespaces"), collectorName)

	pod := s.deploymentPod()
	assert.Equal(t, pushedImage+":"+version(t), pod.Containers[0].Image)
	s.runCollector(pod)
	s.WaitForJob(labtest.ID(s.runJob(metav1.NamespaceDefault, "train", macA)), labtest.Running(macA))
	s.waitForAnswer("PostgreSQL schema job_history_west is writable", "check")
}

func TestAnInstallMovesToAStandbyAsDocumented(t *testing.T) {
	t.Parallel()
	s := newSiteWithDatabase(t)
	s.follow(deployPage, "Make the Secret", "Apply")
	s.runCollector(s.statefulSetPod())
	deleted, steady := s.runJob(metav1.NamespaceDefault, "deleted", macA), s.runJob(metav1.NamespaceDefault, "steady", macB)
	s.WaitForJob(labtest.ID(deleted), labtest.Running(macA))
	s.WaitForJob(labtest.ID(steady), labtest.Running(macB))

	s.follow(standbyPage, "Give it the database", "Copy the volume")
	s.runCollector(s.statefulSetPod())
	s.waitForAnswer("PostgreSQL schema job_history_west is writable", "check")
	s.WaitForLog("The history has been imported")

	s.follow(standbyPage, "Start the two replicas", "Remove the old one")
	s.StopCollector()
	s.Delete(deleted.Object, metav1.DeletePropagationBackground)
	s.DeletePod(deleted.pod)
	s.runCollector(s.deploymentPod())
	s.WaitForJob(labtest.ID(deleted), labtest.Cancelled(macA))
	s.waitForAnswer("default/steady", "who", macB)
	assert.Len(t, s.History(labtest.ID(steady)), 1)
}
