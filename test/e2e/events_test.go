package e2e_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// The names of events and attributes are spelled out, because other people's queries depend on them.
func TestFileExporterGetsWhatCloudVisionGets(t *testing.T) {
	t.Parallel()
	env := suite.Start(t)
	node := env.CreateNode("gpu-1")
	env.SetNodeState(lab.NodeInterfaceState, node, lab.NIC{Name: "ens1", MAC: macA, IP: "192.0.2.1"})
	env.WaitForNode(node, cvsim.Interface{Name: "ens1", MAC: macA, IPs: []string{"192.0.2.1"}})

	job := env.CreateJob(lab.NewJob("train", 1))
	pod := env.NewPods(job, 1)[0]
	env.Run(pod, node, macA)
	env.WaitForJob(labtest.ID(job), labtest.Running(macA))
	require.NoError(t, env.Cluster.Kubelet().Attach(t.Context(), pod, lab.NetworkStatus(macA, macB)))
	env.WaitForJob(labtest.ID(job), labtest.Running(macA, macB))
	env.Succeed(pod)
	held := env.WaitForHistory(labtest.ID(job), labtest.Running(macA), labtest.Running(macA, macB), labtest.Completed(macA, macB))

	env.DeleteNodeState(lab.NodeInterfaceState, node)
	env.DeleteNode(node)
	env.WaitForNode(node)

	jobAttributes := func(state string, macs ...any) map[string]any {
		return map[string]any{
			"fabric.job.id":           held.ID,
			"fabric.job.uid":          held.ID,
			"fabric.job.name":         "train",
			"fabric.job.kind":         "Job",
			"fabric.job.api_group":    "batch",
			"fabric.job.state":        state,
			"fabric.job.start_time":   held.Start.Format(time.RFC3339),
			"fabric.job.nodes":        []any{node},
			"fabric.job.macs":         macs,
			"fabric.job.host_network": false,
			"k8s.namespace.name":      env.Namespace,
		}
	}
	finished := jobAttributes("completed", macA, macB)
	finished["fabric.job.end_time"] = held.End.Format(time.RFC3339)
	subject := "Job " + env.Namespace + "/train"
	want := []struct {
		name, body string
		attributes map[string]any
	}{
		{"fabric.node.updated", "Node " + node + " has 1 NIC", map[string]any{
			"k8s.node.name":          node,
			"fabric.node.interfaces": []any{map[string]any{"name": "ens1", "mac": macA, "ips": []any{"192.0.2.1"}}},
			"fabric.node.ports":      []any{map[string]any{"name": "ens1", "mac": macA, "role": "fabric", "link_layer": "ethernet"}},
		}},
		{"fabric.job.started", subject + " started on 1 node and 1 NIC", jobAttributes("running", macA)},
		{"fabric.job.updated", subject + " holds 1 node and 2 NICs", jobAttributes("running", macA, macB)},
		{"fabric.job.finished", subject + " completed after " + held.End.Sub(held.Start).String() + ", having held 1 node and 2 NICs", finished},
		{"fabric.node.removed", "Node " + node + " was removed", map[string]any{"k8s.node.name": node}},
	}

	env.WaitForEvents(len(want))
	env.StopCollector()
	events := env.WaitForEvents(len(want))
	require.Len(t, events, len(want))
	assert.Len(t, env.CloudVision.Calls(), len(want))
	uids := map[any]bool{}
	for i, event := range events {
		uids[event.Attributes["log.record.uid"]] = true
		assert.Positive(t, event.Number)
		assert.Equal(t, events[0].Source, event.Source)
		for _, varying := range []string{"log.record.uid", "fabric.record.number", "fabric.source.id"} {
			delete(event.Attributes, varying)
		}
		assert.EqualValues(t, want[i].name, event.Name)
		assert.Equal(t, want[i].body, event.Body)
		assert.Equal(t, want[i].attributes, event.Attributes)
		assert.Equal(t, plog.SeverityNumberInfo, event.Severity)
		if i > 0 {
			assert.True(t, event.Time.After(events[i-1].Time), "%s is not later than the record before it", event.Name)
		}
	}
	assert.Len(t, uids, len(want))
	assert.Empty(t, regexp.MustCompile(`.*\t(warn|error)\t.*`).FindAllString(env.Collector.Log(), -1), "a healthy run has nothing to complain of")
}
