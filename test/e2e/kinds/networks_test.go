package kinds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

const (
	statusKey       = "k8s.v1.cni.cncf.io/network-status"
	legacyStatusKey = "k8s.v1.cni.cncf.io/networks-status"
	requestKey      = "k8s.v1.cni.cncf.io/networks"

	clusterNetwork = `{"name": "cluster", "interface": "eth0", "default": true}`
)

// attached gives a pod the cluster's network and these further entries.
func attached(entries string) podChange {
	return annotation(statusKey, "["+clusterNetwork+","+entries+"]")
}

// runJob runs a Job of one pod, which has only what the changes give it.
func (s *scene) runJob(changes ...podChange) labtest.Object {
	s.t.Helper()
	job := s.job(1)
	s.runAsIs(s.pod(job, changes...), "gpu-1")
	return job
}

func TestMultusAnnotationsFromTheField(t *testing.T) {
	t.Parallel()
	s := start(t)
	const one = `[{"name": "ml/a", "interface": "net1", "mac": "` + macA + `"}]`
	for name, test := range map[string]struct {
		changes []podChange
		want    []string
	}{
		"interface names are the user's choice": {[]podChange{annotation(statusKey, `[{"name": "", "ips": ["192.0.2.4"], "default": true},
			{"name": "ml/rail-a", "interface": "roce0", "mac": "`+macA+`"}, {"name": "ml/rail-b", "interface": "rdma0", "mac": "`+macB+`"}]`)}, []string{macA, macB}},
		"both keys":      {[]podChange{annotation(statusKey, one), annotation(legacyStatusKey, one)}, []string{macA}},
		"the legacy key": {[]podChange{annotation(legacyStatusKey, one)}, []string{macA}},
		"one attachment with two interfaces": {[]podChange{attached(`{"name": "ml/multi", "interface": "net1-0", "mac": "` + macA + `"},
			{"name": "ml/multi", "interface": "net1-1", "mac": "` + macB + `"}`)}, []string{macA, macB}},
		"InfiniBand beside Ethernet": {[]podChange{attached(`{"name": "ml/a", "interface": "net1", "mac": "` + macA + `"},
			{"name": "ml/ib", "interface": "net2", "mac": "00:00:01:00:fe:80:00:00:00:00:00:00:02:00:00:ff:fe:00:07:01"}`)}, []string{macA}},
		"InfiniBand with no GUID": {[]podChange{attached(`{"name": "ml/a", "interface": "net1", "mac": "` + macA + `"},
			{"name": "ml/ib", "interface": "net2", "mac": "00:00:01:00:fe:80:00:00:00:00:00:00:00:00:00:00:00:00:00:00"}`)}, []string{macA}},
	} {
		t.Log(name)
		s.WaitForHistory(labtest.ID(s.runJob(test.changes...)), labtest.Running(test.want...))
	}
	s.expectCount(1, "otelcol_receiver_k8s_job_skipped_values", "not_ethernet")
}

func TestNetworksAreIncludedAndExcludedByPattern(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		networks string
		want     []string
	}{
		"exclude":                     {`{exclude: ["storage/*"]}`, []string{macB, macC}},
		"include, of the default too": {`{include: [underlay, "rail-*"], exclude: [ml/rail-b]}`, []string{macA, macB}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := prepare(t)
			// With no timer, a request that is left out must not count as unresolved.
			s.StartCollector(labtest.NoTimers, "receivers::k8s_job::networks: "+test.networks)
			job := s.runJob(annotation(requestKey, "ml/rail-a, ml/rail-b, storage/nfs, storage/missing"), annotation(statusKey, `[
				{"name": "kube-system/underlay", "interface": "eth0", "default": true, "mac": "`+macA+`"},
				{"name": "ml/rail-a", "interface": "net1", "mac": "`+macB+`"},
				{"name": "ml/rail-b", "interface": "net2", "mac": "`+macC+`"},
				{"name": "storage/nfs", "interface": "net3", "mac": "`+macD+`"}]`))
			s.WaitForHistory(labtest.ID(job), labtest.Running(test.want...))
		})
	}
}

func TestJobsWithoutAMACGetRecordsAndAreCountedByReason(t *testing.T) {
	t.Parallel()
	s := start(t)
	userspace := s.runJob(attached(`{"name": "ml/a", "interface": "net1", "device-info": {"type": "pci", "pci": {"pci-address": "0000:3b:00.2"}}}`))
	missing := s.runJob(annotation(requestKey, "rail-a"), annotation(statusKey, "["+clusterNetwork+"]"))
	plain := s.runJob(annotation(statusKey, "["+clusterNetwork+"]"))

	for _, job := range []labtest.Object{userspace, missing} {
		assert.Subset(t, s.event(record.JobStarted, job.GetName()),
			map[string]any{"fabric.job.nodes": []any{"gpu-1"}, "fabric.job.macs": []any{}, "fabric.job.unresolved_nics": int64(1)})
		s.WaitForLog(job.GetName() + `.*unresolved_nics|unresolved_nics.*` + job.GetName())
	}
	assert.NotContains(t, s.event(record.JobStarted, plain.GetName()), "fabric.job.unresolved_nics")
	s.WaitForLog(plain.GetName() + `.*no_fabric_nic|no_fabric_nic.*` + plain.GetName())

	for _, job := range []labtest.Object{userspace, missing, plain} {
		s.Delete(job, metav1.DeletePropagationBackground)
		s.event(record.JobFinished, job.GetName())
	}
	s.expectOnly()
	s.expectCount(2, skippedByExporter, "unresolved_nics")
	s.expectCount(1, skippedByExporter, "no_fabric_nic")
}

func TestHostNetworkJobIsReportedByItsNodes(t *testing.T) {
	t.Parallel()
	s := start(t)
	onHost := func(pod *corev1.Pod) { pod.Spec.HostNetwork = true }
	mountsRDMA := func(pod *corev1.Pod) {
		pod.Spec.Volumes = []corev1.Volume{{Name: "rdma", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/dev/infiniband"}}}}
	}
	var ids []string
	for _, device := range []podChange{asksFor(gpu), asksFor("rdma/hca"), mountsRDMA} {
		job := s.job(2)
		first, second := s.pod(job, onHost, device), s.pod(job, onHost, device)
		s.runAsIs(first, "gpu-a")
		s.runAsIs(second, "gpu-b")
		s.WaitForHistory(labtest.ID(job), labtest.Running().OnNodes("gpu-a", "gpu-b"))
		assert.Equal(t, true, s.event(record.JobStarted, job.GetName())["fabric.job.host_network"])
		s.Delete(job, metav1.DeletePropagationBackground)
		s.WaitForJob(labtest.ID(job), labtest.Cancelled().OnNodes("gpu-a", "gpu-b"))
		ids = append(ids, labtest.ID(job))
	}
	s.runJob(onHost)
	s.runJob(asksFor(gpu))
	s.expectOnly(ids...)
}

func TestNICDetailsAreAddedOnRequest(t *testing.T) {
	t.Parallel()
	nic := attached(`{"name": "ml/a", "interface": "roce0", "mac": "` + macA + `", "ips": ["198.51.100.7"],
		"device-info": {"type": "pci", "pci": {"pci-address": "0000:3b:00.2", "rdma-device": "mlx5_2"}}}`)
	s := start(t)
	assert.NotContains(t, s.event(record.JobStarted, s.runJob(nic).GetName()), "fabric.job.nics")

	s.restart("receivers::k8s_job::nic_details: true")
	job := s.job(1)
	pod := s.pod(job, nic)
	s.runAsIs(pod, "gpu-2")
	want := []any{map[string]any{
		"pod": pod.Name, "node": "gpu-2", "name": "roce0", "mac": macA, "ips": []any{"198.51.100.7"},
		"pci_address": "0000:3b:00.2", "rdma_device": "mlx5_2",
	}}
	assert.Equal(t, want, s.event(record.JobStarted, job.GetName())["fabric.job.nics"])
	s.DeletePod(pod)
	s.Delete(job, metav1.DeletePropagationBackground)
	assert.Equal(t, want, s.event(record.JobFinished, job.GetName())["fabric.job.nics"])
}
