package jobrules

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// nextID is the id of the open run, or of the one that would open.
func (s *step) nextID(base string) string {
	switch {
	case s.Run != nil:
		return s.Run.ID
	case base != s.BaseID:
		return base
	}
	return record.RunID(base, s.Runs+1)
}

func (s *step) openRun(base string) {
	s.Run = &Run{ID: s.nextID(base)}
	if base != s.BaseID {
		s.BaseID, s.Runs = base, 0
	}
	s.Runs++
}

// openRunFor opens a run if one of the pods that ran calls for it. It returns those of all pods that may be in that run.
func (s *step) openRunFor(base string, ran, all []record.Pod) []record.Pod {
	if s.NICsReleased.IsZero() {
		if anyPod(ran, (*record.Pod).Held) {
			s.openRun(base)
		}
		return all
	}
	var start time.Time
	for i := range ran {
		pod := &ran[i]
		switch isNew := !pod.Start.Before(s.NICsReleased.Truncate(time.Second)); {
		case !pod.Held():
		case isNew && (len(pod.MACs) > 0 || pod.HostNetwork):
			start = times.Earlier(start, pod.Start)
		case len(pod.MACs) > 0:
			start = times.Earlier(start, s.now.UTC()) // A pod that kept running has gained a NIC.
		}
	}
	// Pods that ended while the job was idle are in no run.
	idle, rest := partition(all, func(pod *record.Pod) bool {
		return pod.Phase.Ended() && (start.IsZero() || len(pod.MACs) == 0 && pod.End.Before(start))
	})
	s.addEarlierPods(idle)
	if !start.IsZero() {
		s.openRun(base)
		s.Run.Start, s.Run.StartFixed, s.NICsReleased = start, true, time.Time{}
	}
	return rest
}

// recordPods adds what the pods did to the open run. Afterwards the step has its own copy of the run.
func (s *step) recordPods(pods []record.Pod, noticed time.Time) {
	before := s.Run
	run := *before
	s.Run = &run
	run.Live, run.Ended, run.Terminating = nil, nil, nil
	for i := range pods {
		pod := &pods[i]
		if pod.Held() && !run.started() && !run.StartFixed {
			run.Start = times.Earlier(run.Start, pod.Start)
		}
		if !pod.Phase.Ended() {
			if run.Live = append(run.Live, pod.UID); pod.Terminating {
				run.Terminating = append(run.Terminating, pod.UID)
			}
			continue
		}
		run.Ended = append(run.Ended, pod.UID)
		if !contains(before.Ended, pod.UID) {
			run.PodFailed = run.PodFailed || pod.Phase == record.PodFailed
			if pod.Ran() {
				run.noteEnd(cmp.Or(pod.End, noticed), pod.Phase == record.PodRemoved)
			}
		}
	}
	run.Live, run.Ended, run.Terminating = sortedSet(run.Live), sortedSet(run.Ended), sortedSet(run.Terminating)
	if s.partial {
		run.Ended = merge(before.Ended, missing(before.Ended, run.Ended, cmp.Compare), cmp.Compare)
	}
	s.members = append(s.members, Membership{run.ID, pods})
	s.addHeld(&run, pods)
	s.noteLetGo(before, pods, noticed)
	if slices.ContainsFunc(before.Live, func(uid string) bool { return !contains(run.Live, uid) && !contains(run.Ended, uid) }) {
		run.noteEnd(noticed, true)
		if run.LetGo.IdleSince.IsZero() {
			run.LetGo.add(record.PodRemoved, noticed)
		}
	}
}

// addHeld adds what the pods hold or held to all that the run has held.
func (s *step) addHeld(run *Run, pods []record.Pod) {
	held := heldBy(pods, (*record.Pod).Held)
	var over [3]bool
	run.EverHeld.Nodes, over[0] = union(run.EverHeld.Nodes, held.Nodes, cmp.Compare)
	run.EverHeld.MACs, over[1] = union(run.EverHeld.MACs, held.MACs, mac.Compare)
	if added := missing(run.EverHeldNICs, held.nics, compareNICs); len(added) > 0 {
		kept, room := record.FitNICs(run.EverHeldNICs, record.MaxSize)
		fitting, _ := record.FitNICs(added, room)
		over[2] = len(kept)+len(fitting) < len(run.EverHeldNICs)+len(added)
		run.EverHeldNICs, run.NICsTruncated = merge(kept, fitting, compareNICs), run.NICsTruncated || over[2]
	}
	if slices.Contains(over[:], true) && !run.Overflowed {
		run.Overflowed, s.overflowed = true, true
	}
	if run.Reported.equal(run.EverHeld) {
		run.Reported = run.EverHeld // They come from storage as two copies.
	}
	run.HostNetwork = run.HostNetwork || held.hostNetwork
	if !held.empty() {
		run.UnresolvedNICs = held.unusable()
	}
}

func (r *Run) noteEnd(at time.Time, removed bool) {
	if !at.Before(r.LastEnd) {
		r.LastEnd, r.LastRemoved = at.UTC(), removed
	}
}

// endOfPods is the end of a run whose workload names none.
func (s *step) endOfPods(stillRunning bool, noticed time.Time) time.Time {
	if stillRunning || s.Run.LastEnd.IsZero() {
		return noticed
	}
	return s.Run.LastEnd
}

func (s *step) finish(outcome record.State, reason string, end time.Time) *FinishedRun {
	finished := &FinishedRun{Run: *s.Run, Outcome: outcome, Reason: reason, End: times.Later(end, s.Run.Start).UTC(), Noticed: s.now.UTC()}
	s.sendFinish(finished)
	s.Run, s.LastRun, s.Blocked, s.observed = nil, nil, nil, observed{}
	return finished
}

func (s *step) sendFinish(run *FinishedRun) *record.Job {
	job := s.describeRun(&run.Run, run.EverHeld)
	job.State, job.Reason, job.End = run.Outcome, run.Reason, run.End
	job.NICs, job.NICsTruncated, job.UnresolvedNICs = run.EverHeldNICs, run.NICsTruncated, run.UnresolvedNICs
	s.events = append(s.events, record.Event{Name: record.JobFinished, Job: job})
	return job
}

// cancel cancels the open run for a reason that may be taken back, so its pods may open another.
func (s *step) cancel(reason string) {
	s.finish(record.Cancelled, reason, s.endOfPods(len(s.Run.Live) > 0, s.now))
	s.LastStop.ActiveSince = true
}

func (s *State) describeRun(run *Run, allocation Allocation) *record.Job {
	return &record.Job{
		Workload:    s.Workload,
		ID:          run.ID,
		State:       record.Running,
		Start:       run.Start,
		Nodes:       allocation.Nodes,
		MACs:        allocation.MACs,
		HostNetwork: run.HostNetwork,
	}
}
