package lifecycleprocessor

import (
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// warnOfUnheard names the open jobs of each receiver that has been silent while another has not, and reports whether one has not.
// They stay open, as no other receiver's marker may judge them.
func (s *store) warnOfUnheard() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.attached.anyListed() {
		return false
	}
	jobs := map[string][]string{}
	for _, e := range s.entries {
		if e.Job != nil && e.Job.Run != nil && !s.heard[e.Receiver] {
			jobs[e.Receiver] = append(jobs[e.Receiver], e.describeRun())
		}
	}
	for receiver, names := range jobs {
		s.report.leftOpen("Jobs are left open, as the receiver that reported them is silent; if it was renamed or removed, "+
			"run one under its old name until they have ended", receiver, names)
	}
	return true
}

func (e *entry) describeRun() string { return e.Job.Workload.String() + " (" + e.Job.Run.ID + ")" }

// warnOfUnwatched names the open jobs whose kind or namespace the receiver no longer watches. They stay open.
func (tx *txn) warnOfUnwatched(origin record.Origin, watched record.Scope) {
	for k := range tx.store.entries {
		e := tx.get(k)
		if e.Job == nil || e.Job.Run == nil || e.Receiver != origin.Receiver || e.warnedUnwatched || e.regrouped.hasFragments() ||
			covers(watched, e.Job) {
			continue
		}
		tx.edit(k).warnedUnwatched = true
		tx.unwatched[e.Receiver] = append(tx.unwatched[e.Receiver], e.describeRun())
	}
}

// leftOpen gives the jobs whose runs no marker can end.
func (s *store) leftOpen() (jobs []record.Workload) {
	anyListed := s.attached.anyListed()
	for _, e := range s.entries {
		listed, heard := s.attached.listed[e.Receiver]
		if e.Job != nil && e.Job.Run != nil && (listed || !heard && anyListed) && !e.Job.HasSnapshot() {
			jobs = append(jobs, e.Job.Workload)
		}
	}
	return jobs
}
