package jobrules

import (
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

const (
	// latePodMargin is how long after a run's end a controller may still make pods for it.
	latePodMargin = time.Minute
	// correctionWindow is how long a finished run is kept for a watch that lags, or a late pod that is slow to run.
	correctionWindow = time.Hour
)

// FinishedRun is a run with what its finish said.
type FinishedRun struct {
	Run
	Outcome record.State `json:"outcome"`
	Reason  string       `json:"reason,omitempty"`
	End     time.Time    `json:"end"`
	// Stopped is when the workload stopped. End is earlier if it is that of the last pod known.
	Stopped time.Time `json:"stopped"`
	// Noticed is when the finish was made.
	Noticed time.Time `json:"noticed"`
}

// finishCorrectably is finish for an end that a pod's watch may not have caught up with.
func (s *step) finishCorrectably(outcome record.State, reason string, end, stopped time.Time) {
	s.LastRun = s.finish(outcome, reason, end)
	s.LastRun.Reported, s.LastRun.LetGo, s.LastRun.Stopped = Allocation{}, LetGo{}, times.Later(s.LastRun.End, stopped).UTC()
}

// correctFinish sends the last finish again if its pods have held more than it listed. It returns the pods of no earlier run.
func (s *step) correctFinish(status record.Status, pods []record.Pod) []record.Pod {
	if s.LastRun != nil {
		last := *s.LastRun
		late, _ := partition(pods, func(pod *record.Pod) bool { return s.isLate(status, pod) })
		own, _ := partition(pods, func(pod *record.Pod) bool { return last.has(pod) && contains(s.EarlierPods, pod.UID) })
		s.addHeld(&last.Run, append(own, late...))
		if !last.EverHeld.equal(s.LastRun.EverHeld) {
			for i := range late {
				last.End = times.Later(last.End, times.Earlier(late[i].End, last.Stopped))
			}
			s.LastRun = &last
			s.sendFinish(&last).Corrected = true
		}
		// A late pod that is still active opens the next run if the workload resumes.
		stopped, _ := partition(late, inactive)
		s.addEarlierPods(stopped)
		s.members = append(s.members, Membership{last.ID, stopped})
	}
	return s.dropEarlierPods(status, pods)
}

// isLate reports whether a pod that was in no run when the last one finished belongs to it all the same.
func (s *step) isLate(status record.Status, pod *record.Pod) bool {
	switch {
	case s.LastRun == nil || !pod.Held() || s.Has(pod) || pod.Created.After(s.LastRun.Stopped.Add(latePodMargin)):
		return false
	case s.LastStop.endMoved(status) && pod.Created.After(s.LastStop.End):
		return false // The workload ran again unseen.
	case s.Run != nil || s.LastStop.resumed(status):
		return !active(pod) && pod.Start.Before(s.LastRun.Stopped.Truncate(time.Second))
	}
	// An active pod of a suspended workload was seen before the resume that made it.
	return !s.LastStop.Suspended || !active(pod)
}

// correctionsEnd is when LastRun may be forgotten, or zero. After a restart that waits for a snapshot, which may have late pods.
func (s *State) correctionsEnd() time.Time {
	if s.LastRun == nil || !s.hasSnapshot && s.Gone.IsZero() {
		return time.Time{}
	}
	return s.LastRun.Noticed.Add(correctionWindow)
}
