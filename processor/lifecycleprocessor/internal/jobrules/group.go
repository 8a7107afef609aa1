package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// maxClockSkew is how far a node's clock is taken to be behind the API server's.
const maxClockSkew = 10 * time.Second

// observeGroup applies the snapshot of pods that have only a name in common. Each use of the name is a run.
func (s *step) observeGroup(status record.Status, pods []record.Pod) {
	if s.Run != nil {
		known, others := partition(pods, s.Run.has)
		last := useOf(known)
		if !status.LeaderRuns() && !anyPod(others, last.includes) && !last.open {
			s.observeUse(status, known)
			pods = others
		}
	}
	uses := splitByUse(pods)
	if status.LeaderRuns() || status.Outcome != "" && s.Run != nil {
		uses = [][]record.Pod{slices.Concat(uses...)} // All that one pod owns are one use.
	}
	for _, use := range uses {
		s.observeUse(status, use)
	}
	if !anyPod(pods, notEnded) {
		s.NICsReleased = time.Time{}
	}
}

// use sums up the pods of one use of a group's name.
type use struct {
	// open is set while one of them has not ended.
	open, failed bool
	end          time.Time
}

func useOf(pods []record.Pod) (u use) {
	for i := range pods {
		u.add(&pods[i])
	}
	return u
}

func (u *use) add(pod *record.Pod) {
	u.open = u.open || notEnded(pod)
	u.failed = u.failed || pod.Phase == record.PodFailed
	u.end = times.Later(u.end, times.Later(pod.End, pod.Created))
}

// includes reports whether the pod was made before the others had all ended. The order of the watch's events tells that.
// For a pod that came in a list only two machines' clocks can, so one that may replace a failed pod gets a margin.
func (u *use) includes(pod *record.Pod) bool {
	if u.failed {
		return u.open || pod.Overlaps || !pod.Created.After(u.end.Add(maxClockSkew))
	}
	return u.open || pod.Overlaps || !pod.Created.After(u.end)
}

// splitByUse sorts pods by age, and cuts before each that the use so far does not include.
func splitByUse(pods []record.Pod) [][]record.Pod {
	pods = slices.SortedFunc(slices.Values(pods), func(a, b record.Pod) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.UID, b.UID))
	})
	var all [][]record.Pod
	var current use
	first := 0
	for i := range pods {
		if i > first && !current.includes(&pods[i]) {
			all, first, current = append(all, pods[first:i]), i, use{}
		}
		current.add(&pods[i])
		current.open = current.open || pods[i].Ran() && pods[i].End.IsZero()
	}
	if first < len(pods) {
		all = append(all, pods[first:])
	}
	return all
}

// observeUse takes the id from the oldest pod, so that it comes out the same even if the state is lost.
func (s *step) observeUse(status record.Status, pods []record.Pod) {
	if s.Run == nil && !status.Ignored && len(pods) > 0 {
		base := pods[0].UID
		if !s.NICsReleased.IsZero() {
			base = s.BaseID // The group has had pods ever since its release, so this is the same use.
		}
		pods = s.openRunFor(base, pods, pods)
	}
	if s.Run == nil {
		if status.Active() && len(pods) > 0 {
			s.noteActive(status, pods, pods[0].UID)
		} else {
			s.observed = observed{}
		}
		return
	}
	s.recordPods(pods, s.now)
	switch outcome := s.groupOutcome(status, pods); {
	case outcome != "":
		s.finishWithPods(outcome, pods)
	case status.Ignored:
		s.cancel(ReasonIgnored)
	default:
		s.noteActive(status, pods, s.BaseID)
	}
}

// finishWithPods finishes a run whose pods have given its outcome.
func (s *step) finishWithPods(outcome record.State, pods []record.Pod) {
	var reason string
	if outcome == record.Cancelled {
		reason = ReasonDeleted
	}
	end := s.endOfPods(anyPod(pods, running) && !anyPod(pods, endedLeader), s.now)
	s.finishCorrectably(outcome, reason, end, end)
	s.addEarlierPods(pods)
	s.LastStop.ActiveSince = true
}

func endedLeader(pod *record.Pod) bool { return pod.Leader && pod.Phase.Ended() }

// groupOutcome is empty while the group goes on.
func (s *step) groupOutcome(status record.Status, pods []record.Pod) record.State {
	if i := slices.IndexFunc(pods, func(pod record.Pod) bool { return endedLeader(&pod) }); i >= 0 {
		return outcomeOf(pods[i].Phase == record.PodFailed, pods[i].Phase == record.PodRemoved)
	}
	succeeded := countPods(pods, func(pod *record.Pod) bool { return pod.Phase == record.PodSucceeded })
	switch {
	case status.Outcome != "":
		return status.Outcome
	case status.LeaderRuns() || anyPod(pods, notEnded):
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
