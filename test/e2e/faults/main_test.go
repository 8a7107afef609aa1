// Package faults_test checks docs/guarantees.md on the built collector: crashes, outages and bad input.
package faults_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

var suite labtest.Suite

func TestMain(m *testing.M) { suite.Main(m) }

const (
	macA = "02:00:00:00:00:0a"
	macB = "02:00:00:00:00:0b"
	macC = "02:00:00:00:00:0c"
	macD = "02:00:00:00:00:0d"

	// noGrace removes a node as soon as its state is taken to be gone.
	noGrace = "processors::lifecycle::node_grace_period: 1ms"
	// withTrainers adds a kind whose status does not show that it was resumed.
	withTrainers = `receivers::k8s_job::kinds: [{group: example.com, kind: Trainer, suspended: "spec.?suspend.orValue(false)", outcome: "status.?outcome.orValue('')"}]`

	callsMetric   = "otelcol_exporter_cloudvision_calls"
	outboxMetric  = "otelcol_exporter_cloudvision_outbox_size"
	unsentMetric  = "otelcol_processor_lifecycle_unsent_records"
	recordsMetric = "otelcol_processor_lifecycle_records"
)

// runJob runs a Job of one pod, whose controller the test plays.
func runJob(env *labtest.Env, name, mac string) *batchv1.Job {
	return runJobIn(env, env.Namespace, name, mac)
}

func runJobIn(env *labtest.Env, namespace, name, mac string) *batchv1.Job {
	spec := lab.NewJob(name, 1)
	spec.Namespace = namespace
	job, _ := env.RunJob(labtest.Played(spec), "gpu-1", mac)
	return job
}

// startJob is runJob, and waits until CloudVision has the job.
func startJob(env *labtest.Env, name, mac string) *batchv1.Job {
	job, _ := env.StartJob(labtest.Played(lab.NewJob(name, 1)), "gpu-1", mac)
	return job
}

func complete(env *labtest.Env, job *batchv1.Job) {
	env.Patch(job, fmt.Sprintf(`{"status": {"startTime": %q, "completionTime": %q, "conditions": [
		{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`,
		job.CreationTimestamp.UTC().Format(time.RFC3339), time.Now().UTC().Format(time.RFC3339)), "status")
}

func remove(env *labtest.Env, object labtest.Object) {
	env.Delete(object, metav1.DeletePropagationBackground)
}

func createTrainer(t *testing.T, env *labtest.Env) labtest.Object {
	t.Helper()
	require.NoError(t, env.Cluster.InstallSchemalessCRD(t.Context(), schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Trainer"}))
	return env.Apply("{apiVersion: example.com/v1, kind: Trainer, metadata: {name: trainer}, spec: {}}")
}

// reportNode gives a node one NIC, and waits until CloudVision has it.
func reportNode(env *labtest.Env, node, mac string) {
	env.SetNodeState(lab.NodeInterfaceState, node, lab.NIC{Name: "ens1", MAC: mac})
	env.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: mac})
}

const sentinelPrefix = "sentinel-"

// catchUp returns when the collector has said all that it has to say of earlier changes and of its last lists.
// It takes a job and a node through two changes each, since the first may still be part of a list.
func catchUp(t *testing.T, env *labtest.Env) {
	t.Helper()
	name := sentinelPrefix + strings.ToLower(rand.Text())
	job := startJob(env, name, macD)
	reportNode(env, name, macC)
	complete(env, job)
	reportNode(env, name, macD)
	env.WaitForJob(labtest.ID(job), labtest.Completed(macD))
	waitForValue(t, env, 0, unsentMetric)
	waitForValue(t, env, 0, outboxMetric)
	// A question waits for the history's queue. A crash with records in it would have everything open sent again.
	answer, err := env.Collector.Fabricctl(t.Context(), "jobs")
	require.NoError(t, err, answer)
}

// calls gives what CloudVision was sent, but for catchUp's own calls.
func calls(env *labtest.Env) []cvsim.Call {
	return slices.DeleteFunc(env.CloudVision.Calls(), func(call cvsim.Call) bool {
		return strings.HasPrefix(call.Key, sentinelPrefix) || call.Job != nil && strings.HasPrefix(call.Job.Name, sentinelPrefix)
	})
}

// expectSilence checks that CloudVision has got nothing since it had got the given calls.
func expectSilence(t *testing.T, env *labtest.Env, before []cvsim.Call) {
	t.Helper()
	catchUp(t, env)
	assert.Empty(t, calls(env)[len(before):])
}

func waitForValue(t *testing.T, env *labtest.Env, want float64, name string, labels ...string) {
	t.Helper()
	env.WaitFor(func() error {
		metrics, err := env.Collector.Metrics(t.Context())
		if got := metrics.Sum(name, labels...); got != want {
			return errors.Join(err, fmt.Errorf("%s%q is %v, not %v", name, labels, got, want))
		}
		return err
	})
}

func expectAlive(t *testing.T, env *labtest.Env) {
	t.Helper()
	_, err := lab.Get(t.Context(), env.Collector.HealthURL())
	assert.NoError(t, err, "the liveness probe")
}
