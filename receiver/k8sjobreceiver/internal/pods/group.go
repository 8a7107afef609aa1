package pods

import (
	"cmp"
	"maps"
	"math"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/k8sjobreceiver/internal/jobmeta"
)

const (
	yuniKornScheduler = "yunikorn"
	yuniKornAppID     = "yunikorn.apache.org/app-id"
	kueueGroupName    = "kueue.x-k8s.io/pod-group-name"
	sparkSelector     = "spark-app-selector"
)

// The values of fabric.job.kind for groups of pods without an owner.
const (
	kindYuniKorn = "YuniKornApplication"
	kindKueue    = "KueuePodGroup"
	kindSpark    = "SparkSubmit"
)

// GroupKinds gives the kinds of all groups.
func GroupKinds() []record.Kind {
	return []record.Kind{{Name: kindYuniKorn}, {Name: kindKueue}, {Name: kindSpark}}
}

// Group is a pod's membership in the pods that a scheduler or submitter names as one job.
type Group struct {
	Kind record.Kind
	Name string
	// Size is 0 if unknown.
	Size int
	// Leader is set on the pod whose result is the group's.
	Leader  bool
	Created UnixTime
	Meta    jobmeta.Meta
}

func (g *Group) equal(other *Group) bool {
	if g == nil || other == nil {
		return g == other
	}
	return g.Size == other.Size && g.Leader == other.Leader && g.Meta.Name == other.Meta.Name &&
		g.Meta.Ignored == other.Meta.Ignored && maps.Equal(g.Meta.Labels, other.Meta.Labels)
}

func (r *Reader) groupOf(pod *corev1.Pod) *Group {
	var group Group
	named := func(kind, name string) bool {
		group.Kind, group.Name = record.Kind{Name: kind}, name
		return name != "" && jobmeta.CheckName(name) == nil
	}
	switch {
	case named(kindYuniKorn, yuniKornApplication(pod)):
		group.Size = yuniKornGangSize(pod)
	case named(kindKueue, cmp.Or(pod.Labels[kueueGroupName], pod.Annotations[kueueGroupName])):
		size, _ := strconv.Atoi(pod.Annotations["kueue.x-k8s.io/pod-group-total-count"]) // Bad text is an unknown size.
		group.Size = max(size, 0)
	case named(kindSpark, pod.Labels[sparkSelector]):
	default:
		return nil
	}
	group.Leader = pod.Labels["spark-role"] == "driver"
	group.Created = UnixTimeOf(pod.CreationTimestamp.Time)
	group.Meta = r.Meta.Read(pod)
	return new(group)
}

// yuniKornApplication is empty for an id that YuniKorn made up, which stands for a whole namespace or a single pod.
func yuniKornApplication(pod *corev1.Pod) string {
	if pod.Spec.SchedulerName != yuniKornScheduler {
		return ""
	}
	id := cmp.Or(pod.Labels[yuniKornAppID], pod.Annotations[yuniKornAppID], pod.Labels["applicationId"], pod.Labels[sparkSelector])
	// A label is cut to 63 characters, and may lose its suffix.
	namespaceWide := "yunikorn-" + pod.Namespace + "-autogen"
	if id == namespaceWide[:min(len(namespaceWide), 63)] || id == namespaceWide ||
		strings.HasSuffix(id, "-uniqueautogen") || strings.HasSuffix(id, "-"+string(pod.UID)) {
		return ""
	}
	return id
}

func yuniKornGangSize(pod *corev1.Pod) int {
	var size int64
	gjson.Parse(pod.Annotations["yunikorn.apache.org/task-groups"]).ForEach(func(_, group gjson.Result) bool {
		size += min(max(group.Get("minMember").Int(), 0), math.MaxInt32)
		return true
	})
	return int(min(size, math.MaxInt32))
}

func isPlaceholder(pod *corev1.Pod) bool {
	return pod.Spec.SchedulerName == yuniKornScheduler && (pod.Annotations["internal.yunikorn.apache.org/placeholder"] == "true" ||
		pod.Annotations["yunikorn.apache.org/placeholder"] == "true" || pod.Labels["placeholder"] == "true")
}
