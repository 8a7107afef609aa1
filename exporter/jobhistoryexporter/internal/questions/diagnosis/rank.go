package diagnosis

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file puts the suspects in order.

const (
	// watchdog is the longest that a job takes to fail of a fault: PyTorch gives up on a collective after 10 or 30 minutes.
	watchdog = 35 * time.Minute
	// leavesEarly is how long before its job's end a pod must end to count as lost, and not as part of that end.
	leavesEarly = 2 * time.Second
	// aftermath is how long after the loss of a pod a fault may be a result of it, as when its node reboots.
	aftermath = 5 * time.Minute
	// blur is how far apart two ends may be, and neither count as the later.
	blur = time.Minute
	// episodesOfAPort bounds the answer for a port that flapped for weeks.
	episodesOfAPort = 20
)

// nearness says how closely an episode is tied in time to what went wrong with the job.
type nearness int

const (
	unrelated nearness = iota
	// lasted until shortly before, but began long before or only in the aftermath.
	lasted
	// began shortly before.
	began
)

// weighed is a finding, with what decides its place.
type weighed struct {
	finding
	nearness nearness
	// survived is how long the job went on after it, until it next lost a pod or ended. It is at least blur.
	survived time.Duration
	// ownPod is set if the first pod that was lost after it was on its node.
	ownPod bool
	// group is nil for a port by itself.
	group *group
}

func (j Job) lostPods() []fabricapi.Mishap {
	if j.End.IsZero() {
		return j.PodEnds
	}
	return j.PodEnds[:sort.Search(len(j.PodEnds), func(i int) bool { return j.End.Sub(j.PodEnds[i].Time) < leavesEarly })]
}

// lostAfter gives the first pod that was lost while the episode could be the cause. Of several at once, it prefers one on the port's node.
func (j Job) lostAfter(f finding) (lost fabricapi.Mishap, found bool) {
	pods := j.lostPods()
	pods = pods[sort.Search(len(pods), func(i int) bool { return !pods[i].Time.Before(f.From) }):]
	if len(pods) == 0 || pods[0].Time.Sub(j.end(f)) > watchdog {
		return lost, false
	}
	for i := 0; i < len(pods) && pods[i].Time.Equal(pods[0].Time); i++ {
		if pods[i].Node == f.port.Node {
			return pods[i], true
		}
	}
	return pods[0], true
}

func (j Job) weigh(f finding, g *group) weighed {
	w := weighed{finding: f, group: g, survived: watchdog}
	// For a job that runs, what is wrong now counts most. One that completed was hurt by nothing at its end.
	var mishaps []time.Time
	if !j.Completed {
		mishaps = append(mishaps, cmp.Or(j.End, j.Until))
	}
	if lost, found := j.lostAfter(f); found {
		mishaps, w.ownPod = append(mishaps, lost.Time), lost.Node == f.port.Node
	}
	for _, at := range mishaps {
		w.survived = min(w.survived, max(at.Sub(j.end(f)), blur))
		if at.Sub(f.From) <= watchdog && !f.From.Before(f.port.Came) {
			w.nearness = began
		} else if at.Sub(j.end(f)) <= watchdog {
			w.nearness = max(w.nearness, lasted)
		}
	}
	pods := j.lostPods()
	if i := sort.Search(len(pods), func(i int) bool { return !pods[i].Time.Before(f.From) }); i > 0 && f.From.Sub(pods[i-1].Time) <= aftermath {
		w.nearness = min(w.nearness, lasted)
	}
	return w
}

// tier puts a port's own trouble before loss on its path, unless that trouble is long past.
func (w weighed) tier() int {
	switch isOwn := w.Class == porthealth.Fault || w.Kind == porthealth.Discards; {
	case isOwn && w.nearness == began:
		return 0
	case w.nearness == began && w.Class == porthealth.Loss:
		return 1
	case isOwn && w.nearness == lasted:
		return 2
	case w.nearness != unrelated:
		return 3
	}
	return 4
}

func worstFirst(a, b weighed) int {
	rank := func(set bool) int { return map[bool]int{false: 1}[set] }
	size := func(w weighed) int {
		if w.group == nil {
			return 1
		}
		return len(w.group.findings)
	}
	return cmp.Or(a.tier()-b.tier(), size(b)-size(a), cmp.Compare(a.survived, b.survived), porthealth.CompareKinds(a.Kind, b.Kind), rank(a.ownPod)-rank(b.ownPod),
		rank(!a.port.Inferred)-rank(!b.port.Inferred), cmp.Compare(excess(b.finding), excess(a.finding)), byStart(a.finding, b.finding))
}

// rank gives a suspect for each switch, node or port, by its worst episode. A port that failed with others is not listed again for what
// else it showed at that time, but no loss hides a fault.
func (j Job) rank(groups []group, single []finding) (suspects []*group) {
	var all []weighed
	grouped := map[*Port][]finding{}
	for i := range groups {
		all = append(all, j.weigh(groups[i].findings[0], &groups[i]))
		for _, f := range groups[i].findings {
			grouped[f.port] = append(grouped[f.port], f)
		}
	}
	for _, f := range single {
		if !slices.ContainsFunc(grouped[f.port], func(g finding) bool {
			return (g.Class == porthealth.Fault || f.Class != porthealth.Fault) && !f.From.Before(g.From.Add(-together)) && !f.From.After(j.end(g).Add(together))
		}) {
			all = append(all, j.weigh(f, nil))
		}
	}
	slices.SortFunc(all, worstFirst)
	listed := map[[2]string]bool{}
	for _, w := range all {
		g := cmp.Or(w.group, &group{fabricapi.ThingNIC, w.port.Node + "/" + w.port.NIC, []finding{w.finding}})
		if key := [2]string{string(g.thing), g.name}; !listed[key] {
			listed[key], suspects = true, append(suspects, g)
		}
	}
	return suspects
}

func (j Job) describe(g *group) fabricapi.Suspect {
	first := g.findings[0]
	s := fabricapi.Suspect{Type: g.thing, Name: g.name, Episode: *first.Episode, AlreadyBad: first.From.Before(first.port.Came)}
	listed := map[*Port]bool{}
	for _, f := range g.findings {
		if s.Episode.Ongoing = s.Episode.Ongoing || f.Ongoing; f.Until.After(s.Episode.Until) {
			s.Episode.Until = f.Until
		}
		if listed[f.port] {
			continue
		}
		port := f.port.SuspectPort
		port.Episodes = slices.SortedFunc(slices.Values(port.Episodes), func(a, b fabricapi.Episode) int {
			// The episode that it is blamed for comes first.
			if (a == *f.Episode) != (b == *f.Episode) {
				return map[bool]int{true: -1, false: 1}[a == *f.Episode]
			}
			return cmp.Or(porthealth.CompareKinds(a.Kind, b.Kind), b.From.Compare(a.From))
		})
		port.EpisodesOmitted = max(len(port.Episodes)-episodesOfAPort, 0)
		port.Episodes = port.Episodes[:len(port.Episodes)-port.EpisodesOmitted]
		listed[f.port], s.Ports, s.EarlierFaults = true, append(s.Ports, port), s.EarlierFaults+f.port.EarlierFaults
	}
	if lost, found := j.lostAfter(first); found {
		s.Mishaps = append(s.Mishaps, lost)
	}
	if !j.End.IsZero() {
		s.Mishaps = append(s.Mishaps, fabricapi.Mishap{Time: j.End})
	}
	return s
}
