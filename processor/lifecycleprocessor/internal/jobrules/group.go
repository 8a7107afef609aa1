package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// observeGroup applies the snapshot of pods that have only a name in common. Each use of the name is a run.
func (s *step) observeGroup(status record.Status, pods []record.Pod) {
	if s.Run != nil {
		known, others := partition(pods, s.Run.has)
		if !anyPod(known, notEnded) && !anyPod(others, func(pod *record.Pod) bool { return overlaps(pod, known) }) {
			s.observeUse(status, known)
			pods = others
		}
	}
	for _, use := range splitByUse(pods) {
		s.observeUse(status, use)
	}
}

// overlaps reports whether the pod was made before all of the ended pods had ended.
func overlaps(pod *record.Pod, ended []record.Pod) bool {
	return anyPod(ended, func(other *record.Pod) bool { return pod.Created.Before(other.End) })
}

// splitByUse sorts pods by age, and cuts wherever all the earlier ones had ended before the next was made.
func splitByUse(pods []record.Pod) [][]record.Pod {
	pods = slices.SortedFunc(slices.Values(pods), func(a, b record.Pod) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.UID, b.UID))
	})
	var all [][]record.Pod
	var lastEnd time.Time
	first := 0
	for i := range pods {
		if i > first && pods[i].Created.After(lastEnd) {
			all, first = append(all, pods[first:i]), i
		}
		if notEnded(&pods[i]) || pods[i].Ran() && pods[i].End.IsZero() {
			break
		}
		lastEnd = latest(lastEnd, latest(pods[i].End, pods[i].Created))
	}
	if first < len(pods) {
		all = append(all, pods[first:])
	}
	return all
}

// followCohort takes the id from the oldest pod, so that it comes out the same even if the state is lost.
func (s *step) observeUse(status record.Status, pods []record.Pod) {
	if s.Run == nil && !status.Ignored && anyPod(pods, (*record.Pod).Held) {
		s.openRun(pods[0].UID)
	}
	if s.Run == nil {
		if status.Active() {
			s.noteActive(status, pods, pods[0].UID)
		} else {
			s.observed = observed{}
		}
		return
	}
	s.recordPods(pods, s.now)
	switch outcome := s.groupOutcome(status, pods); {
	case outcome != "":
		var reason string
		if outcome == record.Cancelled {
			reason = ReasonDeleted
		}
		s.finish(outcome, reason, s.endOfPods(anyPod(pods, running) && !anyPod(pods, endedLeader), s.now))
		s.addEarlierPods(pods)
	case status.Ignored:
		s.cancel(ReasonIgnored)
	default:
		s.noteActive(status, pods, s.BaseID)
	}
}

func endedLeader(pod *record.Pod) bool { return pod.Leader && pod.Phase.Ended() }

// groupOutcome is empty while the group goes on.
func (s *step) groupOutcome(status record.Status, pods []record.Pod) record.State {
	if i := slices.IndexFunc(pods, func(pod record.Pod) bool { return endedLeader(&pod) }); i >= 0 {
		return outcomeOf(pods[i].Phase == record.PodFailed, pods[i].Phase == record.PodRemoved)
	}
	succeeded := countPods(pods, func(pod *record.Pod) bool { return pod.Phase == record.PodSucceeded })
	switch {
	case anyPod(pods, notEnded):
		return ""
	case status.ExpectedPods > 0 && succeeded >= status.ExpectedPods:
		return record.Completed
	}
	return outcomeOf(s.Run.PodFailed, s.Run.LastRemoved)
}

func outcomeOf(failed, removed bool) record.State {
	switch {
	case failed:
		return record.Failed
	case removed:
		return record.Cancelled
	}
	return record.Completed
}
