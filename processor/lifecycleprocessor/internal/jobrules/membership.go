package jobrules

import "github.com/fabricjobs/otelcol-cloudvision/internal/record"

// Membership is pods that a step has put in a run, which may have finished in the same step.
type Membership struct {
	RunID string
	Pods  []record.Pod
}

// RunOf gives the id of a pod's run, or "" if the job has none to give. Unless the pod is known to be in the open run,
// the id is that of the likeliest one: a pod has its NICs before it runs, and may outlive its run.
func (s *State) RunOf(uid string, leaving bool) (id string, known bool) {
	pod, finished := &record.Pod{UID: uid}, s.Runs
	if s.Run != nil {
		finished--
	}
	switch {
	case s.Run != nil && s.Run.has(pod):
		return s.Run.ID, true
	case finished > 0 && s.Has(pod):
		return record.RunID(s.BaseID, finished), false
	case s.Run != nil || s.observed.active:
		return s.ComingID(), false
	case s.Workload.UID == "" || finished == 0:
		return s.Workload.UID, false
	case s.LastStop.Suspended && !leaving:
		return record.RunID(s.BaseID, finished+1), false
	}
	return record.RunID(s.BaseID, finished), false
}
