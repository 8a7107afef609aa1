//go:build browser

package page_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	holders      = "#holders .job a"
	drawnNodes   = "#fabric .node text"
	drawnLeaves  = "#fabric .switch title"
	drawnPorts   = "#fabric .port"
	pinnedMoment = "Link to this moment"
)

func (f *fabric) addJob(namespace, name string, node int, macs ...string) {
	f.t.Helper()
	job := lab.NewJob(name, 1)
	job.Namespace = namespace
	job = f.CreatePlayedJob(job)
	f.addPod(job, node, macs...)
	f.waitForNICs(job, len(macs))
}

// TestLookUp follows a job that loses a node, whose NICs another job then gets.
func TestLookUp(t *testing.T) {
	t.Parallel()
	require.NoError(t, suite.Cluster(t).InstallSchemalessCRD(t.Context(), schema.GroupVersionKind{Group: "kubeflow.org", Version: "v1", Kind: "PyTorchJob"}))
	f := startFabric(t, 10, 5, "research", "speech")
	llama := f.Apply(`{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {namespace: research, name: llama}, spec: {pytorchReplicaSpecs: {Worker: {replicas: 6}}}}`)
	pods := map[int]*corev1.Pod{}
	for _, node := range []int{1, 2, 3, 6, 7, 8} {
		pods[node] = f.AddPod(llama, fmt.Sprint("llama-", node))
	}
	// Pending pods hold the start back, so the job starts whole however slow the machine is.
	for node, pod := range pods {
		f.Run(pod, nodeName(node), vfMACs(node, rails)...)
	}
	f.waitForNICs(llama, 6*rails)

	b := openPage(t, f.Collector.APIURL())
	const port = "leaf-1.dc1:Ethernet3/1"
	for typed, want := range map[string]string{
		"0200.0000.0310": vfMAC(3, 0), "02-00-00-00-03-00": portMAC(3, 0), "gpu-003": "gpu-003", "gpu-003/rail0": "gpu-003/rail0", "leaf-1": "leaf-1.dc1", "leaf-1:Et3/1": port,
	} {
		require.Equal(t, http.StatusOK, b.search(typed, ""), typed)
		assert.Equal(t, want, b.text("h1"))
		assert.Equal(t, []string{"research/llama"}, b.texts(holders), typed)
	}
	for _, typed := range []string{"research/llama", "llama", labtest.ID(llama)} {
		require.Equal(t, http.StatusOK, b.search(typed, ""), typed)
		assert.Equal(t, "research/llama", b.text("h1"))
	}
	assert.Equal(t, []string{"gpu-001", "gpu-002", "gpu-003", "gpu-006", "gpu-007", "gpu-008"}, b.texts(drawnNodes))
	assert.Len(t, b.texts(drawnLeaves), 2*rails)
	assert.Len(t, b.texts(drawnPorts), 6*rails)
	assert.NotContains(t, b.text("#fabric"), "inferred")

	b.click("#fabric", port)
	assert.Equal(t, port, b.text("h1"))
	b.click("#moment", pinnedMoment)
	before := b.url()

	// A pod's times are whole seconds, and what happens within one is one change.
	time.Sleep(time.Second)
	f.Fail(pods[3])
	f.waitForNICs(llama, 5*rails)
	b.search(port, "")
	assert.Equal(t, "Nobody", b.text("#holders .verdict"))

	time.Sleep(time.Second)
	f.addPod(llama, 9, vfMACs(9, rails)...)
	f.waitForNICs(llama, 6*rails)
	f.addJob("speech", "whisper", 3, vfMACs(3, 2)...)

	// The port has changed hands.
	b.search(port, "")
	assert.Equal(t, []string{"speech/whisper"}, b.texts(holders))
	assert.Equal(t, []string{"speech/whisper", "research/llama"}, b.texts("#over-time .timeline a"))
	b.checkLayout("port")

	// The URL that was copied still has the first answer, and its links keep its time.
	b.open(before)
	assert.Equal(t, []string{"research/llama"}, b.texts(holders))
	b.click("#holders", "research/llama")
	assert.Equal(t, []string{"gpu-001", "gpu-002", "gpu-003", "gpu-006", "gpu-007", "gpu-008"}, b.texts(drawnNodes))
	assert.Empty(t, b.texts("#neighbors tbody tr"))

	b.click("#moment", "Go to now")
	assert.Equal(t, []string{"gpu-001", "gpu-002", "gpu-006", "gpu-007", "gpu-008", "gpu-009"}, b.texts(drawnNodes))
	// The first pods join as they come up, which may take more than a second.
	assert.Regexp(t, `^joined gpu-009; left gpu-003; (joined( gpu-00[123678])+; )*started$`, strings.Join(b.texts("#timeline td:last-child"), "; "))
	assert.Equal(t, []string{"leaf-1.dc1", "leaf-2.dc1"}, b.texts("#fabric .switch.shared title"))
	assert.Equal(t, "speech/whisper", b.text("#neighbors td:first-child"))
	assert.Equal(t, "research/llama", b.searchText(), "the link had the run's id")
	b.checkLayout("job")
	b.screenshot("job", "#neighbors")

	// That time can be typed too.
	pasted, err := url.Parse(before)
	require.NoError(t, err)
	b.search("leaf-1:Et3/1", pasted.Query().Get("at"))
	assert.Equal(t, []string{"research/llama"}, b.texts(holders))

	// Before the history began, there is no telling.
	b.search(port, "2h ago")
	assert.Regexp(t, `&at=\d{4}-\d\d-\d\dT[\d:]{8}Z$`, b.url())
	assert.Equal(t, "Not known", b.text("#holders .verdict"))
	assert.NotContains(t, b.text("main"), "Nobody")
	b.checkLayout("not-known")

	// A MAC that is in no inventory, as with macvlan, is given its node's ports.
	f.addJob("speech", "transcribe", 10, labtest.MAC(1))
	b.search("transcribe", "")
	assert.Len(t, b.texts(drawnPorts+".inferred"), rails)
	assert.Contains(t, b.text("#fabric"), "inferred")
	b.checkLayout("inferred")
	b.click("#fabric", "leaf-9.dc1:Ethernet5/1")
	assert.Regexp(t, "speech/transcribe .*inferred", b.text("#holders .job"))

	b.search("leaf-9", "")
	assert.Equal(t, []string{"speech/transcribe", "research/llama"}, b.texts(holders))
	b.checkLayout("switch")

	assert.Equal(t, http.StatusNotFound, b.search("research/lama", ""))
	b.checkLayout("unknown-name")
	b.click("#candidates", "research/llama")
	assert.Equal(t, "research/llama", b.text("h1"))

	b.click("header", "Fabric jobs")
	assert.Equal(t, []string{"speech/transcribe", "speech/whisper", "research/llama"}, b.texts("#jobs td:first-child a"))
	report, err := f.api.Check(t.Context())
	require.NoError(t, err)
	require.NotEmpty(t, report.Checks)
	for _, check := range report.Checks {
		assert.Contains(t, b.text("#checks"), strings.ReplaceAll(check.Name, "_", " "))
	}
	b.checkLayout("front")
}
