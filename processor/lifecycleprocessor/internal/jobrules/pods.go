package jobrules

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

func running(pod *record.Pod) bool { return pod.Phase == record.PodRunning }

// active has the meaning that it has in Kubernetes: neither ended nor being deleted.
func active(pod *record.Pod) bool { return !pod.Phase.Ended() && !pod.Terminating }

func inactive(pod *record.Pod) bool { return !active(pod) }

// stopped is true from when a pod is deleted before it has ended by itself.
func stopped(pod *record.Pod) bool {
	return pod.Phase == record.PodRemoved || pod.Terminating && !pod.Phase.Ended()
}

// deleted is also true of a pod that answered its deletion with an ordinary exit code.
func deleted(pod *record.Pod) bool { return pod.Terminating || pod.Phase == record.PodRemoved }

func notEnded(pod *record.Pod) bool { return !pod.Phase.Ended() }

func exists(pod *record.Pod) bool { return !pod.Gone }

func anyPod(pods []record.Pod, test func(*record.Pod) bool) bool {
	for i := range pods {
		if test(&pods[i]) {
			return true
		}
	}
	return false
}

func countPods(pods []record.Pod, test func(*record.Pod) bool) int {
	count := 0
	for i := range pods {
		if test(&pods[i]) {
			count++
		}
	}
	return count
}

// partition copies nothing if all pods fall on one side, as they mostly do.
func partition(pods []record.Pod, test func(*record.Pod) bool) (yes, no []record.Pod) {
	switch countPods(pods, test) {
	case 0:
		return nil, slices.Clip(pods)
	case len(pods):
		return slices.Clip(pods), nil
	}
	for i := range pods {
		if test(&pods[i]) {
			yes = append(yes, pods[i])
		} else {
			no = append(no, pods[i])
		}
	}
	return yes, no
}

// uidsOf is sorted.
func uidsOf(pods []record.Pod) []string {
	uids := make([]string, len(pods))
	for i := range pods {
		uids[i] = pods[i].UID
	}
	return sortedSet(uids)
}
