package jobrules

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// problem is one reason for which a job does not start, with one of the pods that have it.
type problem struct {
	reason record.BlockReason
	since  time.Time
	pod    record.PodDetail
}

func problemOf(pod *record.Pod, since time.Time) problem {
	return problem{reason: pod.Problem.Reason, since: since, pod: record.PodDetail{
		Name: pod.Name, UID: pod.UID, Node: pod.Node, Container: pod.Problem.Container, Message: pod.Problem.Message,
	}}
}

func findProblem(problems []problem, reason record.BlockReason) int {
	return slices.IndexFunc(problems, func(p problem) bool { return p.reason == reason })
}

// noteProblems notes new problems only before the start. One from before stays after it,
// since pending_timeout starts a job of which some pods are still stuck.
func (s *step) noteProblems(pods []record.Pod) {
	before := s.observed.problems
	s.observed.problems = nil
	for i := range pods {
		reason := pods[i].Problem.Reason
		if reason == "" || pods[i].Terminating || findProblem(s.observed.problems, reason) >= 0 {
			continue
		}
		if known := findProblem(before, reason); known >= 0 {
			s.observed.problems = append(s.observed.problems, problemOf(&pods[i], before[known].since))
		} else if !s.Run.started() {
			s.observed.problems = append(s.observed.problems, problemOf(&pods[i], s.now))
		}
	}
}

// problemDue is when the problem is to be reported, or zero.
func (r Rules) problemDue(s *State, p problem) time.Time {
	if slices.Contains(s.Blocked, p.reason) {
		return time.Time{}
	}
	switch p.reason {
	case record.ImageNotFound, record.InvalidImage:
		return p.since
	case record.ImagePullTimeout:
		// After a restart, a back-off message may no longer name the cause that was already reported.
		if slices.Contains(s.Blocked, record.ImageNotFound) {
			return time.Time{}
		}
		return p.since.Add(r.ImagePullTimeout)
	case record.PodFailure:
		if s.Run.started() {
			return time.Time{}
		}
	default:
	}
	return p.since.Add(r.StabilityDelay)
}

func (s *step) reportProblem(p problem, id string) {
	s.Blocked = append(slices.Clip(s.Blocked), p.reason)
	s.events = append(s.events, record.Event{
		Name: record.JobBlocked,
		Job:  &record.Job{Workload: s.Workload, ID: id, Reason: string(p.reason), Pod: p.pod},
	})
}

// reportFailureToStart sends a blocked event for a workload that failed before any pod ran, which gets no finish.
func (s *step) reportFailureToStart(pods []record.Pod, baseID string) {
	i := slices.IndexFunc(pods, func(pod record.Pod) bool { return pod.Problem.Reason == record.PodFailure })
	if i >= 0 && !slices.Contains(s.Blocked, record.PodFailure) {
		s.reportProblem(problemOf(&pods[i], s.now), s.nextID(baseID))
	}
}
