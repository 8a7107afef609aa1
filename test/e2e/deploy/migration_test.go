package deploy_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/fakesysfs"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// scriptObjects stand for an installation of cloudvision-job-kubernetes.
const scriptObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: cloudvision}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cv-job-informer}
spec:
  selector: {matchLabels: {app: script}}
  template: {metadata: {labels: {app: script}}, spec: {containers: [{name: script, image: script}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: cv-interface-discovery}
spec:
  selector: {matchLabels: {app: agent}}
  template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: script}]}}
`

func TestCutOverLeavesNoneOfTheScriptsJobsRunning(t *testing.T) {
	t.Parallel()
	s := newSite(t, freshCluster(t))
	jobSetKind := schema.GroupVersionKind{Group: "jobset.x-k8s.io", Version: "v1alpha2", Kind: "JobSet"}
	require.NoError(t, s.Cluster.InstallSchemalessCRD(t.Context(), jobSetKind))
	s.kubectl("apply", "--kustomize", "deploy/crd")
	s.waitForCRD()
	_, err := s.Cluster.Apply(t.Context(), "cloudvision", scriptObjects)
	require.NoError(t, err)
	node := s.CreateNode("gpu-1")
	require.NoError(t, s.Cluster.SetNodeState(t.Context(), lab.NodeInterfaceState, "cloudvision", node, []any{map[string]any{
		"name": "ens1", "mac": macA, "ip": nil, "pciAddress": "0000:17:00.0", "rdmaDevice": "mlx5_0", "totalvfs": 8, "numVfs": 1,
		"Vfs": []lab.NIC{{Name: "eth7", MAC: macB, PCIAddress: "0000:17:00.2", RDMADevice: "mlx5_2"}},
	}}))
	nics := []cvsim.Interface{{Name: "ens1", MAC: macA}, {Name: "eth7", MAC: macB}}

	set := s.Apply(`{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {name: set}, spec: {replicatedJobs: [{name: a, template: {}}]}}`)
	child := s.runScriptJob("set-a-0", labtest.MAC(1), *metav1.NewControllerRef(set, jobSetKind))
	plain := s.runScriptJob("plain", labtest.MAC(2))
	finishLost := s.runScriptJob("finish-lost", labtest.MAC(3))
	endsUnseen := s.runScriptJob("ends-in-the-restart", labtest.MAC(4))
	deleted := s.runScriptJob("deleted-after-the-script", labtest.MAC(5))
	scriptCalls := len(s.CloudVision.Calls())

	s.follow(deployPage, "Make the Secret")
	s.follow(migrationPage, "Write the settings", "1. Do a dry run beside the script")
	s.runCollector(s.statefulSetPod())
	s.complete(finishLost)
	s.WaitForLog("Dry run: would POST.*" + labtest.ID(child))
	s.WaitForLog("Dry run: would POST.*" + labtest.ID(finishLost) + ".*" + cvsim.StateCompleted)
	s.WaitForLog("Dry run: would POST.*" + node)
	s.StopCollector()
	require.Len(t, s.CloudVision.Calls(), scriptCalls)

	s.complete(endsUnseen)
	s.follow(migrationPage, "2. Start reporting")
	s.runCollector(s.statefulSetPod())
	s.WaitForJob(labtest.ID(finishLost), labtest.Completed(labtest.MAC(3)))
	s.WaitForJob(labtest.ID(endsUnseen), labtest.Completed(labtest.MAC(4)))
	s.WaitForHistory(labtest.ID(child), labtest.Running(labtest.MAC(1)), labtest.Running(labtest.MAC(1)))
	s.WaitForHistory(labtest.ID(deleted), labtest.Running(labtest.MAC(5)), labtest.Running(labtest.MAC(5)))
	s.WaitForNode(node, nics...)

	s.follow(migrationPage, "3. Stop the script")
	s.Delete(deleted, metav1.DeletePropagationBackground)
	s.WaitForJob(labtest.ID(deleted), labtest.Cancelled(labtest.MAC(5)))

	// The new agent never sees the VF, which is inside a pod.
	s.follow(migrationPage, "4. Replace the agent")
	tree := fakesysfs.New(t)
	pf := tree.PCI("0000:17:00.0")
	pf.Netdev("ens1", macA)
	pf.VF(0, "0000:17:00.2").Netdev("eth7", macB).MoveToPod()
	tree.PCI("0000:18:00.0").Netdev("ens2", macC)
	startAgent(t, s.prepare(agentName, s.agentPod(node)), tree)
	s.WaitForNode(node, append(nics, cvsim.Interface{Name: "ens2", MAC: macC})...)
	assert.Len(t, s.CloudVision.CallsFor(node), 2, "the node was never deleted")

	s.follow(migrationPage, "5. Group by the top owner")
	s.runCollector(s.statefulSetPod())
	s.WaitForJob(labtest.ID(child), labtest.Cancelled(labtest.MAC(1)))
	s.WaitForJob(labtest.ID(set), labtest.Running(labtest.MAC(1)))
	s.complete(plain)
	s.WaitForJob(labtest.ID(plain), labtest.Completed(labtest.MAC(2)))

	for id, job := range s.CloudVision.Jobs() {
		assert.Equal(t, id != labtest.ID(set), job.Final(), job.Name)
	}
}

// runScriptJob starts a job, and reports it as the script does: under its direct owner's UID, from its pod's start.
func (s *site) runScriptJob(name, mac string, owners ...metav1.OwnerReference) *runningJob {
	s.t.Helper()
	job := s.runJob(s.Namespace, name, mac, owners...)
	pod, err := s.Cluster.Client.CoreV1().Pods(s.Namespace).Get(s.t.Context(), job.pod.Name, metav1.GetOptions{})
	require.NoError(s.t, err)
	body := fmt.Sprintf(`{"key": {"id": %q}, "name": %q, "location": %q, "state": %q, "start_time": %q, "interfaces": {"values": [%q]}}`,
		labtest.ID(job), name, lab.Location, cvsim.StateRunning, pod.Status.StartTime.UTC().Format(time.RFC3339), mac)
	request := httptest.NewRequestWithContext(s.t.Context(), http.MethodPost, "/api/resources/computejob/v1/JobConfig", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.CloudVision.Token)
	request.Header.Set("Content-Type", "application/json")
	reply := httptest.NewRecorder()
	s.CloudVision.ServeHTTP(reply, request)
	require.Equal(s.t, http.StatusOK, reply.Code, reply.Body.String())
	return job
}

func (s *site) complete(job *runningJob) {
	s.t.Helper()
	s.Succeed(job.pod)
	s.Patch(job, fmt.Sprintf(`{"status": {"startTime": %[1]q, "completionTime": %[1]q, "succeeded": 1, "conditions": [
		{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`,
		time.Now().UTC().Format(time.RFC3339)), "status")
}
