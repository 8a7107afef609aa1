package pods

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/fabricjobs/otelcol-cloudvision/internal/kube"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/test/trainingpod"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/kinds"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/nics"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/podgroups"
)

// minute is a time on the day of the fixtures. It is now minute 50.
func minute(m int) UnixTime { return UnixTimeOf(time.Date(2026, 1, 1, 0, m, 0, 0, time.UTC)) }

func stamp(m int) string { return minute(m).Time().Format(time.RFC3339) }

func newReader(tb testing.TB) *Reader {
	tb.Helper()
	catalogue, err := kinds.New(nil)
	require.NoError(tb, err)
	groups, err := podgroups.New(nil)
	require.NoError(tb, err)
	return &Reader{Catalogue: catalogue, Groups: groups, NICs: &nics.Reader{}, Accelerators: []string{"*/gpu"}}
}

// asWatched gives the pod as the watch decodes it.
func asWatched(tb testing.TB, pod *corev1.Pod) *corev1.Pod {
	tb.Helper()
	pod.APIVersion, pod.Kind = "v1", "Pod"
	serializer := kube.PodSerializer(UnreadFields())
	encoded, err := runtime.Encode(serializer, pod)
	require.NoError(tb, err)
	decoded, err := runtime.Decode(serializer, encoded)
	require.NoError(tb, err)
	return decoded.(*corev1.Pod)
}

// play reads each form of a pod in turn, as the tracker does, and returns the last.
func play(t *testing.T, reader *Reader, forms ...string) (pod *Pod) {
	t.Helper()
	now := minute(50).Time()
	for _, form := range forms {
		var object corev1.Pod
		require.NoError(t, yaml.UnmarshalStrict([]byte(form), &object))
		object.UID, object.Namespace = "uid", "ml"
		next := reader.Read(asWatched(t, &object), pod, now)
		require.Equal(t, reader.Read(&object, pod, now), next, "the reader reads one of UnreadFields")
		if next == nil {
			return nil
		}
		if pod != nil {
			next.CarryOver(pod, now)
		}
		next.Expire(now)
		pod = next
	}
	return pod
}

func TestLife(t *testing.T) {
	status := func(phase, container string) string {
		return fmt.Sprintf("status: {phase: %s, startTime: %q, containerStatuses: [{name: c, state: {%s}}]}\n", phase, stamp(1), container)
	}
	exited := func(phase string, at int) string {
		return status(phase, fmt.Sprintf("terminated: {exitCode: 1, startedAt: %q, finishedAt: %q}", stamp(2), stamp(at)))
	}
	deleting := func(asked, grace int) string {
		return fmt.Sprintf("metadata: {deletionTimestamp: %q, deletionGracePeriodSeconds: %d}\n", stamp(asked+grace), grace*60)
	}
	running, rejected := status("Running", "running: {}"), status("Failed", "")
	killed := strings.Replace(exited("Failed", 19), "exitCode: 1", "exitCode: 143", 1)
	outOfMemory := strings.Replace(killed, "143", "137, reason: OOMKilled", 1)
	evicted := strings.Replace(exited("Failed", 19), "phase:", "conditions: [{type: DisruptionTarget, status: 'True'}], phase:", 1)
	type life struct {
		phase      record.Phase
		start, end UnixTime
	}
	reader := newReader(t)
	for name, c := range map[string]struct {
		forms []string
		want  life
	}{
		"pending has not run":                                     {[]string{status("Pending", "")}, life{record.PodPending, 0, 0}},
		"running without any time":                                {[]string{"status: {phase: Running}"}, life{record.PodRunning, minute(50), 0}},
		"failed before first sight":                               {[]string{exited("Failed", 9)}, life{record.PodFailed, minute(1), minute(9)}},
		"rejected by the kubelet":                                 {[]string{rejected}, life{record.PodFailed, 0, 0}},
		"rejected after it ran":                                   {[]string{running, rejected}, life{record.PodFailed, minute(1), minute(50)}},
		"rejected after it had completed":                         {[]string{exited("Succeeded", 9), rejected}, life{record.PodSucceeded, minute(1), minute(9)}},
		"Pending again after a reboot":                            {[]string{running, status("Pending", "")}, life{record.PodRunning, minute(1), 0}},
		"still within its grace period":                           {[]string{deleting(45, 10) + running}, life{record.PodRunning, minute(1), 0}},
		"on a lost node":                                          {[]string{deleting(20, 10) + running}, life{record.PodRemoved, minute(1), minute(30)}},
		"killed by its deletion, on a node whose clock is behind": {[]string{deleting(45, 10) + running, deleting(45, 0) + exited("Failed", 44)}, life{record.PodRemoved, minute(1), minute(44)}},
		"first seen killed by a signal":                           {[]string{deleting(20, 10) + killed}, life{record.PodRemoved, minute(1), minute(19)}},
		"first seen evicted":                                      {[]string{running, deleting(20, 10) + evicted}, life{record.PodRemoved, minute(1), minute(19)}},
		"first seen failed, on a node whose clock is ahead":       {[]string{deleting(20, 10) + exited("Failed", 21)}, life{record.PodFailed, minute(1), minute(21)}},
		"first seen out of memory":                                {[]string{deleting(20, 10) + outOfMemory}, life{record.PodFailed, minute(1), minute(19)}},
		"killed by a signal before its deletion":                  {[]string{killed, deleting(20, 10) + killed}, life{record.PodFailed, minute(1), minute(19)}},
		"failed by itself before its deletion":                    {[]string{deleting(20, 10) + exited("Failed", 19)}, life{record.PodFailed, minute(1), minute(19)}},
	} {
		pod := play(t, reader, c.forms...)
		assert.Equal(t, c.want, life{pod.Phase, pod.Start, pod.End}, name)
	}
}

func TestProblems(t *testing.T) {
	waiting := func(reason, message string) string {
		return fmt.Sprintf("status: {phase: Pending, initContainerStatuses: [{name: c, state: {waiting: {reason: %s, message: %q}}}]}", reason, message)
	}
	const crio = "reading manifest v9 in reg.example/t: manifest unknown"
	backOff := waiting("ImagePullBackOff", `Back-off pulling image "reg.example/t:v9"`)
	unscheduled := "status: {phase: Pending, conditions: [{type: PodScheduled, status: 'False', reason: %s}]}"
	reader := newReader(t)
	for name, c := range map[string]struct {
		forms []string
		want  record.BlockReason
	}{
		"containerd":         {[]string{waiting("ImagePullBackOff", `failed to resolve reference "reg.example/t:v9": reg.example/t:v9: not found`)}, record.ImageNotFound},
		"CRI-O":              {[]string{waiting("ErrImagePull", crio), backOff, backOff}, record.ImageNotFound},
		"CRI-O with a 404":   {[]string{waiting("ErrImagePull", "reading manifest v9 in reg.example/t: StatusCode: 404")}, record.ImageNotFound},
		"Docker":             {[]string{backOff, waiting("ErrImagePull", "manifest for t:v9 not found: manifest unknown")}, record.ImageNotFound},
		"perhaps private":    {[]string{waiting("ErrImagePull", "failed to resolve reference: pull access denied: insufficient_scope")}, record.ImagePullTimeout},
		"a new cause counts": {[]string{waiting("ErrImagePull", crio), waiting("ErrImagePull", "i/o timeout"), backOff}, record.ImagePullTimeout},
		"wrong architecture": {[]string{waiting("ErrImagePull", "no match for platform in manifest: not found")}, record.InvalidImage},
		"a bad name":         {[]string{waiting("InvalidImageName", "")}, record.InvalidImage},
		"a missing secret":   {[]string{waiting("CreateContainerConfigError", `secret "x" not found`)}, record.ContainerConfig},
		"a crashing init":    {[]string{waiting("CrashLoopBackOff", "")}, record.PodFailure},
		"cleared":            {[]string{backOff, waiting("PodInitializing", "")}, ""},
		"unschedulable":      {[]string{fmt.Sprintf(unscheduled, "Unschedulable")}, record.Unschedulable},
		"gated is queued":    {[]string{fmt.Sprintf(unscheduled, "SchedulingGated")}, ""},
		"rejected":           {[]string{"status: {phase: Failed, reason: UnexpectedAdmissionError}"}, record.PodFailure},
	} {
		pod := play(t, reader, c.forms...)
		assert.Equal(t, c.want, pod.Extras().Problem.Reason, name)
		assert.Zero(t, pod.Start, name)
	}

	first := play(t, reader, waiting("ErrImagePull", crio))
	assert.Equal(t, record.Problem{Reason: record.ImageNotFound, Container: "c", Message: crio}, first.Extras().Problem)
	assert.True(t, first.Equal(play(t, reader, waiting("ErrImagePull", crio), backOff)), "a flip to back-off is no change")
}

func TestNICsOutliveTeardown(t *testing.T) {
	status := `metadata: {annotations: {k8s.v1.cni.cncf.io/networks: a, k8s.v1.cni.cncf.io/network-status: '%s'}}`
	pod := play(t, newReader(t), fmt.Sprintf(status, `[{"name":"a","mac":"02:00:00:00:00:01"}]`), fmt.Sprintf(status, "[]"))
	assert.Equal(t, []string{"02:00:00:00:00:01"}, pod.Multus.MACs.Strings())
	assert.Zero(t, pod.Multus.Unresolved)
}

func TestOnlyAnActivePodGivesUpAnAttachment(t *testing.T) {
	form := func(metadata, request, nics string) string {
		return fmt.Sprintf(`metadata: {%s annotations: {k8s.v1.cni.cncf.io/networks: %q, k8s.v1.cni.cncf.io/network-status: '[{"name":"cluster","interface":"eth0"}%s]'}}`,
			metadata, request, nics) + "\nstatus: {phase: Running}"
	}
	attached := form("", "a", `,{"name":"a","mac":"02:00:00:00:00:01"}`)
	for next, want := range map[string]int{form("", "", ""): 0, form("", "a", ""): 1, form("deletionTimestamp: '"+stamp(59)+"',", "", ""): 1} {
		assert.Len(t, play(t, newReader(t), attached, next).Multus.MACs, want, next)
	}
}

func TestANativeSidecarIsNotBlamed(t *testing.T) {
	const form = `spec: {containers: [{name: main}], initContainers: [{name: proxy, restartPolicy: Always}]}
status: {phase: Failed, initContainerStatuses: [{name: proxy, state: {terminated: {exitCode: 143}}}], containerStatuses: [{name: main, state: {terminated: {exitCode: 1}}}]}
`
	assert.Equal(t, record.Problem{Reason: record.PodFailure, Container: "main", Message: "exit code 1"}, play(t, newReader(t), form).Extras().Problem)
	assert.Equal(t, record.PodFailed, play(t, newReader(t), form+"metadata: {deletionTimestamp: '"+stamp(59)+"'}").Phase)
}

func TestGroups(t *testing.T) {
	const yuniKorn = "spec: {schedulerName: yunikorn, containers: []}\n"
	reader := newReader(t)
	for form, want := range map[string]string{
		yuniKorn + "metadata: {labels: {applicationId: b}, annotations: {yunikorn.apache.org/app-id: a}}":                                        "YuniKornApplication a 0",
		yuniKorn + `metadata: {labels: {applicationId: a}, annotations: {yunikorn.apache.org/task-groups: '[{"minMember":2},{"minMember":3}]'}}`: "YuniKornApplication a 5",
		yuniKorn + "metadata: {labels: {applicationId: yunikorn-ml-autogen}}":                                                                    "",
		yuniKorn + "metadata: {labels: {applicationId: ml-uniqueautogen}}":                                                                       "",
		yuniKorn + "metadata: {labels: {applicationId: ml-uid}}":                                                                                 "",
		yuniKorn + `metadata: {annotations: {yunikorn.apache.org/app-id: "a\nb"}}`:                                                               "",
		"metadata: {labels: {applicationId: a}}":                                                                                                 "",
		"metadata: {labels: {kueue.x-k8s.io/pod-group-name: g}, annotations: {kueue.x-k8s.io/pod-group-total-count: '4'}}":                       "KueuePodGroup g 4",
		"metadata: {labels: {skypilot-cluster-name: tune}}":                                                                                      "SkyPilotCluster tune 0",
		"metadata: {labels: {scheduling.x-k8s.io/pod-group: g}}":                                                                                 "CoschedulingPodGroup g 0",
		"metadata: {annotations: {scheduling.k8s.io/group-name: g}}":                                                                             "VolcanoPodGroup g 0",
		"metadata: {annotations: {scheduling.k8s.io/group-name: podgroup-uid}}":                                                                  "",
		"metadata: {annotations: {pod-group-name: g}}":                                                                                           "KAIPodGroup g 0",
		"spec: {containers: [], schedulingGroup: {podGroupName: g}}":                                                                             "SchedulingGroup g 0",
		"metadata: {labels: {spark-app-selector: s}}":                                                                                            "SparkSubmit s 0",
		"metadata: {labels: {spark-app-selector: s}, ownerReferences: [{apiVersion: batch/v1, kind: Job, name: j, uid: j}]}":                     "",
	} {
		var got string
		if group := play(t, reader, form).Extras().Group; group.Name != "" {
			got = fmt.Sprint(group.Kind, " ", group.Name, " ", group.Size)
		}
		assert.Equal(t, want, got, form)
	}
	const placeholder = "metadata: {annotations: {internal.yunikorn.apache.org/placeholder: 'true'}}"
	assert.Nil(t, play(t, reader, yuniKorn+placeholder))
	assert.NotNil(t, play(t, reader, placeholder), "under another scheduler")
	assert.NotNil(t, play(t, reader, yuniKorn, yuniKorn+placeholder), "once it is followed")
}

func TestAccelerators(t *testing.T) {
	reader := newReader(t)
	for spec, want := range map[string]bool{
		"containers: [{name: c, resources: {limits: {example.com/gpu: 1}}}]":          true,
		"containers: [{name: c, resources: {limits: {example.com/gpu: 0, cpu: 1}}}]":  false,
		"containers: [{name: c, resources: {limits: {example.com/GPU: 1}}}]":          true,
		"containers: [{name: c, resources: {limits: {example.com/fuse: 1}}}]":         false,
		"containers: [], volumes: [{name: ib, hostPath: {path: /dev/infiniband}}]":    true,
		"containers: [], resourceClaims: [{name: gpus, resourceClaimName: the-gpus}]": true,
	} {
		assert.Equal(t, want, play(t, reader, "spec: {"+spec+"}").Accelerator, spec)
	}
}

func TestCutAndWholePodsReadTheSame(t *testing.T) {
	reader, now := newReader(t), minute(50).Time()
	reader.States = true
	whole := trainingpod.Running(trainingpod.Place{Namespace: "ml", Job: "llama", JobUID: "u", Node: "gpu-1"}, now)
	cut := asWatched(t, whole)
	require.Less(t, cut.Size(), whole.Size()/2)
	assert.Equal(t, reader.Read(whole, nil, now), reader.Read(cut, nil, now))
}

func BenchmarkDecode(b *testing.B) {
	serializer := kube.PodSerializer(UnreadFields())
	encoded, err := runtime.Encode(serializer, trainingpod.Running(trainingpod.Place{Namespace: "ml", Job: "llama"}, time.Now()))
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, err := runtime.Decode(serializer, encoded)
		require.NoError(b, err)
	}
}

func BenchmarkRead(b *testing.B) {
	reader, pod := newReader(b), trainingpod.Running(trainingpod.Place{Namespace: "ml", Job: "llama", JobUID: "u", Node: "gpu-1"}, time.Now())
	b.ReportAllocs()
	for b.Loop() {
		if small := reader.Read(pod, nil, time.Time{}); len(small.Multus.MACs) != trainingpod.NICs {
			b.Fatal(small)
		}
	}
}
