package diagnosis

import (
	"cmp"
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file judges loss and congestion, which may be anyone's doing.

const (
	// A symptom may seem to begin a little before its cause: samples are seconds apart, and a container ends later than its process.
	symptomLead = 30 * time.Second
	symptomLag  = 2 * time.Minute
	// longestSymptom is how long peers go on trying to reach a pod that has ended.
	longestSymptom = 10 * time.Minute
)

// standOut is how far a port must exceed how many others, and for how long, to be blamed. Discards are its own, while a burst of
// the other kinds is what congestion looks like.
func standOut(kind porthealth.Kind) (factor float64, amongPorts int, lasting time.Duration) {
	switch kind {
	case porthealth.Discards:
		return 3, 1, 20 * time.Second
	case porthealth.Paused:
		return 3, 4, 3 * time.Minute
	default:
		return 5, 2, 3 * time.Minute
	}
}

// lossResult is what episodes of one kind come to.
type lossResult struct {
	groups   []group
	blamed   []finding
	unblamed []fabricapi.Unblamed
}

func (r lossResult) causes() []finding {
	causes := slices.Clone(r.blamed)
	for _, g := range r.groups {
		causes = append(causes, g.findings...)
	}
	return causes
}

// judgeLoss takes the findings of one kind, and those that are blamed so far, each by their start.
func (j Job) judgeLoss(findings, causes []finding) (result lossResult) {
	if len(findings) == 0 {
		return result
	}
	kind, known := findings[0].Kind, 0
	for _, port := range j.Ports {
		if port.Known {
			known++
		}
	}
	byCause := map[fabricapi.Cause][]finding{}
	// explain takes out those that the cause explains.
	explain := func(cause fabricapi.Cause, explains func(finding) bool) {
		findings = slices.DeleteFunc(findings, func(f finding) bool {
			if !explains(f) {
				return false
			}
			byCause[cause] = append(byCause[cause], f)
			return true
		})
	}
	findings = slices.Clone(findings)
	explain(fabricapi.AfterFault, func(f finding) bool { return beganWith(f, causes) })
	explain(fabricapi.AfterPod, func(f finding) bool { return j.podEndedBefore(f).Pod != "" })
	explain(fabricapi.AfterNode, func(f finding) bool { return j.podEndedBefore(f).Node != "" })

	factor, amongPorts, lasting := standOut(kind)
	usual := usualExcess(findings, known)
	lasts := func(f finding) bool {
		// Discards that end a pod at once have no time to last.
		lost, found := j.lostAfter(f)
		return j.lastedAlone(f) >= lasting || kind == porthealth.Discards && found && lost.Time.Sub(f.From) <= blur
	}
	findings = slices.DeleteFunc(findings, func(f finding) bool {
		standsOut := known >= amongPorts && excess(f) >= factor*usual && lasts(f)
		if standsOut {
			result.blamed = append(result.blamed, f)
		}
		return standsOut
	})
	rest := fabricapi.Scattered
	if kind.Class() == porthealth.Loss {
		during := append(j.timesOf(causes), j.timesOf(result.blamed)...)
		explain(fabricapi.AfterFault, func(f finding) bool {
			return slices.ContainsFunc(during, func(t [2]time.Time) bool { return !f.From.Before(t[0].Add(-symptomLead)) && !f.From.After(t[1]) })
		})
		result.groups, findings = j.groupLoss(findings, lasts)
		affected := len(portsOf(findings))
		widespread := affected > 1 && 4*affected >= known
		if slices.ContainsFunc(findings, func(f finding) bool {
			return lasts(f) && (widespread || excess(f) >= factor) || kind != porthealth.Retransmits && (widespread || j.endedOwnPod(f))
		}) {
			rest = fabricapi.Unexplained
		}
	}
	if kind == porthealth.Discards {
		var groups []group
		groups, result.blamed = j.groupFaults(result.blamed)
		result.groups = append(result.groups, groups...)
	}
	byCause[rest] = findings
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		if some := byCause[cause]; len(some) > 0 {
			first := slices.MinFunc(some, byStart)
			u := fabricapi.Unblamed{Kind: kind, Cause: cause, Ports: len(portsOf(some)), From: first.From}
			if cause == fabricapi.AfterPod {
				u.Pod = j.podEndedBefore(first).Pod
			}
			if cause == fabricapi.AfterNode {
				u.Node = j.podEndedBefore(first).Node
			}
			result.unblamed = append(result.unblamed, u)
		}
	}
	return result
}

// endedOwnPod reports whether a pod on the port's node ended with the episode, in a job that did not complete.
func (j Job) endedOwnPod(f finding) bool {
	i := sort.Search(len(j.PodEnds), func(i int) bool { return !j.PodEnds[i].Time.Before(f.From) })
	for ; i < len(j.PodEnds) && j.PodEnds[i].Time.Sub(j.end(f)) <= blur && !j.Completed; i++ {
		if j.PodEnds[i].Node == f.port.Node {
			return true
		}
	}
	return false
}

// lastedAlone leaves out the time after the loss of a pod, if that is short enough to be a symptom.
func (j Job) lastedAlone(f finding) time.Duration {
	end := j.end(f)
	if lost, found := j.lostAfter(f); found && lost.Time.Before(end) && end.Sub(lost.Time) <= longestSymptom {
		end = lost.Time
	}
	return end.Sub(f.From)
}

// excess is how many times its threshold the episode's counter rose, on average.
func excess(f finding) float64 {
	return float64(f.Amount) / float64(max(f.Threshold, 1)) / max(f.Until.Sub(f.From), time.Minute).Minutes()
}

// usualExcess is the most that the ports have but for the worst, and one more in each hundred. For discards, which several ports may each
// be to blame for, it is the median. A port without an episode may be just under its threshold, so it is at least 1.
func usualExcess(findings []finding, ports int) float64 {
	worst := map[*Port]float64{}
	for _, f := range findings {
		worst[f.port] = max(worst[f.port], excess(f))
	}
	const portsForOneMore = 100
	all := slices.SortedFunc(maps.Values(worst), func(a, b float64) int { return cmp.Compare(b, a) })
	i := 1 + ports/portsForOneMore
	if len(findings) > 0 && findings[0].Kind == porthealth.Discards {
		i = max(i, ports/2)
	}
	if i < len(all) {
		return max(all[i], 1)
	}
	return 1
}

// beganWith takes the causes by their start.
func beganWith(f finding, causes []finding) bool {
	i := sort.Search(len(causes), func(i int) bool { return !causes[i].From.Before(f.From.Add(-symptomLag)) })
	return i < len(causes) && !causes[i].From.After(f.From.Add(symptomLead))
}

// timesOf takes findings by their start, and gives the stretches in which any lasted.
func (j Job) timesOf(findings []finding) (times [][2]time.Time) {
	for _, f := range findings {
		if last := len(times) - 1; last < 0 || f.From.After(times[last][1]) {
			times = append(times, [2]time.Time{f.From, j.end(f)})
		} else if j.end(f).After(times[last][1]) {
			times[last][1] = j.end(f)
		}
	}
	return times
}

// podEndedBefore gives the end that explains the loss, or zero. A port discards what comes for a pod of its own node, once that has
// ended. It sends in vain to a pod on another node, unless its own pod has ended first.
func (j Job) podEndedBefore(f finding) (none fabricapi.Mishap) {
	isDiscards, lead := f.Kind == porthealth.Discards, symptomLead
	if isDiscards {
		lead = porthealth.SampleInterval
	}
	i := sort.Search(len(j.PodEnds), func(i int) bool { return !j.PodEnds[i].Time.Before(f.From.Add(-symptomLag)) })
	for ; i < len(j.PodEnds) && j.PodEnds[i].Time.Sub(f.From) <= lead && f.Until.Sub(f.From) <= longestSymptom; i++ {
		switch end := j.PodEnds[i]; {
		case isDiscards == (end.Node == f.port.Node):
			return end
		case !isDiscards && end.Time.After(f.From):
			return none
		}
	}
	return none
}

// groupLoss blames a switch if nearly all of the loss that lasts is on its ports, on most of them, and the job has others.
func (j Job) groupLoss(findings []finding, lasts func(finding) bool) (groups []group, rest []finding) {
	onSwitch := map[string]int{}
	for _, port := range j.Ports {
		onSwitch[port.Switch]++
	}
	lasting := slices.DeleteFunc(slices.Clone(findings), func(f finding) bool { return !lasts(f) })
	affected := len(portsOf(lasting))
	groups, rest = takeGroups(fabricapi.ThingSwitch, lasting, func(port *Port) string { return port.Switch }, func(ports []*Port) bool {
		own := onSwitch[ports[0].Switch]
		return len(ports) >= manyPorts && 2*len(ports) > own && 5*len(ports) >= 4*affected && own < len(j.Ports)
	})
	return groups, append(rest, slices.DeleteFunc(findings, lasts)...)
}
