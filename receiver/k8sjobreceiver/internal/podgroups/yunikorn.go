package podgroups

import (
	"cmp"
	"math"
	"strings"

	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
)

const (
	yuniKornScheduler = "yunikorn"
	yuniKornAppID     = "yunikorn.apache.org/app-id"
)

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

// IsPlaceholder reports whether the pod only reserves room for a gang of YuniKorn's.
func IsPlaceholder(pod *corev1.Pod) bool {
	return pod.Spec.SchedulerName == yuniKornScheduler && (pod.Annotations["internal.yunikorn.apache.org/placeholder"] == "true" ||
		pod.Annotations["yunikorn.apache.org/placeholder"] == "true" || pod.Labels["placeholder"] == "true")
}

// YuniKornQueue gives the queue in YuniKorn's oldest label, whose key means nothing under another scheduler.
func YuniKornQueue(pod *corev1.Pod) string {
	if pod.Spec.SchedulerName != yuniKornScheduler {
		return ""
	}
	return pod.Labels["queue"]
}
