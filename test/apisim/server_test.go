package apisim_test

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fabricjobs/otelcol-cloudvision/test/apisim"
)

// fixture is a server with client-go's own clients.
type fixture struct {
	*apisim.Server
	t         *testing.T
	core      corev1client.CoreV1Interface
	dynamic   dynamic.Interface
	metadata  metadata.Interface
	discovery discovery.DiscoveryInterface
}

func run(t *testing.T, test func(t *testing.T, f fixture)) {
	t.Helper()
	apisim.SetKubeconfig(t)
	synctest.Test(t, func(t *testing.T) {
		f := fixture{Server: apisim.New(), t: t}
		require.NoError(t, f.Connect(func() error {
			config, err := clientcmd.BuildConfigFromKubeconfigGetter("", clientcmd.NewDefaultClientConfigLoadingRules().Load)
			require.NoError(t, err)
			f.core, f.dynamic = corev1client.NewForConfigOrDie(config), dynamic.NewForConfigOrDie(config)
			f.metadata, f.discovery = metadata.NewForConfigOrDie(config), discovery.NewDiscoveryClientForConfigOrDie(config)
			return nil
		}))
		test(t, f)
	})
}

func pod(namespace, name string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(name)}}
}

func (f fixture) put(objects ...apisim.Object) {
	for _, object := range objects {
		require.NoError(f.t, f.Put(object))
	}
}

func (f fixture) watchPods(namespace string, options metav1.ListOptions) watch.Interface {
	events, err := f.core.Pods(namespace).Watch(f.t.Context(), options)
	require.NoError(f.t, err)
	f.t.Cleanup(events.Stop)
	return events
}

// received describes the events of the next second.
func received(events watch.Interface) (lines []string) {
	for timeout := time.After(time.Second); ; {
		select {
		case <-timeout:
			return lines
		case event, open := <-events.ResultChan():
			if !open {
				return append(lines, "closed")
			}
			lines = append(lines, string(event.Type)+" "+describe(event.Object))
		}
	}
}

func describe(object runtime.Object) string {
	if status, ok := object.(*metav1.Status); ok {
		return strconv.Itoa(int(status.Code))
	}
	return object.(metav1.Object).GetName() + "@" + object.(metav1.Object).GetResourceVersion()
}

func TestPagesShowOneResourceVersion(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		f.put(pod("x", "a"), pod("x", "b"), pod("y", "c"))
		first, err := f.core.Pods("x").List(t.Context(), metav1.ListOptions{Limit: 1})
		require.NoError(t, err)
		require.NoError(t, f.Delete(pod("x", "b")))
		second, err := f.core.Pods("x").List(t.Context(), metav1.ListOptions{Limit: 1, Continue: first.Continue})
		require.NoError(t, err)
		assert.Equal(t, []string{"a@2", "b@3"}, []string{describe(&first.Items[0]), describe(&second.Items[0])})
		assert.Empty(t, second.Continue)
		assert.Equal(t, []string{"DELETED b@5"}, received(f.watchPods("x", metav1.ListOptions{ResourceVersion: second.ResourceVersion})))
	})
}

func TestStreamedList(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		f.put(pod("x", "a"), pod("x", "a"), pod("y", "b"))
		options := metav1.ListOptions{SendInitialEvents: new(true), TimeoutSeconds: new(int64(60))}
		events := f.watchPods("x", options)
		f.put(pod("y", "b"), pod("x", "a"))
		assert.Equal(t, []string{"ADDED a@3", "BOOKMARK @4", "MODIFIED a@6"}, received(events))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"closed"}, received(events))

		f.SetPagedListsOnly(true)
		_, err := f.core.Pods("x").Watch(t.Context(), options)
		assert.True(t, apierrors.IsInvalid(err), err)
	})
}

func TestKindsComeAndGo(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		kind, jobs := batchv1.SchemeGroupVersion.WithKind("Job"), batchv1.SchemeGroupVersion.WithResource("jobs")
		discovered := func() bool {
			_, lists, err := f.discovery.ServerGroupsAndResources()
			require.NoError(t, err)
			resources, err := discovery.GroupVersionResources(lists)
			require.NoError(t, err)
			_, found := resources[jobs]
			return found
		}
		assert.False(t, discovered())
		f.Serve(kind)
		assert.True(t, discovered())

		f.put(&batchv1.Job{ObjectMeta: pod("x", "a").ObjectMeta, Spec: batchv1.JobSpec{Suspend: new(true)}})
		whole, err := f.dynamic.Resource(jobs).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Contains(t, whole.Items[0].Object["spec"], "suspend")
		partial, err := f.metadata.Resource(jobs).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Equal(t, "a@2", describe(&partial.Items[0]))
		events, err := f.metadata.Resource(jobs).Watch(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)

		f.StopServing(kind)
		assert.Equal(t, []string{"ADDED a@2", "closed"}, received(events))
		assert.False(t, discovered())
		_, err = f.dynamic.Resource(jobs).List(t.Context(), metav1.ListOptions{})
		assert.True(t, apierrors.IsNotFound(err), err)
	})
}

func TestRefusalsEndWatchesUntilLifted(t *testing.T) {
	for name, fault := range map[string]struct {
		set func(f fixture, on bool)
		is  func(error) bool
	}{
		"forbidden":   {func(f fixture, on bool) { f.SetForbidden(apisim.PodKind(), on) }, apierrors.IsForbidden},
		"unreachable": {fixture.SetUnreachable, utilnet.IsConnectionRefused},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, f fixture) {
				events := f.watchPods("", metav1.ListOptions{})
				fault.set(f, true)
				f.put(pod("x", "a"))
				assert.Equal(t, []string{"closed"}, received(events))
				_, err := f.core.Pods("").List(t.Context(), metav1.ListOptions{})
				assert.True(t, fault.is(err), err)
				fault.set(f, false)
				assert.Equal(t, []string{"ADDED a@2"}, received(f.watchPods("", metav1.ListOptions{ResourceVersion: "1"})))
			})
		})
	}
}

func TestHeldEventsAreReleasedOrLostToExpiry(t *testing.T) {
	run(t, func(t *testing.T, f fixture) {
		events := f.watchPods("", metav1.ListOptions{})
		f.HoldEvents(apisim.PodKind())
		f.put(pod("x", "a"))
		assert.Empty(t, received(events))
		f.ReleaseEvents(apisim.PodKind())
		assert.Equal(t, []string{"ADDED a@2"}, received(events))

		f.HoldEvents(apisim.PodKind())
		f.put(pod("x", "b"))
		f.ExpireWatches()
		f.ReleaseEvents(apisim.PodKind())
		assert.Equal(t, []string{"ERROR 410", "closed"}, received(events))
		assert.Equal(t, []string{"ERROR 410", "closed"}, received(f.watchPods("", metav1.ListOptions{ResourceVersion: "2"})))
	})
}

func TestImpossibleWritesFail(t *testing.T) {
	server, object := apisim.New(), pod("x", "a")
	assert.ErrorContains(t, server.Delete(object), "does not exist")
	require.NoError(t, server.Put(object))
	object.UID = "other"
	assert.ErrorContains(t, server.Put(object), "exists with the UID a")
	object.UID = ""
	assert.ErrorContains(t, server.Put(object), "has no UID")
}
