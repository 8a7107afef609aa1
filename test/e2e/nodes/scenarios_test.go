//go:build nodes

package nodes_test

import (
	"fmt"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/labtest"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab/realnodes"
)

// scenarios leave each other alone.
func scenarios() map[string]func(scene) {
	return map[string]func(scene){
		"success":     func(s scene) { s.start("success", s.Nodes[0]).endsBy("exit 0", labtest.Completed, 0) },
		"failure":     func(s scene) { s.start("failure", s.Nodes[1]).endsBy("exit 3", labtest.Failed, 0) },
		"an OOM kill": oomKill, "a deletion": deletion, "a suspension with a slow checkpoint": suspension, "an eviction": eviction,
		"an init container": initContainer, "a missing image": missingImage, "a missing network": missingNetwork, "a new sandbox": newSandbox,
		"a rollout": rollout, "a whole NIC": wholeNIC, "a volume that cannot be written": unwritableVolume, "the played kubelet": playedKubelet,
	}
}

// runs waits until CloudVision has the job as running, and lets it run long enough to be asked about.
func (w *workload) runs() (mac string) {
	w.t.Helper()
	mac = w.mac()
	w.expectCalls(labtest.Running(mac))
	time.Sleep(time.Until(w.moment(w.pod(), "first").Add(3 * tolerance)))
	return mac
}

// endsBy has the container run a command that ends it, and judges all.
func (w *workload) endsBy(command string, outcome func(...string) labtest.Held, rail int) {
	w.t.Helper()
	mac := w.runs()
	w.order(command)
	w.expectCalls(labtest.Running(mac), outcome(mac))
	w.expectTimes(w.moment(w.pod(), "last"))
	w.expectHeld(w.pod(), rail)
	w.expectKnown()
}

// stopsBy is endsBy for something that is done to the job.
func (w *workload) stopsBy(act func(), outcome func(...string) labtest.Held) {
	w.t.Helper()
	mac, acted := w.runs(), time.Now()
	act()
	w.expectCalls(labtest.Running(mac), outcome(mac))
	w.expectHeld(w.pod(), 0)
	w.expectTimes(acted)
	w.expectKnown()
}

func oomKill(s scene) {
	w := s.start("oom", s.Nodes[0], func(pod *corev1.PodTemplateSpec) {
		pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("24Mi")}
	})
	w.endsBy("exec tail /dev/zero", labtest.Failed, 0)
	assert.Equal(s.t, "137", s.run("kubectl get pod --output=jsonpath={..exitCode} "+w.pod().Name))
}

func deletion(s scene) {
	s.start("deleted", s.Nodes[1]).stopsBy(func() { s.run("kubectl delete job deleted") }, labtest.Cancelled)
}

func suspension(s scene) {
	const checkpoint = 12
	w := s.start("suspended", s.Nodes[0], withCheckpoint(checkpoint))
	w.stopsBy(func() {
		s.run(`kubectl patch job suspended --patch={"spec":{"suspend":true}}`)
		s.explains("default/suspended", "has 1 pod terminating, and is suspended", "^waiting pod_terminating: Pod "+w.pod().Name+" is terminating on gpu-1.* left")
	}, labtest.Cancelled)
	job, _ := s.cloudVision.Job(w.id)
	assert.Greater(s.t, w.moment(w.pod(), "last").Sub(job.End), checkpoint*time.Second/2, "the pod has outlived its run")

	resumed := &workload{scene: s, name: w.name, id: w.id + "-2", node: w.node, submitted: time.Now(), pods: w.pods}
	s.alone(func() {
		s.run(`kubectl patch job suspended --patch={"spec":{"suspend":false}}`)
		resumed.attachments(resumed.nextPod(), 1)
	})
	resumed.pods = resumed.pods[1:]
	resumed.endsBy("exit 0", labtest.Completed, 0)
}

// eviction leaves the Job no retry, so that fails.
func eviction(s scene) {
	w := s.start("evicted", s.Nodes[1], withCheckpoint(2))
	w.stopsBy(func() {
		require.NoError(s.t, s.Client.PolicyV1().Evictions("default").Evict(s.t.Context(), &policyv1.Eviction{ObjectMeta: w.pod().ObjectMeta}))
	}, labtest.Failed)
}

func initContainer(s scene) {
	w := s.start("init", s.Nodes[0], func(pod *corev1.PodTemplateSpec) {
		fetch := pod.Spec.Containers[0]
		fetch.Name, fetch.Command = "fetch", []string{"sh", "-c", "until [ -e /records/$POD.fetched ]; do sleep 0.2; done"}
		pod.Spec.InitContainers = []corev1.Container{fetch}
	})
	w.holding(w.attachments(w.pod(), 1)[0].MAC, 0, open)
	s.explains("default/init", `^waiting pod_pending: Pod `+w.pod().Name+` has been pending for \d+s, on gpu-1: .*an init container runs \| .*describe pod`)
	time.Sleep(3 * tolerance)
	assert.Empty(s.t, s.cloudVision.CallsFor(w.id))
	s.run("touch " + w.record(w.pod(), "fetched"))
	w.endsBy("exit 0", labtest.Completed, 0)
}

// missingImage has a pod that holds its NIC and never runs.
func missingImage(s scene) {
	w := s.start("no-image", s.Nodes[1], func(pod *corev1.PodTemplateSpec) { pod.Spec.Containers[0].Image = registry + "/missing:1" })
	mac := w.attachments(w.pod(), 1)[0].MAC
	s.explains("default/no-image", "^blocked image_pull_timeout: Pod "+w.pod().Name+" cannot run on gpu-2: .*missing:1")
	w.holding(mac, 0, open)
	time.Sleep(3 * tolerance)
	s.run("kubectl delete job no-image")
	holding := w.holding(mac, 0, ended)
	nic := w.attachments(w.pod(), 1)[0]
	w.expectSpan(holding, nic, nic.Detached)
	assert.Empty(s.t, s.cloudVision.CallsFor(w.id))
}

func missingNetwork(s scene) {
	w := s.submit("no-network", s.Nodes[0], onNetwork("late"))
	s.explains("default/no-network",
		"^blocked network_not_found: Pod "+w.pod().Name+` cannot run on gpu-1: there is no NetworkAttachmentDefinition default/late \| Create`,
		`^waiting pod_pending: Pod `+w.pod().Name+` has been pending for \d+s, on gpu-1`)
	s.waitFor(func() error {
		return equal(true, s.run("kubectl get events --output=name --field-selector=reason=FailedCreatePodSandBox,involvedObject.name="+w.pod().Name) != "")
	})
	s.define("late", `"type": "macvlan", "master": "rail0"`)
	w.endsBy("exit 0", labtest.Completed, 0)
}

func newSandbox(s scene) {
	w := s.start("sandbox", s.Nodes[1], func(pod *corev1.PodTemplateSpec) {
		pod.Spec.RestartPolicy, pod.Spec.TerminationGracePeriodSeconds = corev1.RestartPolicyOnFailure, new(int64(1))
	}, withCheckpoint(30))
	first := w.runs()
	s.alone(func() {
		require.NoError(s.t, w.node.KillSandbox(s.t.Context(), w.pod()))
		w.attachments(w.pod(), 2)
	})
	second := w.macs(w.pod(), 2)[1]
	require.NotEqual(s.t, first, second)
	w.expectCalls(labtest.Running(first), labtest.Running(second))
	w.order("exit 0")
	w.expectCalls(labtest.Running(first), labtest.Running(second), labtest.Completed(first, second))
	nics := w.attachments(w.pod(), 2)
	w.expectSpan(w.holding(first, 0, ended), nics[0], nics[0].Detached)
	w.expectSpan(w.holding(second, 0, ended), nics[1], w.moment(w.pod(), "last"))
	w.expectTimes(w.moment(w.pod(), "last"))
}

func rollout(s scene) {
	w := &workload{scene: s, name: "serving", node: s.Nodes[0], submitted: time.Now()}
	s.alone(func() {
		template := s.template(w.name, w.node)
		template.Spec.RestartPolicy = corev1.RestartPolicyAlways
		deployment, err := s.Client.AppsV1().Deployments("default").Create(s.t.Context(), &appsv1.Deployment{
			ObjectMeta: metav1.ObjectMeta{Name: w.name}, Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: template.Labels}, Template: template},
		}, metav1.CreateOptions{})
		require.NoError(s.t, err)
		w.id = string(deployment.UID)
		w.attachments(w.nextPod(), 1)
	})
	first := w.runs()
	s.alone(func() {
		s.run("kubectl rollout restart deployment serving")
		w.attachments(w.nextPod(), 1)
	})
	second := w.mac()
	w.expectCalls(labtest.Running(first), labtest.Running(second))
	deleted := time.Now()
	s.run("kubectl delete deployment serving")
	w.expectCalls(labtest.Running(first), labtest.Running(second), labtest.Cancelled(first, second))
	w.expectHeld(w.pods[0], 0)
	w.expectHeld(w.pods[1], 0)
	w.expectTimes(deleted)
}

func wholeNIC(s scene) {
	node := s.Nodes[1]
	w := s.start("whole", node, onNetwork("whole"))
	assert.Equal(s.t, node.Rail(1).MAC, w.mac())
	s.explains(node.Name, `^seen taken: rail1 is not on the host, as when a pod has it.*: leaf-1:Ethernet21 \| $`)
	report, err := s.api.Check(s.t.Context())
	require.NoError(s.t, err)
	assert.Contains(s.t, report.Checks, fabricapi.Check{
		Component: "node_state", Name: "switch_ports", Status: fabricapi.OK, Detail: fmt.Sprintf("Known for every fabric port (%d ports)", len(s.Nodes)*realnodes.Rails),
	})
	w.endsBy("exit 0", labtest.Completed, 1)
	assert.Len(s.t, s.cloudVision.CallsFor(node.Name), 1, "the NIC has stayed in its node's inventory")

	// The plugin gives the NIC back with its link down.
	s.explains(node.Name, `^seen stale: rail1 .* \| Check the link`)
	_, err = node.Run(s.t.Context(), "ip", "link", "set", "rail1", "up")
	require.NoError(s.t, err)
}

// unwritableVolume runs the image by itself, on a hostPath that is root's.
func unwritableVolume(s scene) {
	s.apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: unwritable}, spec: {restartPolicy: Never, securityContext: {fsGroup: 65532},
		volumes: [{name: state, hostPath: {path: /var/lib/unwritable, type: DirectoryOrCreate}}],
		containers: [{name: collector, image: %q, volumeMounts: [{name: state, mountPath: /var/lib/otelcol}],
			env: [{name: CV_ENDPOINT, value: "127.0.0.1:1"}, {name: CV_TOKEN, value: unused}, {name: CV_LOCATION, value: unused}]}]}}`, s.image))
	s.run("kubectl wait --for=jsonpath={.status.phase}=Failed --timeout=2m pod/unwritable")
	assert.Regexp(s.t, "\nError: .*user 65532 may not write .*`podSecurityContext`.*hostPath", s.run("kubectl logs unwritable"))
}
