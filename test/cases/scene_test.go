package cases

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/cvsim"
	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
	"github.com/fabricjobs/otelcol-cloudvision/test/filehost"
	"github.com/fabricjobs/otelcol-cloudvision/test/lab"
	"github.com/fabricjobs/otelcol-cloudvision/test/pipeline"
)

// The kinds, as "group/version Kind".
const (
	job         = "batch/v1 Job"
	deployment  = "apps/v1 Deployment"
	replicaSet  = "apps/v1 ReplicaSet"
	statefulSet = "apps/v1 StatefulSet"
	daemonSet   = "apps/v1 DaemonSet"
	jobSet      = "jobset.x-k8s.io/v1alpha2 JobSet"
	claim       = "resource.k8s.io/v1 ResourceClaim"
	nodeState   = "cloudvision.arista.io/v1 NodeInterfaceState"
)

const (
	// stable outlasts stability_delay, and idle outlasts idle_timeout.
	stable = 11 * time.Second
	idle   = 5*time.Minute + time.Second
)

func gvk(kind string) schema.GroupVersionKind {
	apiVersion, name, _ := strings.Cut(kind, " ")
	return schema.FromAPIVersionAndKind(apiVersion, name)
}

func mac(n int) string { return fmt.Sprintf("02:00:00:00:00:%02x", n) }

// scene is a cluster with one namespace, in which an object's name is also its UID.
type scene struct {
	*pipeline.Pipeline
	t           *testing.T
	cloudVision *cvsim.Server
	logs        *observer.ObservedLogs
}

// play starts a collector with the settings, on a cluster that also serves the given kinds.
func play(t *testing.T, settings string, kinds []string, story func(s *scene)) {
	t.Helper()
	apisim.SetKubeconfig(t)
	synctest.Test(t, func(t *testing.T) {
		api := apisim.New()
		for _, kind := range append(kinds, job, deployment, replicaSet, statefulSet, claim, nodeState) {
			api.Serve(gvk(kind))
		}
		core, logs := observer.New(zap.InfoLevel)
		s := &scene{t: t, cloudVision: cvsim.New(cvsim.Options{Token: pipeline.Token}), logs: logs}
		s.Pipeline = &pipeline.Pipeline{APIServer: api, CloudVision: s.cloudVision.RoundTripper(), Storage: filehost.New(t).Disk, Logger: zap.New(core)}
		defer func() { assert.NoError(t, s.Stop(context.Background())) }()
		s.start(settings)
		story(s)
		assert.Empty(t, s.cloudVision.Violations())
	})
}

func (s *scene) start(settings string) {
	s.t.Helper()
	var err error
	s.Config, err = pipeline.ParseConfig("{" + settings + "}")
	require.NoError(s.t, err)
	require.NoError(s.t, s.Start(s.t.Context()))
	time.Sleep(time.Second)
}

func (s *scene) stop() {
	s.t.Helper()
	require.NoError(s.t, s.Stop(s.t.Context()))
}

func (s *scene) restart(settings string) {
	s.t.Helper()
	s.stop()
	s.start(settings)
}

func (s *scene) put(object apisim.Object) {
	s.t.Helper()
	require.NoError(s.t, s.APIServer.Put(object))
}

func (s *scene) remove(objects ...apisim.Object) {
	s.t.Helper()
	for _, object := range objects {
		require.NoError(s.t, s.APIServer.Delete(object))
	}
}

func (s *scene) place(object, owner apisim.Object, name string) {
	object.SetNamespace("ml")
	object.SetName(name)
	object.SetUID(types.UID(name))
	object.SetCreationTimestamp(metav1.Now())
	if owner != nil {
		object.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())})
	}
}

// describe makes an object of the given YAML fields, which need not exist in the cluster.
func (s *scene) describe(kind, name string, owner apisim.Object, fields string) *unstructured.Unstructured {
	s.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(s.t, yaml.Unmarshal([]byte("{"+fields+"}"), &object.Object))
	object.SetGroupVersionKind(gvk(kind))
	s.place(object, owner, name)
	return object
}

// object creates an object, or replaces it whole.
func (s *scene) object(kind, name string, owner apisim.Object, fields string) *unstructured.Unstructured {
	s.t.Helper()
	object := s.describe(kind, name, owner, fields)
	s.put(object)
	return object
}

// pending creates a pod with the given YAML fields.
func (s *scene) pending(name string, owner apisim.Object, fields string) *corev1.Pod {
	s.t.Helper()
	pod := &corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, Status: corev1.PodStatus{Phase: corev1.PodPending}}
	require.NoError(s.t, yaml.UnmarshalStrict([]byte("{"+fields+"}"), pod))
	s.place(pod, owner, name)
	s.put(pod)
	return pod
}

// run binds and starts a pod, with a NIC for each number.
func (s *scene) run(pod *corev1.Pod, node string, nics ...int) *corev1.Pod {
	s.t.Helper()
	if len(nics) > 0 {
		var macs []string
		for _, n := range nics {
			macs = append(macs, mac(n))
		}
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "k8s.v1.cni.cncf.io/network-status", lab.NetworkStatus(macs...))
	}
	pod.Spec.NodeName, pod.Status.Phase, pod.Status.StartTime = node, corev1.PodRunning, new(metav1.Now())
	s.put(pod)
	return pod
}

func (s *scene) running(name string, owner apisim.Object, node string, nics ...int) *corev1.Pod {
	s.t.Helper()
	return s.run(s.pending(name, owner, ""), node, nics...)
}

// exit ends a pod on a node whose clock is off by skew.
func (s *scene) exit(pod *corev1.Pod, code int32, skew time.Duration) {
	s.t.Helper()
	if pod.Status.Phase = corev1.PodSucceeded; code != 0 {
		pod.Status.Phase = corev1.PodFailed
	}
	ended := &corev1.ContainerStateTerminated{ExitCode: code, StartedAt: *pod.Status.StartTime, FinishedAt: metav1.NewTime(time.Now().Add(skew))}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", State: corev1.ContainerState{Terminated: ended}}}
	s.put(pod)
}

func (s *scene) terminate(pod *corev1.Pod) {
	s.t.Helper()
	pod.DeletionTimestamp, pod.DeletionGracePeriodSeconds = new(metav1.NewTime(time.Now().Add(30*time.Second))), new(int64(30))
	s.put(pod)
}

func (s *scene) evict(pods ...*corev1.Pod) {
	s.t.Helper()
	for _, pod := range pods {
		s.terminate(pod)
		s.exit(pod, 143, 0)
		s.remove(pod)
	}
}

// after lets time pass, and expects CloudVision to hold just these jobs, each as "id state [MAC numbers or nodes]".
func (s *scene) after(d time.Duration, want ...string) {
	s.t.Helper()
	time.Sleep(d)
	synctest.Wait()
	var got []string
	for id, held := range s.cloudVision.Jobs() {
		list := slices.Clone(held.Nodes)
		for _, addr := range held.Interfaces {
			list = append(list, strings.TrimLeft(addr[len(addr)-2:], "0"))
		}
		got = append(got, fmt.Sprint(id, " ", strings.ToLower(strings.TrimPrefix(held.State, "JOB_STATE_")), " ", list))
	}
	require.ElementsMatch(s.t, want, got)
}

// last gives the newest record of a run.
func (s *scene) last(id string) *record.Job {
	s.t.Helper()
	for _, event := range slices.Backward(s.Events()) {
		if event.Job != nil && event.Job.ID == id {
			return event.Job
		}
	}
	require.Fail(s.t, "no record", id)
	return nil
}
