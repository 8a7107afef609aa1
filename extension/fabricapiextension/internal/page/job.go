package page

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// namesInARow is how many nodes or switches a row of a table shows before it folds the rest.
const namesInARow = 8

type jobBody struct {
	Run       fabricapi.Run
	Running   bool
	Waiting   []fabricapi.WaitingJob
	Switches  int
	Diagnosis diagnosed
	Chart     chart
	Changes   paged[changeRow]
	Runs      paged[fabricapi.Run]

	Filter    filterForm
	Picture   picture
	Holdings  paged[holdingRow]
	Neighbors paged[neighborRow]
	Explained explained

	ChangesPart, HoldingsPart, NeighborsPart part
}

type changeRow struct {
	fabricapi.Change
	// Event says what happened, for a change that names no nodes.
	Event        string
	Joined, Left foldedNames
}

type foldedNames struct{ Shown, Folded []string }

type neighborRow struct {
	fabricapi.Neighbor
	Shared []link
	// More counts the other shared switches, and FilterURL leads to the job's ports on all of them.
	More      int
	FilterURL string
}

func (s *server) job(ctx context.Context, r *request) view {
	job, runs, err := askPage(ctx, r, paging{param: "runs", anchor: "runs", size: 10}, s.service.Job,
		fabricapi.Query{Name: r.name, At: r.at, Offsets: r.offsets, Filter: r.query.Get(filterParam)},
		func(job *fabricapi.JobHistory) ([]fabricapi.Run, int) { return job.Runs, job.Omitted })
	if err != nil {
		return s.explainInstead(ctx, r, err)
	}
	// The view's own links stay with this run, whatever else takes its name.
	r.name = fabricapi.InCluster(job.Run.ID, job.Run.Cluster)
	filter, chart := newFilterForm(r), newChart(r, job)
	diagnosis := s.askDiagnose(ctx, r, chart.Axis)
	// A page has few of a large job's nodes, so the suspects' come first.
	ranks := diagnosis.nodeRanks()
	holdings := slices.SortedStableFunc(slices.Values(filter.apply(job)), func(a, b fabricapi.Holding) int {
		return cmp.Or(ranks[a.Node]-ranks[b.Node], portname.Compare(a.Node, b.Node), portname.Compare(a.NIC, b.NIC))
	})
	changes := paging{param: "changes", anchor: "timeline", size: 8}
	neighbors := paging{param: "neighbors", anchor: "neighbors", size: 10}
	explainedAs := job.Run.FullName()
	if job.Run.Aliases != nil {
		explainedAs = job.Run.ID // Unrelated jobs may have its name.
	}
	body := jobBody{
		Run:       job.Run,
		Running:   job.Running,
		Waiting:   job.Waiting,
		Switches:  distinct(job.Holdings, func(h fabricapi.Holding) string { return h.Switch }),
		Diagnosis: diagnosis,
		Chart:     chart,
		Changes:   pageOf(r, changes, changeRows(r, job)),
		Runs:      runs,
		Filter:    filter,
		Picture:   newPicture(r, job, holdings, diagnosis.badCables(job.Holdings)),
		Holdings: mapPage(pageOf(r, holdingPages, holdings), func(h fabricapi.Holding) holdingRow {
			return holdingRow{Holding: h, Links: r.holdingLinks(job.Run.Cluster, h)}
		}),
		Neighbors: mapPage(pageOf(r, neighbors, job.Neighbors), func(n fabricapi.Neighbor) neighborRow {
			return newNeighborRow(r, job.Run, n)
		}),
		Explained: s.askExplain(ctx, explainedAs).only(fabricapi.SubjectJob, job.Run.Cluster),

		// Every part of the timeline has the start, which its offset does not count.
		ChangesPart: part{Noun: "change", Before: r.offsets.Changes, Listed: max(len(job.Changes)-1, 0), After: job.ChangesOmitted}.
			linked(r, fabricapi.ParamChangesOffset, changes),
		HoldingsPart: part{Noun: "holding", Before: r.offsets.Holdings, Listed: len(job.Holdings), After: job.HoldingsOmitted, AtLeast: true}.
			linked(r, fabricapi.ParamHoldingsOffset, holdingPages, groupsParam, groupParam, nodesParam),
		NeighborsPart: part{Noun: "job", Before: r.offsets.Neighbors, Listed: len(job.Neighbors), After: job.NeighborsOmitted}.
			linked(r, fabricapi.ParamNeighborsOffset, neighbors),
	}
	return view{template: "job.html", Title: job.Run.FullName(), SearchText: job.Run.FullName(), Run: r.name, Moment: &job.Moment, Body: body}
}

// changeRows gives the newest first.
func changeRows(r *request, job *fabricapi.JobHistory) []changeRow {
	fold := func(names []string) foldedNames {
		shown := min(len(names), namesInARow)
		return foldedNames{names[:shown], names[shown:]}
	}
	var rows []changeRow
	for i, change := range slices.Backward(job.Changes) {
		row := changeRow{Change: change, Joined: fold(change.Joined), Left: fold(change.Left)}
		switch empty := change.Nodes+change.NICs == 0; {
		case empty && i == len(job.Changes)-1 && r.offsets.Changes == 0 && !job.Run.End.IsZero():
			row.Event = words(job.Run.State)
		case i == 0 && (job.Run.State == fabricapi.StateStarting || job.Run.State == fabricapi.StateNotStarted || job.Run.Start.Sub(change.Time) > time.Second):
			row.Event = "it got its first node"
			if job.Run.HasPods() {
				row.Event = "its first pod was placed"
			}
		case i == 0:
			row.Event = "started"
		case empty && len(change.Left) == 0:
			row.Event = "let go of everything"
		}
		rows = append(rows, row)
	}
	return rows
}

func newNeighborRow(r *request, run fabricapi.Run, neighbor fabricapi.Neighbor) neighborRow {
	switches := slices.SortedFunc(slices.Values(neighbor.Switches), portname.Compare)
	shown := min(len(switches), namesInARow)
	row := neighborRow{Neighbor: neighbor, More: len(switches) - shown, FilterURL: filterURL(r, neighbor.FullName())}
	for _, name := range switches[:shown] {
		row.Shared = append(row.Shared, link{name, r.url(whoPath, name, r.during(run.Start, run.End))})
	}
	return row
}
