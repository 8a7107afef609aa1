package jobrules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file brings a state that is lost, or older than the truth, up to what was delivered. A run's id has the UID of a
// workload or pod in this cluster, which proves it ours.

// Delivered has the runs that a backend holds, by the UID in their id, lowest number first.
type Delivered map[string][]numberedRun

type numberedRun struct {
	*record.DeliveredRun
	number int
}

// NewDelivered files an id that ends in a number under both readings, as a UID can end in one too.
func NewDelivered(runs []record.DeliveredRun) Delivered {
	d := make(Delivered, len(runs))
	for i := range runs {
		run := &runs[i]
		d[run.ID] = append(d[run.ID], numberedRun{run, 1})
		if dash := strings.LastIndex(run.ID, "-"); dash > 0 {
			base := run.ID[:dash]
			if number, err := strconv.Atoi(run.ID[dash+1:]); err == nil && record.RunID(base, number) == run.ID {
				d[base] = append(d[base], numberedRun{run, number})
			}
		}
	}
	for _, list := range d {
		slices.SortStableFunc(list, func(a, b numberedRun) int { return cmp.Compare(a.number, b.number) })
	}
	return d
}

// BasesOf gives the UIDs under which the job has delivered runs, oldest first.
func (d Delivered) BasesOf(state *State, snapshot *record.JobSnapshot) (bases []string) {
	if base := cmp.Or(snapshot.Workload.UID, state.BaseID); d[base] != nil {
		bases = append(bases, base)
	}
	if !snapshot.IsPodGroup() {
		return bases
	}
	first, _ := partition(snapshot.Pods, func(pod *record.Pod) bool { return d[pod.UID] != nil && pod.UID != state.BaseID && !state.Has(pod) })
	for _, pod := range slices.Concat(splitByUse(first)...) {
		bases = append(bases, pod.UID)
	}
	return bases
}

// AheadOf reports whether the job has a delivered run, or the end of one, that its state lacks.
func (d Delivered) AheadOf(state *State, snapshot *record.JobSnapshot) bool {
	return slices.ContainsFunc(d.BasesOf(state, snapshot), func(base string) bool {
		last := d[base][len(d[base])-1]
		return base != state.BaseID || last.number > state.Runs || last.State.Final() && state.Run != nil && state.Run.ID == last.ID
	})
}

// HasOtherList reports whether the backend holds one of the runs with another list than it was last given.
func (d Delivered) HasOtherList(base string) bool {
	return slices.ContainsFunc(d[base], func(run numberedRun) bool { return run.OtherList })
}

// TakeUp comes before Observe, and changes nothing in a state that is up to date.
func (r Rules) TakeUp(state State, d Delivered, base string, snapshot *record.JobSnapshot, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	s.takeUp(d[base], base, snapshot)
	return s.result()
}

// TakeUpPodless is for a workload that is a job only while it has pods with NICs, has none, and is known by its UID alone.
func (r Rules) TakeUpPodless(state State, d Delivered, uid string, now time.Time) Result {
	s := &step{State: state, rules: r, now: now}
	runs := d[uid]
	s.takeUp(runs, uid, &record.JobSnapshot{Workload: record.Workload{UID: uid, Name: runs[len(runs)-1].Name}})
	if s.Run != nil {
		s.cancel(ReasonReleased)
	}
	s.PodsMayExist, s.MayReturn = true, true
	s.markGone()
	return s.result()
}

func (s *step) takeUp(runs []numberedRun, base string, snapshot *record.JobSnapshot) {
	for _, run := range runs {
		open := s.Run != nil && s.Run.ID == run.ID
		if !open && base == s.BaseID && run.number <= s.Runs {
			continue
		}
		s.Workload = snapshot.Workload
		if !open {
			if s.Run != nil {
				s.cancel(ReasonVanished)
			}
			s.Run, s.BaseID, s.Runs, s.GroupBy = &Run{ID: run.ID, Start: run.Start, StartFixed: true}, base, run.number, snapshot.GroupBy
			s.LastRun, s.Gone, s.NICsReleased = nil, time.Time{}, time.Time{}
		}
		s.Run = new(*s.Run)
		if s.Run.Start.Unix() != run.Start.Unix() {
			s.Run.Start, s.Run.StartFixed = run.Start, true
		}
		if run.State.Final() {
			s.takeUpFinished(run, snapshot)
		} else {
			s.takeUpRunning(run, snapshot, open)
		}
	}
}

// takeUpFinished repeats the finish for the other exporters, if anything is known of what the run held.
func (s *step) takeUpFinished(run numberedRun, snapshot *record.JobSnapshot) {
	predate, _ := partition(snapshot.Pods, func(pod *record.Pod) bool {
		return pod.Ran() && !pod.Start.After(run.End) && !contains(s.EarlierPods, pod.UID)
	})
	own, keptRunning := partition(predate, inactive)
	if !snapshot.Status.Ignored {
		s.addHeld(s.Run, own)
		s.members = append(s.members, Membership{run.ID, own})
	}
	s.addEarlierPods(own)
	if !s.Run.EverHeld.empty() {
		s.finish(run.State, record.ReasonRecovered, run.End)
	}
	s.Run, s.LastStop = nil, Stop{End: run.End}
	if run.HeldNICs && len(keptRunning) > 0 {
		s.NICsReleased = run.End
	}
}

// takeUpRunning leaves a run that the state lacked as not yet reported, so that every exporter hears of it.
func (s *step) takeUpRunning(run numberedRun, snapshot *record.JobSnapshot, known bool) {
	if !known || run.OtherList {
		s.Run.EverHeld.Nodes, _ = union(s.Run.EverHeld.Nodes, run.Nodes, cmp.Compare)
		s.Run.EverHeld.MACs, _ = union(s.Run.EverHeld.MACs, run.MACs, mac.Compare)
		s.Run.HostNetwork = s.Run.HostNetwork || run.HostNetwork
	}
	if known {
		return
	}
	start := run.Start.Truncate(time.Second)
	earlier, rest := partition(snapshot.Pods, func(pod *record.Pod) bool {
		return contains(s.EarlierPods, pod.UID) && !pod.Start.After(start) || pod.Ran() && !pod.End.IsZero() && pod.End.Before(start)
	})
	// A state that could not wait for the backend may have put this run's pods in a run of a lower number.
	s.EarlierPods = missing(uidsOf(rest), s.EarlierPods, cmp.Compare)
	s.addEarlierPods(earlier)
	if snapshot.IsPodGroup() && len(rest) > 0 {
		// A group's run ends once it has none of its pods.
		s.Run.Live = uidsOf(splitByUse(rest)[0])
	}
}
