package questions

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Job implements fabricapi.History.
func (h *History) Job(ctx context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	query.Since = time.Time{}
	return ask(ctx, h, h.broad, query, func(q *question) (*fabricapi.JobHistory, error) {
		r, err := q.resolveRun(strings.TrimSpace(query.Name))
		if err != nil {
			return nil, err
		}
		answer := &fabricapi.JobHistory{Running: r.Overlaps(q.window)}
		runs, omitted, err := q.RunsOf(r.Job(), q.pageOfRuns())
		if err = errors.Join(err, q.restOn(record.SubjectJobs, inCluster(r.Cluster))); err != nil {
			return nil, err
		}
		described, err := q.describeRuns(append(runs, *r))
		if err != nil {
			return nil, err
		}
		answer.Runs, answer.Omitted, answer.Run = described[:len(runs)], omitted, described[len(runs)]
		if err := q.describeHoldings(r, answer); err != nil {
			return nil, err
		}
		answer.Moment = q.moment()
		return answer, nil
	})
}

// describeHoldings fills in the lists that come from the run's holdings.
func (q *question) describeHoldings(r *store.Run, answer *fabricapi.JobHistory) error {
	outlines, err := q.Outlines([]int64{r.ID}, nil, span.Always())
	if err = errors.Join(err, q.sortByNode(outlines)); err != nil {
		return err
	}
	answer.Changes, answer.ChangesOmitted = q.changesOf(outlines)

	window := r.Span
	if answer.Running {
		window = q.window
	}
	l, ours, hasPorts := &holdingList{skip: q.Offsets.Holdings, room: fabricapi.MaxHoldings}, switchUses{}, false
	var uncertain []span.Span
	if err := q.eachHolding(outlines, window, func(o store.Outline) bool { return !o.Overlaps(window) }, func(h *store.Holding, places []placed) error {
		if ours.add(places, window); h.Node.Named() && slices.ContainsFunc(places, func(p placed) bool { return p.port.Name != "" }) {
			hasPorts = true
			uncertain = append(uncertain, q.withoutInventory(h.Node, h.Span)...)
			if answer.Running {
				q.doubtWithoutInventory(h.Node, h.Span)
			}
		}
		return q.list(l, h, places, window)
	}); err != nil {
		return err
	}
	if answer.Holdings, answer.HoldingsOmitted = l.sorted(), l.omitted; hasPorts {
		if err := q.restOn(record.SubjectNodes, inCluster(r.Cluster)); err != nil {
			return err
		}
	}
	// These lists are of the run's whole life, so they rest on more than the time that was asked for.
	if life := r.Intersect(span.Of(0, q.present.Now+1)); !answer.Running && !q.known.Without(uncertain...).Covers(life) {
		q.castDoubt("the history cannot vouch for all of this run's time, so its holdings, ports and neighbours may be incomplete", q.window)
	}
	answer.Neighbors, answer.NeighborsOmitted, err = q.neighborsOf(r, ours, window)
	return err
}
