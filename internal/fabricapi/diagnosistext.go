package fabricapi

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
)

// This file puts a diagnosis into the sentences that fabricctl and the page share.

// Clock spells a time.
type Clock func(time.Time) string

// Text says what happened, and when.
func (e Episode) Text(clock Clock) string {
	what := porthealth.Episode{Kind: e.Kind, Counter: e.Counter, Amount: e.Amount, Threshold: e.Threshold}
	return what.Describe() + ", " + e.when(clock)
}

func (e Episode) when(clock Clock) string {
	if e.Ongoing {
		return "from " + clock(e.From) + " on"
	}
	return "between " + clock(e.From) + " and " + clock(e.Until)
}

// Headline is the verdict in one sentence.
func (d JobDiagnosis) Headline() string {
	switch suspects := len(d.Suspects) + d.SuspectsOmitted; {
	case d.Verdict == VerdictSuspect:
		return fmt.Sprintf("%s among its %s.", Count(suspects, "suspect"), Count(d.Ports, "port"))
	case d.Verdict == VerdictClean && d.Ports == 1:
		return "Its port was clean."
	case d.Verdict == VerdictClean:
		return fmt.Sprintf("All %d ports were clean.", d.Ports)
	case d.Ports == 0 && d.Unmeasured == nil:
		return "Not known: it had no fabric port in that time."
	case d.Ports == 0:
		return "Not known: its ports are not known."
	case d.Unmeasured == nil && d.Unwatched:
		return fmt.Sprintf("Not known: no suspect was found among the %s that it is known to have had.", Count(d.Ports, "port"))
	case d.Unmeasured == nil:
		return fmt.Sprintf("Not known: there was loss, and none of its %s stands out.", Count(d.Ports, "port"))
	}
	return fmt.Sprintf("Not known: no suspect was found, but only %d of its %s can be called clean.", d.CleanPorts, Count(d.Ports, "port"))
}

// Title names the suspect, and where it is.
func (s Suspect) Title() string {
	switch port := s.Ports[0]; {
	case s.Type == ThingSwitch:
		return fmt.Sprintf("The switch %s, where %d of the job's ports failed together", s.Name, len(s.Ports))
	case s.Type == ThingNode:
		return fmt.Sprintf("The node %s, where %d of the job's ports failed together", s.Name, len(s.Ports))
	case port.Switch == "":
		return s.Name + ", whose switch port is not known"
	default:
		return s.Name + " on " + SwitchPortName(port.Switch, port.SwitchPort)
	}
}

// Evidence gives a few sentences on what happened.
func (s Suspect) Evidence(run Run, clock Clock) (lines []string) {
	const mostEpisodes = 3
	if port := s.Ports[0]; s.Type == ThingNIC {
		shown := min(len(port.Episodes), mostEpisodes)
		for _, e := range port.Episodes[:shown] {
			lines = append(lines, Sentence(e.Text(clock))+".")
		}
		if more := len(port.Episodes) - shown + port.EpisodesOmitted; more > 0 {
			lines = append(lines, "It had "+Count(more, "more episode")+".")
		}
	} else {
		var names []string
		for _, port := range s.Ports {
			if s.Type == ThingSwitch {
				names = append(names, port.SwitchPort)
			} else {
				names = append(names, port.NIC)
			}
		}
		lines = append(lines, fmt.Sprintf("%s on %s, %s.", Sentence(s.Episode.Kind.Noun()), Some(names), s.Episode.when(clock)))
	}
	var mishaps []string
	for _, m := range s.Mishaps {
		mishaps = append(mishaps, m.after(s.Episode.From, run))
	}
	if mishaps != nil {
		lines = slices.Insert(lines, 1, "That began "+strings.Join(mishaps, ", and ")+".")
	}
	if s.AlreadyBad {
		lines = append(lines, "It was already bad before the job came.")
	}
	if s.EarlierFaults > 0 {
		lines = append(lines, "It had "+Count(s.EarlierFaults, "fault")+" in the day before the job came.")
	}
	if !slices.ContainsFunc(s.Ports, func(port SuspectPort) bool { return !port.Inferred }) {
		lines = append(lines, "The job was on that node, but its use of the port is only inferred.")
	}
	if s.Type != ThingNode && HasChipNumber(s.Ports[0].LinkLayer, s.Ports[0].SwitchPort) {
		lines = append(lines, ChipNumberNote)
	}
	return lines
}

func (m Mishap) after(start time.Time, run Run) string {
	what := map[string]string{"failed": "the job failed", "completed": "the job completed", "cancelled": "the job was cancelled"}[run.State]
	switch {
	case m.Pod != "":
		what = fmt.Sprintf("the pod %s on %s ended", m.Pod, m.Node)
	case m.Node != "":
		what = "the job left " + m.Node
	case what == "":
		what = "the job ended"
	}
	return max(m.Time.Sub(start), 0).Round(time.Second).String() + " before " + what
}

// Notes gives what else there is to know: what blames no port, and what was not measured.
func (d JobDiagnosis) Notes(clock Clock) (lines []string) {
	for _, u := range d.Unblamed {
		lines = append(lines, fmt.Sprintf("%s on %s, from %s: %s.", Sentence(u.Kind.Noun()), Count(u.Ports, "port"), clock(u.From), map[Cause]string{
			AfterPod:    "a symptom, as the pod " + u.Pod + " had ended",
			AfterNode:   "a symptom, as the job had left " + u.Node,
			AfterFault:  "probably a symptom of the above",
			Unexplained: "none stands out, so look further along the path, as at the spines",
			Scattered:   "none stands out",
		}[u.Cause]))
	}
	if d.Verdict == VerdictSuspect && d.CleanPorts > 0 {
		lines = append(lines, "Clean: "+Count(d.CleanPorts, "other port")+".")
	}
	for _, u := range d.Unmeasured {
		lines = append(lines, fmt.Sprintf("Not measured between %s and %s, as %s: %s.", clock(u.From), clock(u.Until), u.Reason, Some(u.Ports)))
	}
	var lacking []string
	for _, kind := range slices.SortedFunc(maps.Keys(d.Lacking), porthealth.CompareKinds) {
		lacking = append(lacking, kind.Noun()+" on "+Count(d.Lacking[kind], "port"))
	}
	if lacking != nil {
		lines = append(lines, "Not counted: "+strings.Join(lacking, ", ")+".")
	}
	if d.Spare != nil {
		lines = append(lines, "Left out, as they had no link and no known cable: "+Some(d.Spare)+".")
	}
	if d.Unwatched {
		part := "node"
		if d.Run.HasPods() {
			part = "pod"
		}
		lines = append(lines, fmt.Sprintf("Its %[1]ss changed while the collector was not watching, so a %[1]s that came and went unseen is left out.", part))
	}
	if !d.ConfirmedUntil.IsZero() && d.Verdict == VerdictClean {
		lines = append(lines, "Confirmed until "+clock(d.ConfirmedUntil)+", as a healthy node seldom reports. A fault since then is reported within a minute, unless its node or agent has died.")
	}
	return lines
}

// Text says how many of the jobs shared the thing, and what is known of its health.
func (t SharedThing) Text(jobs int) string {
	noun := map[ThingType]string{ThingNIC: "port"}[t.Type]
	if noun == "" {
		noun = string(t.Type)
	}
	health := "It had no fault under them."
	if t.Faults > 0 {
		health = fmt.Sprintf("It had %s, which hit %d of those jobs.", Count(t.Faults, "fault"), t.JobsWithFaults)
	} else if !t.Measured {
		health = "It was not measured all the time."
	}
	const percent = 100
	return fmt.Sprintf("%d of the %d jobs had the %s %s (%s%% likely by chance). %s", t.Jobs, jobs, noun, t.Name, strconv.FormatFloat(math.Max(math.Round(t.Chance*percent*10)/10, 0.1), 'f', -1, 64), health)
}
