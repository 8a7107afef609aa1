package jobrules

import (
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// problem is one reason for which a job does not start, with one of the pods that have it.
type problem struct {
	obstacle record.Obstacle
	since    time.Time
	pod      record.PodDetail
}

func problemOf(pod *record.Pod, since time.Time) problem {
	return problem{obstacle: pod.Problem.Obstacle, since: since, pod: record.PodDetail{
		Name: pod.Name, UID: pod.UID, Node: pod.Node, Container: pod.Problem.Container, Message: pod.Problem.Message,
	}}
}

func findProblem(problems []problem, obstacle record.Obstacle) int {
	return slices.IndexFunc(problems, func(p problem) bool { return p.obstacle == obstacle })
}

// noteProblems takes up new problems only before the start. One from before goes on after it,
// since pending_timeout starts a job of which some pods are still stuck.
func (s *step) noteProblems(pods []record.Pod) {
	before := s.view.problems
	s.view.problems = nil
	for i := range pods {
		obstacle := pods[i].Problem.Obstacle
		if obstacle == "" || findProblem(s.view.problems, obstacle) >= 0 {
			continue
		}
		if known := findProblem(before, obstacle); known >= 0 {
			s.view.problems = append(s.view.problems, problemOf(&pods[i], before[known].since))
		} else if !s.Run.announced() {
			s.view.problems = append(s.view.problems, problemOf(&pods[i], s.now))
		}
	}
}

// problemDue is when the problem becomes news, or zero.
func (r Rules) problemDue(s *State, p problem) time.Time {
	if slices.Contains(s.Blocked, p.obstacle) {
		return time.Time{}
	}
	switch p.obstacle {
	case record.ImageNotFound, record.InvalidImage:
		return p.since
	case record.ImagePullTimeout:
		// After a restart, a back-off message may no longer name the cause that was already reported.
		if slices.Contains(s.Blocked, record.ImageNotFound) {
			return time.Time{}
		}
		return p.since.Add(r.ImagePullTimeout)
	case record.PodFailure:
		if s.Run.announced() {
			return time.Time{}
		}
	default:
	}
	return p.since.Add(r.StabilityDelay)
}

func (s *step) reportProblem(p problem, id string) {
	s.Blocked = append(slices.Clip(s.Blocked), p.obstacle)
	s.events = append(s.events, record.Event{
		Name: record.JobBlocked,
		Job:  &record.Job{Workload: s.Workload, ID: id, Reason: string(p.obstacle), Pod: p.pod},
	})
}

// reportFailureToStart speaks for a workload that failed before any pod ran, as it gets no finish.
func (s *step) reportFailureToStart(pods []record.Pod, baseID string) {
	i := slices.IndexFunc(pods, func(pod record.Pod) bool { return pod.Problem.Obstacle == record.PodFailure })
	if i >= 0 && !slices.Contains(s.Blocked, record.PodFailure) {
		s.reportProblem(problemOf(&pods[i], s.now), s.nextID(baseID))
	}
}
