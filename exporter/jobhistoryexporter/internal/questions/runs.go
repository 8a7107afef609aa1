package questions

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	// runsInABatch is how many runs a search looks into at once.
	runsInABatch = 64
	// countingEffort is how many holdings a search reads, once its page is full, to count the runs that it leaves out.
	countingEffort = 10_000
)

// Jobs implements fabricapi.History.
func (h *History) Jobs(ctx context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return ask(ctx, h, h.broad, query, func(q *question) (*fabricapi.JobList, error) {
		scope, scopeErr := q.scope()
		filter, filterErr := q.runFilter(scope)
		if err := cmp.Or(scopeErr, filterErr); err != nil {
			return nil, err
		}
		runs, omitted, err := q.RunsIn(q.window, filter, q.pageOfRuns())
		if err = errors.Join(err, q.restOn(record.SubjectJobs, scope)); err != nil {
			return nil, err
		}
		answers, err := q.describeRuns(runs)
		return &fabricapi.JobList{Moment: q.moment(), Runs: answers, Omitted: omitted}, err
	})
}

// scope gives the cluster that the query is narrowed to, as that spells its name.
func (q *question) scope() (fabricapi.Scope, error) {
	if q.Cluster == "" {
		return fabricapi.Scope{}, nil
	}
	clusters, err := q.Clusters()
	if i := slices.IndexFunc(clusters, inCluster(q.Cluster).Has); i >= 0 {
		return inCluster(clusters[i]), err
	}
	return fabricapi.Scope{}, cmp.Or(err, notFound("cluster", q.Cluster, slices.DeleteFunc(clusters, func(name string) bool { return name == "" })))
}

func (q *question) runFilter(scope fabricapi.Scope) (store.RunFilter, error) {
	filter := store.RunFilter{Cluster: scope.Cluster, Namespace: q.Namespace, Queue: q.Queue, User: q.User, Account: q.Account}
	for _, state := range slices.Compact(slices.Sorted(slices.Values(q.States))) {
		switch state = strings.ToLower(state); {
		case !slices.Contains(fabricapi.RunStates(), state):
			return filter, fabricapi.Errorf(fabricapi.Invalid, "%.60q is no state; write %s", state, strings.Join(fabricapi.RunStates(), ", "))
		case state == fabricapi.StateStarting:
			filter.Starting = true
		case state == fabricapi.StateNotStarted:
			filter.NotStarted = true
		default:
			filter.States = append(filter.States, state)
		}
	}
	return filter, nil
}

// describeRuns counts what each run held at the time asked for or, if it did not run then, all that it ever held.
func (q *question) describeRuns(runs []store.Run) ([]fabricapi.Run, error) {
	var running, uncounted []int64
	for i := range runs {
		if r := &runs[i]; r.Overlaps(q.at.Span()) {
			running = append(running, r.ID)
		} else if !r.Finished() {
			uncounted = append(uncounted, r.ID)
		}
	}
	then, err := q.Counts(running, q.at.Span())
	if err != nil {
		return nil, err
	}
	ever, err := q.Counts(uncounted, span.Always())
	answers := make([]fabricapi.Run, len(runs))
	for i := range runs {
		r := &runs[i]
		if answers[i] = describeRun(r); r.Overlaps(q.at.Span()) {
			answers[i].Nodes, answers[i].NICs = then[r.ID].Nodes, then[r.ID].NICs
		} else if !r.Finished() {
			answers[i].Nodes, answers[i].NICs = ever[r.ID].Nodes, ever[r.ID].NICs
		}
	}
	return answers, err
}

func describeRun(r *store.Run) fabricapi.Run {
	answer := fabricapi.Run{
		ID: r.RunID, Cluster: r.Cluster, Namespace: r.Namespace, Name: r.Name, Kind: r.Kind, Queue: r.Queue, Labels: r.Labels,
		User: r.User, Account: r.Account, Aliases: r.Aliases,
		State: r.State, Reason: r.Reason, Start: r.Start.Time(), End: r.End.Time(), Nodes: r.Nodes, NICs: r.NICs,
	}
	if r.State == "" {
		answer.State, answer.Start, answer.End = fabricapi.StateStarting, r.Since.Time(), r.Span.End()
		if r.Until != span.Forever {
			answer.State = fabricapi.StateNotStarted
		}
	}
	return answer
}

// search finds the runs that had certain places on some nodes.
type search struct {
	nodes  []store.NodeID
	window span.Span
	page   store.Page
	// except is a run to leave out, or 0.
	except int64
	// keep gives those of a holding's places that are sought.
	keep func(*store.Holding, []placed) []placed
	// found is called with those, for each holding of a run on the page.
	found func(*store.Holding, []placed) error
}

// search gives the page's runs, newest first, and counts those after it. Past countingEffort, any run on the nodes counts.
func (q *question) search(s search) (answers []fabricapi.Run, ids []int64, omitted int, err error) {
	s.nodes = q.withUnnamed(s.nodes)
	candidates, err := q.RunsOn(s.nodes, s.window)
	if err != nil {
		return nil, nil, 0, err
	}
	candidates = slices.DeleteFunc(candidates, func(id int64) bool { return id == s.except })

	// ranks has the place in the whole list of each run that is in it.
	ranks, end, effort := map[int64]int{}, s.page.Offset+s.page.Limit, 0
	onPage := func(run int64) bool { return s.page.Offset <= ranks[run] && ranks[run] < end }
	settled := func(o store.Outline) bool {
		_, ranked := ranks[o.Run]
		return ranked && !onPage(o.Run)
	}
	visit := func(h *store.Holding, places []placed) error {
		if len(ranks) >= end {
			effort++
		}
		if places = s.keep(h, places); len(places) == 0 {
			return nil
		}
		if _, ranked := ranks[h.Run]; !ranked {
			if ranks[h.Run] = len(ranks); onPage(h.Run) {
				ids = append(ids, h.Run)
			}
		}
		if !onPage(h.Run) {
			return nil
		}
		return s.found(h, places)
	}
	for len(candidates) > 0 && effort < countingEffort {
		batch := candidates[:min(len(candidates), runsInABatch)]
		outlines, err := q.Outlines(batch, s.nodes, s.window)
		if err = errors.Join(err, q.sortByNode(outlines)); err != nil {
			return nil, nil, 0, err
		}
		slices.SortStableFunc(outlines, func(a, b store.Outline) int { return slices.Index(batch, a.Run) - slices.Index(batch, b.Run) })
		if err := q.eachHolding(outlines, s.window, settled, visit); err != nil {
			return nil, nil, 0, err
		}
		candidates = candidates[len(batch):]
	}
	runs, err := q.Runs(ids)
	if err != nil {
		return nil, nil, 0, err
	}
	ids = ids[:0]
	for i := range runs {
		ids = append(ids, runs[i].ID)
	}
	answers, err = q.describeRuns(runs)
	return answers, ids, max(len(ranks)-end, 0) + len(candidates), err
}
