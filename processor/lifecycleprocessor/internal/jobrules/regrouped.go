package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Fragment is those of a job's pods that came in one snapshot, with that snapshot's status.
// A job has several once a change of permissions makes the receiver group its pods under other workloads.
type Fragment struct {
	Status record.Status
	Pods   []record.Pod
	// Own is set if the snapshot is that of the job's own workload, which Workload then describes.
	Own      bool
	Workload record.Workload
}

// ObserveFragments applies all of a regrouped job's fragments as one snapshot, with those of its ownerless pods that they lack.
func (r Rules) ObserveFragments(state State, fragments []Fragment, ownerless []record.Pod, now time.Time) Result {
	snapshot := &record.JobSnapshot{Workload: state.Workload, GroupBy: state.GroupBy}
	settled := 0
	for _, fragment := range fragments {
		snapshot.Pods, settled = append(snapshot.Pods, fragment.Pods...), settled+fragment.Status.SettledPods
	}
	listed := uidsOf(snapshot.Pods)
	_, ownerless = partition(ownerless, func(pod *record.Pod) bool { return contains(listed, pod.UID) })
	snapshot.Pods = append(snapshot.Pods, ownerless...)
	deciding := slices.MaxFunc(fragments, func(a, b Fragment) int {
		return cmp.Or(cmp.Compare(a.precedence(), b.precedence()), a.Status.End.Compare(b.Status.End))
	})
	if snapshot.Status = deciding.Status; deciding.Own {
		snapshot.Workload = deciding.Workload
	} else {
		// Another workload's size would start the job early, and its start time would pass for a resume.
		snapshot.Status.ExpectedPods, snapshot.Status.StartTime = 0, time.Time{}
	}
	snapshot.Status.SettledPods = settled
	s := &step{State: state, rules: r, now: now}
	if s.observe(snapshot); !deciding.Own && settled == 0 && !anyPod(snapshot.Pods, exists) {
		s.vanish(ReasonRegrouped)
	}
	return s.result()
}

// precedence says whose status is the job's: its own workload's, else an active one's, else the worst outcome.
func (f Fragment) precedence() int {
	switch {
	case f.Own:
		return 4
	case f.Status.Active():
		return 3
	case f.Status.Outcome == record.Failed:
		return 2
	case f.Status.Outcome != record.Completed:
		return 1
	}
	return 0
}
