package page

import (
	"context"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/times"
)

// How many suspects a view has in words, and how many its picture marks.
const suspectsShown, suspectsMarked = 5, 50

// diagnosed is the verdict on a run. Its error spoils only its own section of a view.
type diagnosed struct {
	fabricapi.JobDiagnosis
	Error error
	Shown []suspectRow
	More  int
	Lines []string
}

type suspectRow struct {
	link
	Name     string
	Evidence []string
	Bars     []episodeBar
}

type episodeBar struct {
	bar
	Text  string
	Fault bool
}

// askDiagnose draws the episodes on the axis of the run's timeline.
func (s *server) askDiagnose(ctx context.Context, r *request, timeline axis) diagnosed {
	answer, err := s.service.Diagnose(ctx, fabricapi.Query{Names: []string{r.name}, At: r.at, Limit: suspectsMarked})
	if err != nil {
		return diagnosed{Error: err}
	}
	job := answer.Jobs[0]
	shown := min(len(job.Suspects), suspectsShown)
	d := diagnosed{JobDiagnosis: job, More: len(job.Suspects) + job.SuspectsOmitted - shown, Lines: job.Notes(r.clock)}
	for _, suspect := range job.Suspects[:shown] {
		name := suspect.Name
		if suspect.Type != fabricapi.ThingSwitch {
			name = fabricapi.InCluster(name, job.Run.Cluster)
		}
		row := suspectRow{link: link{suspect.Title(), r.url(whoPath, name, r.during(job.From, job.Run.End))}, Name: suspect.Name, Evidence: suspect.Evidence(job.Run, r.clock)}
		episodes := []fabricapi.Episode{suspect.Episode}
		if suspect.Type == fabricapi.ThingNIC {
			episodes = suspect.Ports[0].Episodes
		}
		// The worst comes first in the answer, and is drawn last so that it is on top.
		for _, e := range slices.Backward(episodes) {
			until := e.Until
			if e.Ongoing {
				until = times.Later(until, job.Until)
			}
			row.Bars = append(row.Bars, episodeBar{timeline.bar(e.From, until), e.Text(r.clock), e.Class == porthealth.Fault})
		}
		d.Shown = append(d.Shown, row)
	}
	return d
}

// cable is a node's link to a switch port, as holdings and suspects both know it.
type cable struct{ node, switchName, switchPort string }

// badCables gives those of the suspects, and those that had a fault under one of the holdings.
func (d diagnosed) badCables(holdings []fabricapi.Holding) map[cable]bool {
	bad := map[cable]bool{}
	for _, suspect := range d.Suspects {
		for _, port := range suspect.Ports {
			bad[cable{port.Node, port.Switch, port.SwitchPort}] = true
		}
	}
	for _, h := range holdings {
		if h.FaultKinds != nil {
			bad[cable{h.Node, h.Switch, h.SwitchPort}] = true
		}
	}
	return bad
}

// nodeRanks gives each suspect's nodes a number below 0, the worst one's the lowest.
func (d diagnosed) nodeRanks() map[string]int {
	ranks := map[string]int{}
	for i, suspect := range slices.Backward(d.Suspects) {
		for _, port := range suspect.Ports {
			ranks[port.Node] = i - len(d.Suspects)
		}
	}
	return ranks
}

func (r *request) clock(at time.Time) string {
	return moment.Shown(at).In(r.zone).Format(time.DateTime)
}
