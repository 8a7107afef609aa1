package page

import (
	"cmp"
	"context"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// namesInARow is how many nodes or switches a row of a table shows before it folds the rest.
const namesInARow = 8

type jobBody struct {
	Run      fabricapi.Run
	Running  bool
	Switches int
	Chart    chart
	Changes  paged[changeRow]
	Runs     paged[fabricapi.Run]

	Filter    filterForm
	Picture   picture
	Holdings  paged[holdingRow]
	Neighbors paged[neighborRow]
	Explained explained
}

type changeRow struct {
	fabricapi.Change
	// Event is "started" for the first, the run's state for the last of a finished run, and otherwise empty.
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
	runs := paging{param: "runs", anchor: "runs", size: 10}
	job, err := s.service.Job(ctx, fabricapi.Query{Name: r.name, At: r.at, Limit: runs.limit(r)})
	if err != nil {
		return s.explainInstead(ctx, r, err)
	}
	filter := newFilterForm(r)
	holdings := slices.SortedStableFunc(slices.Values(filter.apply(job)), func(a, b fabricapi.Holding) int {
		return cmp.Or(compareNames(a.Node, b.Node), compareNames(a.NIC, b.NIC))
	})
	body := jobBody{
		Run:      job.Run,
		Running:  job.Running,
		Switches: distinct(job.Holdings, func(h fabricapi.Holding) string { return h.Switch }),
		Chart:    newChart(r, job),
		Changes:  pageOf(r, paging{param: "changes", anchor: "timeline", size: 8}, changeRows(job), 0),
		Runs:     pageOf(r, runs, job.Runs, job.Omitted),
		Filter:   filter,
		Picture:  newPicture(r, job, holdings),
		Holdings: mapPage(pageOf(r, paging{param: "nics", anchor: "nics", size: 32}, holdings, 0), func(h fabricapi.Holding) holdingRow {
			return holdingRow{Holding: h, Links: r.holdingLinks(job.Run.Cluster, h)}
		}),
		Neighbors: mapPage(pageOf(r, paging{param: "neighbors", anchor: "neighbors", size: 10}, job.Neighbors, 0), func(n fabricapi.Neighbor) neighborRow {
			return newNeighborRow(r, job.Run, n)
		}),
		Explained: s.askExplain(ctx, job.Run.FullName()).only(fabricapi.SubjectJob, job.Run.Cluster),
	}
	return view{template: "job.html", Title: job.Run.FullName(), SearchText: job.Run.FullName(), Moment: &job.Moment, Body: body}
}

// changeRows gives the newest first.
func changeRows(job *fabricapi.JobHistory) []changeRow {
	fold := func(names []string) foldedNames {
		shown := min(len(names), namesInARow)
		return foldedNames{names[:shown], names[shown:]}
	}
	var rows []changeRow
	for i, change := range slices.Backward(job.Changes) {
		row := changeRow{Change: change, Joined: fold(change.Joined), Left: fold(change.Left)}
		if i == len(job.Changes)-1 && !job.Run.End.IsZero() && change.Nodes+change.NICs == 0 {
			row.Event = job.Run.State
		} else if i == 0 {
			row.Event = "started"
		}
		rows = append(rows, row)
	}
	return rows
}

func newNeighborRow(r *request, run fabricapi.Run, neighbor fabricapi.Neighbor) neighborRow {
	switches := slices.SortedFunc(slices.Values(neighbor.Switches), compareNames)
	shown := min(len(switches), namesInARow)
	row := neighborRow{Neighbor: neighbor, More: len(switches) - shown, FilterURL: filterURL(r, neighbor.FullName())}
	for _, name := range switches[:shown] {
		row.Shared = append(row.Shared, link{name, r.url(whoPath, name, r.during(run.Start, run.End))})
	}
	return row
}
