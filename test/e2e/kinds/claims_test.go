package kinds_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
)

// extendedResources lets a pod's status name a claim that its spec does not.
const extendedResources = "--feature-gates=DRAExtendedResource=true"

func (s *scene) claim(version string) *unstructured.Unstructured {
	s.t.Helper()
	request := "{name: nic, exactly: {deviceClassName: rail}}"
	if version == "v1beta1" {
		request = "{name: nic, deviceClassName: rail}"
	}
	return s.createWith(kind(claimGroup+"/"+version+" ResourceClaim"), nil, "", "{devices: {requests: ["+request+"]}}")
}

// allocate plays the scheduler and dranet: the pod gets some devices, of which the first have reported these MACs.
func (s *scene) allocate(claim *unstructured.Unstructured, pod *corev1.Pod, devices int, macs ...string) {
	s.t.Helper()
	var results, reported []string
	for i := range devices {
		device := fmt.Sprintf("driver: dra.net, pool: gpu-1, device: nic-%d", i)
		results = append(results, "{request: nic, "+device+"}")
		if i < len(macs) {
			reported = append(reported, fmt.Sprintf(
				`{%s, networkData: {interfaceName: rail%d, hardwareAddress: %q, ips: ["198.51.100.%d/32", "fe80::10:1/64"]}}`, device, i, macs[i], 7+i))
		}
	}
	s.setStatus(claim, fmt.Sprintf("{allocation: {devices: {results: [%s]}}, reservedFor: [{resource: pods, name: %s, uid: %s}], devices: [%s]}",
		strings.Join(results, ", "), pod.Name, pod.UID, strings.Join(reported, ", ")))
}

func byName(claim metav1.Object) podChange {
	return func(pod *corev1.Pod) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "nic", ResourceClaimName: new(claim.GetName())}}
	}
}

func (s *scene) podByTemplate(job labtest.Object, claim metav1.Object) *corev1.Pod {
	s.t.Helper()
	pod := s.pod(job, func(pod *corev1.Pod) {
		pod.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "nic", ResourceClaimTemplateName: new("rails")}}
	})
	s.updatePod(pod, func(pod *corev1.Pod) {
		pod.Status.ResourceClaimStatuses = []corev1.PodResourceClaimStatus{{Name: "nic", ResourceClaimName: new(claim.GetName())}}
	})
	return pod
}

func (s *scene) podByExtendedResource(job labtest.Object, claim metav1.Object) *corev1.Pod {
	s.t.Helper()
	const name = "example.com/rail"
	pod := s.pod(job, asksFor(name))
	s.updatePod(pod, func(pod *corev1.Pod) {
		pod.Status.ExtendedResourceClaimStatus = &corev1.PodExtendedResourceClaimStatus{
			ResourceClaimName: claim.GetName(),
			RequestMappings:   []corev1.ContainerExtendedResourceRequest{{ContainerName: pod.Spec.Containers[0].Name, ResourceName: name, RequestName: "nic"}},
		}
	})
	return pod
}

// runsEveryWayOfNamingAClaim has the status come after the pods run, and go before the job ends.
func (s *scene) runsEveryWayOfNamingAClaim(version string) {
	s.t.Helper()
	require.NoError(s.t, s.Cluster.InstallSchemalessCRD(s.t.Context(), tfJob.gvk()))
	s.StartCollector(labtest.NoTimers)
	job := s.createWith(tfJob, nil, "", "{tfReplicaSpecs: {Worker: {replicas: 3}}}")
	claims := []*unstructured.Unstructured{s.claim(version), s.claim(version), s.claim(version)}
	pods := []*corev1.Pod{s.pod(job, byName(claims[0])), s.podByTemplate(job, claims[1]), s.podByExtendedResource(job, claims[2])}
	macs := []string{macA, macB, macC}
	for i, pod := range pods {
		s.allocate(claims[i], pod, 1)
		s.runAsIs(pod, "gpu-1")
	}
	for i, pod := range pods {
		s.catchUp()
		s.allocate(claims[i], pod, 1, macs[i])
	}
	s.WaitForHistory(labtest.ID(job), labtest.Running(macs...))

	for _, claim := range claims {
		s.setStatus(claim, "{}")
	}
	s.Succeed(pods...)
	s.catchUp()
	s.setStatus(job, condition("Succeeded"))
	s.WaitForHistory(labtest.ID(job), labtest.Running(macs...), labtest.Completed(macs...))
}

func TestClaimsAtEveryVersionAndByEveryWayOfNamingThem(t *testing.T) {
	t.Parallel()
	for version, served := range map[string]string{
		"v1":      "resource.k8s.io/v1=true",
		"v1beta2": "resource.k8s.io/v1/resourceclaims=false,resource.k8s.io/v1beta2=true",
		"v1beta1": "resource.k8s.io/v1/resourceclaims=false,resource.k8s.io/v1beta1=true",
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			prepareAlone(t, extendedResources, "--runtime-config="+served).runsEveryWayOfNamingAClaim(version)
		})
	}
}

func TestDevicesThatReportLateAndAClaimThatIsDeleted(t *testing.T) {
	t.Parallel()
	s := start(t, "receivers::k8s_job::nic_details: true")
	var macs []string
	for i := range 8 {
		macs = append(macs, labtest.MAC(0x1001+i))
	}
	job, claim := s.create(batchJob, nil), s.claim("v1")
	pod := s.podByTemplate(job, claim)
	s.allocate(claim, pod, 8, macs[0])
	s.runAsIs(pod, "gpu-1")
	s.WaitForJob(labtest.ID(job), labtest.Running(macs[0]))
	assert.Subset(t, s.event(record.JobStarted, job.GetName()), map[string]any{
		"fabric.job.unresolved_nics": int64(7),
		"fabric.job.nics":            []any{map[string]any{"pod": pod.Name, "node": "gpu-1", "name": "rail0", "mac": macs[0], "ips": []any{"198.51.100.7"}}},
	})

	s.allocate(claim, pod, 8, macs...)
	s.WaitForJob(labtest.ID(job), labtest.Running(macs...))

	s.Succeed(pod)
	s.setStatus(claim, "{}")
	s.Delete(claim, metav1.DeletePropagationBackground)
	s.restart()
	s.setStatus(job, jobComplete)
	s.WaitForHistory(labtest.ID(job), labtest.Running(macs[0]), labtest.Running(macs...), labtest.Completed(macs...))
}

func TestClaimAndMultusAreMergedByMAC(t *testing.T) {
	t.Parallel()
	s := start(t, labtest.NoTimers)
	job, claim := s.job(1), s.claim("v1")
	pod := s.pod(job, byName(claim))
	s.allocate(claim, pod, 2, strings.ToUpper(macA), macB)
	s.Run(pod, "gpu-1", macA, macC)
	s.WaitForHistory(labtest.ID(job), labtest.Running(macA, macB, macC))
}

func TestNoRightToReadClaimsDisturbsNothingElse(t *testing.T) {
	t.Parallel()
	s := prepareWithout(t, claimGroup)
	s.StartCollector(labtest.NoTimers)
	job, claim := s.job(1), s.claim("v1")
	pod := s.pod(job, byName(claim))
	s.allocate(claim, pod, 1, macB)
	s.Run(pod, "gpu-1", macA)
	s.WaitForHistory(labtest.ID(job), labtest.Running(macA))
	s.WaitForLog(`Forbidden to read.*resourceclaims`)
	assert.Len(t, s.logLines(`Forbidden to read.*resourceclaims`), 1)
}
