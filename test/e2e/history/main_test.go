// Package history_test judges the built collector's history by what the tests did to a real API server.
// It is kept in SQLite or, under the tag postgres, in PostgreSQL.
package history_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

// scene is a test's part of the lab.
type scene struct {
	*labtest.Env
	t *testing.T
	// database is nil on SQLite.
	database *lab.Postgres
	// past has what expect has seen, for expectSamePast.
	past []sighting
}

func prepare(t *testing.T) *scene {
	t.Helper()
	t.Parallel()
	var database *lab.Postgres
	if onPostgres {
		var err error
		database, err = lab.StartPostgres(t.Context())
		require.NoError(t, err)
		t.Cleanup(database.Close)
	}
	s := &scene{Env: suite.Prepare(t), t: t, database: database}
	s.Collector.Options.NoEvents = true
	if onPostgres {
		s.configure(lab.OnPostgres(database.DSN(), "only"))
	}
	return s
}

func (s *scene) configure(overrides ...string) {
	s.Collector.Options.Overrides = append(s.Collector.Options.Overrides, overrides...)
}

// start runs the collector, or runs it again, and waits until it knows the present.
func (s *scene) start(overrides ...string) {
	s.t.Helper()
	s.StartCollector(overrides...)
	require.NoError(s.t, s.Collector.WaitUntilKnown(s.t.Context()))
}

// startOn is start on a fabric of so many nodes. It gives their VFs, once the history has them.
func (s *scene) startOn(nodes int, overrides ...string) []vf {
	s.t.Helper()
	vfs := s.addFabric(nodes)
	s.start(overrides...)
	s.waitForFabric(vfs)
	return vfs
}

func (s *scene) waitForFabric(vfs []vf) {
	s.t.Helper()
	for _, v := range vfs {
		s.WaitFor(func() error { return s.checkPresent(v.port(), true, nil) })
	}
}

// listenForOTLP has the collector take records from its next start, and gives the URL.
func (s *scene) listenForOTLP() string {
	s.t.Helper()
	port, err := lab.ReservePort(s.t.Context())
	require.NoError(s.t, err)
	s.t.Cleanup(port.Release)
	s.configure("receivers::otlp::protocols::http::endpoint: " + port.Address())
	return "http://" + port.Address()
}

func (s *scene) newJob(name string, pods int) *batchv1.Job {
	s.t.Helper()
	return s.CreatePlayedJob(lab.NewJob(name, int32(pods)))
}

// runJob runs a Job of one pod, whose controller the test plays.
func (s *scene) runJob(name string, on vf) (*batchv1.Job, *corev1.Pod) {
	s.t.Helper()
	return s.RunJob(labtest.Played(lab.NewJob(name, 1)), on.node(), on.mac())
}

// attach takes a new pod as far as its sandbox, which has the NICs.
func (s *scene) attach(pod *corev1.Pod, node, networkStatus string) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.Kubelet().Bind(s.t.Context(), pod, node))
	require.NoError(s.t, s.Cluster.Kubelet().Attach(s.t.Context(), pod, networkStatus))
}

func (s *scene) update(pod *corev1.Pod, change func(*corev1.Pod)) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.Kubelet().Update(s.t.Context(), pod, change))
}

func (s *scene) startContainers(pod *corev1.Pod) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.Kubelet().Start(s.t.Context(), pod))
}

// deleteWithGrace does not play the kubelet's part. With no grace the object goes at once, and tells no time of its end.
func (s *scene) deleteWithGrace(pod *corev1.Pod, seconds int64) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.Client.CoreV1().Pods(pod.Namespace).Delete(s.t.Context(), pod.Name, *metav1.NewDeleteOptions(seconds)))
}

func (s *scene) complete(job *batchv1.Job) {
	s.t.Helper()
	s.Patch(job, fmt.Sprintf(`{"status": {"startTime": %q, "completionTime": %q, "conditions": [
		{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`,
		job.CreationTimestamp.UTC().Format(time.RFC3339), time.Now().UTC().Format(time.RFC3339)), "status")
}
