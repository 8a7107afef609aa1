package faults_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

func TestTenantsGarbageSpoilsOnlyItself(t *testing.T) {
	t.Parallel()
	const depth = 125 << 10 // All of a pod's annotations may have 256 KiB.
	env := suite.Start(t)
	statuses := []string{
		lab.NetworkStatus(macA),
		`[null, 7, {"name": {}, "mac": 5, "ips": "x"}, {"name": "rail", "mac": "no\nFORGED"}, {"name": "rail", "mac": "` + macB + `", "ips": [null]}]`,
		"null", `{"mac": `, "\nFORGED",
		strings.Repeat("[", depth) + strings.Repeat("]", depth),
	}
	spec := lab.NewJob("train", int32(len(statuses)))
	spec.Annotations = map[string]string{"fabric-jobs/name": "a\nFORGED", "fabric-jobs/ignore": "maybe\nFORGED"}
	job, kubelet := env.CreateJob(spec), env.Cluster.Kubelet()
	for i, pod := range env.NewPods(job, len(statuses)) {
		require.NoError(t, kubelet.Bind(t.Context(), pod, "gpu-1"))
		require.NoError(t, kubelet.Attach(t.Context(), pod, statuses[i]))
		require.NoError(t, kubelet.Start(t.Context(), pod))
	}
	assert.Equal(t, "train", env.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB)).Name)
	for _, reason := range []string{"malformed_annotation", "invalid_mac", "unusable_field"} {
		env.WaitForMetric(1, "otelcol_receiver_k8s_job_skipped_values", "reason", reason)
	}
	assert.NotContains(t, env.Collector.Log(), "\nFORGED")
}

func TestGarbageInStatusesSpoilsOnlyItself(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	require.NoError(t, env.Cluster.InstallNodeStateCRD(t.Context(), lab.SriovNetworkNodeState))
	trainer := createTrainer(t, env)
	env.StartCollector(withTrainers, "receivers::node_state::source: sriov_operator")

	require.NoError(t, env.Cluster.SetNodeState(t.Context(), lab.SriovNetworkNodeState, env.Namespace, "gpu-1", []any{
		nil, 7, []any{[]any{}},
		map[string]any{"name": "ens0\nFORGED", "mac": macB},
		map[string]any{"name": "ens2", "mac": true},
		map[string]any{"name": "ens1", "mac": macA, "ip": 5, "Vfs": "none"},
	}))
	env.WaitForNode("gpu-1", cvsim.Interface{Name: "ens1", MAC: macA})

	env.Patch(trainer, `{"spec": {"suspend": "no\nFORGED"}}`)
	env.Patch(trainer, `{"status": {"outcome": [{"a": 1}], "conditions": 3}}`, "status")
	env.Run(env.AddPod(trainer, "worker"), "gpu-1", macC)
	env.WaitForJob(labtest.ID(trainer), labtest.Running(macC))
	env.Patch(trainer, `{"status": {"outcome": "completed"}}`, "status")
	env.WaitForJob(labtest.ID(trainer), labtest.Completed(macC))
	assert.NotContains(t, env.Collector.Log(), "\nFORGED")
}

func TestPodWithTooManyNICsKeepsTheFirst(t *testing.T) {
	t.Parallel()
	const limit = 256
	env := suite.Start(t)
	var macs []string
	for i := range limit + 10 {
		macs = append(macs, labtest.MAC(i))
	}
	job := env.CreatePlayedJob(lab.NewJob("train", 1))
	env.Run(env.AddPod(job, "greedy"), "gpu-1", macs...)
	env.WaitForJob(labtest.ID(job), labtest.Running(macs[:limit]...))
	env.WaitForLog(`\twarn\t.*greedy.*over_limit`)
}

func TestSettingsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	env := suite.Prepare(t)
	other, options := env.AddNamespace(), &env.Collector.Options
	options.Endpoint = strings.TrimPrefix(options.Endpoint, "https://") + "/"
	options.Token += "\n"
	env.StartCollector(
		fmt.Sprintf(`receivers::k8s_job: {namespaces: "%s, %s", auth_type: KUBECONFIG, group_by: Top_Owner}`, env.Namespace, other),
		"receivers::node_state: {source: Discovery, interface_type: PF}",
		"exporters::cloudvision::allocation: Node")
	for _, namespace := range options.Namespaces {
		env.WaitForJob(labtest.ID(runJobIn(env, namespace, "train", macA)), labtest.Running().OnNodes("gpu-1"))
	}
	reportNode(env, "gpu-1", macA)
}

func TestRetentionForgetsOnlyJobsThatAreGone(t *testing.T) {
	t.Parallel()
	env := suite.Start(t, "processors::lifecycle::retention: 1s", "exporters::cloudvision::retention: 1s")
	stays, goes := startJob(env, "stays", macA), startJob(env, "goes", macB)
	complete(env, stays)
	complete(env, goes)
	env.WaitForJob(labtest.ID(stays), labtest.Completed(macA))
	env.WaitForJob(labtest.ID(goes), labtest.Completed(macB))
	pod := lab.NewPod("goes", goes, goes.GroupVersionKind())
	remove(env, goes)
	env.FinishDeletion(pod)
	waitForValue(t, env, 1, "otelcol_processor_lifecycle_jobs")
	before := calls(env)

	// The exporter shows what it remembers only in its file, which is locked while it runs.
	require.NoError(t, lab.WaitFor(t.Context(), func(context.Context) error {
		time.Sleep(time.Second)
		env.StopCollector()
		processor, exporter := readState(t, env, lab.ProcessorState), readState(t, env, lab.ExporterState)
		env.StartCollector()
		assert.Contains(t, fmt.Sprint(processor), labtest.ID(stays))
		assert.NotContains(t, fmt.Sprint(processor), labtest.ID(goes))
		delete(exporter, "stopped")
		if len(exporter) > 2 {
			return fmt.Errorf("the exporter has more than its format's version, its settings and the time of its stop: %v", exporter)
		}
		return nil
	}))
	expectSilence(t, env, before)
}
