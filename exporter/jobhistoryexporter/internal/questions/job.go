package questions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Job implements fabricapi.History.
func (h *History) Job(ctx context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	since := query.Since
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
		changed := span.Always()
		if !since.IsZero() {
			changed = span.Of(span.InstantOf(since), q.at+1)
		}
		if err := q.describeHoldings(r, changed, answer); err != nil {
			return nil, err
		}
		if !since.IsZero() && !q.known.Covers(changed.Intersect(r.Span)) {
			q.castDoubt("the history cannot vouch for all of that time, so changes may be missing", q.window)
		}
		answer.Moment = q.moment()
		return answer, nil
	})
}

// describeHoldings fills in the lists that come from the run's holdings, and its changes within a span.
func (q *question) describeHoldings(r *store.Run, changed span.Span, answer *fabricapi.JobHistory) error {
	outlines, err := q.Outlines([]int64{r.ID}, nil, span.Always())
	if err = errors.Join(err, q.sortByNode(outlines)); err != nil {
		return err
	}
	recablings, err := q.recablingsUnder(r, outlines)
	if err != nil {
		return err
	}
	answer.Changes, answer.ChangesOmitted = q.changesOf(outlines, recablings, changed)

	window := r.Span
	if answer.Running {
		window = q.window
	}
	l, ours, hasPorts := &holdingList{skip: q.Offsets.Holdings, room: fabricapi.MaxHoldings}, switchUses{}, false
	if l.filter, err = q.filterFor(r, window); err != nil {
		return err
	}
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
	if err := q.markFaults(window.Until, l); err != nil {
		return err
	}
	if answer.Holdings, answer.HoldingsOmitted = l.sorted(), l.omitted; hasPorts {
		if err := q.restOn(record.SubjectNodes, inCluster(r.Cluster)); err != nil {
			return err
		}
	}
	// These lists are of the run's whole life, so they rest on more than the time that was asked for.
	if life := r.Intersect(span.Of(0, q.present.Now+1)); !answer.Running && !q.known.Without(uncertain...).Covers(life) {
		q.castDoubt("the history cannot vouch for all of this run's time, so holdings, ports or neighbours may be missing", q.window)
	}
	answer.Neighbors, answer.NeighborsOmitted, err = q.neighborsOf(r, ours, window)
	return err
}

// filterFor gives nil if the query has no filter. Besides all that Who would read it as, the filter takes the bare name of a NIC or of a
// switch port, such as rail0.
func (q *question) filterFor(r *store.Run, window span.Span) (func(*place) bool, error) {
	name, s := cleanName(q.Filter)
	if name == "" {
		return nil, nil
	}
	// The name is read as of the run's time, and among the nodes of its cluster.
	asked := *q
	asked.window, asked.at = window, min(max(q.at, window.Since), window.Until-1)
	things, err := asked.thingsCalled(name + cmp.Or(s, inCluster(r.Cluster)).Suffix())
	if err != nil && !fabricapi.HasCode(err, fabricapi.NotFound, fabricapi.Invalid) {
		return nil, err
	}
	nic := cabling.NameOfNIC(name)
	return func(p *place) bool {
		if things == nil {
			return max(nic.Fit(p.nic), nic.Fit(p.port.NIC()), portname.FitPort(name, p.port.SwitchPort, p.port.SwitchPortAlias)) != portname.NoFit
		}
		return slices.ContainsFunc(things, func(t thing) bool { return t.has(p) })
	}, nil
}
