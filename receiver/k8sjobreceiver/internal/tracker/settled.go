package tracker

import (
	"maps"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// minSettled is how many ended pods a job must have for its snapshots to leave them out.
const minSettled = 256

// settle sets aside the ended pods that the next component has accepted, so that one pod's change does not cost by them all.
// A job without a status of its own takes its outcome from them, and so keeps them.
func (j *job) settle() {
	canSettle := func(p *pod) bool { return p.Phase.Ended() && p.version <= j.backlog.acked }
	ended := 0
	for _, p := range j.pods {
		if canSettle(p) {
			ended++
		}
	}
	if j.root == nil || len(j.settled)+ended < minSettled || j.backlog.acked < j.wholeFrom {
		return
	}
	if j.settled == nil {
		j.settled = make(map[*pod]struct{}, ended)
	}
	j.pods = slices.DeleteFunc(j.pods, func(p *pod) bool {
		if canSettle(p) {
			j.settled[p] = struct{}{}
		}
		return canSettle(p)
	})
}

// unsettle is called for a pod that has changed.
func (j *job) unsettle(p *pod) {
	if _, found := j.settled[p]; found {
		delete(j.settled, p)
		j.pods = append(j.pods, p)
	}
	// Only a whole snapshot lets the processor forget the pods that are gone.
	if p.gone && j.settled != nil {
		if j.goneSinceWhole++; j.goneSinceWhole > len(j.settled) {
			j.pods, j.settled, j.goneSinceWhole, j.wholeFrom = j.allPods(), nil, 0, j.backlog.version+1
		}
	}
}

func (j *job) allPods() []*pod { return slices.AppendSeq(slices.Clip(j.pods), maps.Keys(j.settled)) }

// podsToSend leaves out the settled pods while the workload's own status says that it goes on.
func (j *job) podsToSend(status *record.Status) []*pod {
	if !status.Active() || status.EndsWithPods {
		return j.allPods()
	}
	status.SettledPods = len(j.settled)
	return j.pods
}
