package jobhistoryexporter

import (
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// saveJob is save for a job's record.
func (tx *txn) saveJob(e entry) (repeat bool, err error) {
	job, at := e.job, e.at
	r := &run{cluster: e.cluster, runID: job.ID, firstReport: forever}
	found, err := tx.row(selectRuns+"WHERE run_id = $1 AND cluster = $2", r.runID, r.cluster).into(r.columns()...)
	if err != nil {
		return false, err
	}
	if !found {
		// A late copy of a removed run's start would leave it open for ever.
		if horizon, err := tx.horizon(); err != nil || at <= horizon {
			return false, err
		}
	}
	newest := at > r.described
	r.describe(job, at)
	if err := tx.placeRun(r); err != nil {
		return false, err
	}
	if !found {
		err = tx.saveRun(r)
	} else if newest || r.state.Final() {
		err = tx.confirm(r)
	}
	if err != nil {
		return false, err
	}

	if len(job.MACs) > 0 && (job.Tenant || len(job.Nodes) == 0) {
		if _, err := tx.insertHolders(r, []itemKey{anywhereKey}); err != nil {
			return false, err
		}
	}
	var listed items
	if e.name == record.JobFinished {
		listed = itemsOf(job)
	} else {
		changed, err := tx.report(r, itemsOf(job), at, e.name == record.JobStarted)
		if err != nil {
			return false, err
		}
		repeat = newest && !changed && !job.Tenant
	}
	if r.state.Final() {
		if err := tx.approximate(r, listed); err != nil {
			return false, err
		}
	}
	return repeat, tx.saveRun(r)
}

// report makes the run hold these items and no others, from a record's timestamp until the next record's.
func (tx *txn) report(r *run, held items, at instant, isStart bool) (changed bool, err error) {
	if slices.Contains(r.timestamps, at) {
		return false, nil
	}
	reported := span{at, r.timestamps.after(at)}
	if r.timestamps = r.timestamps.with(at); at < r.firstReport {
		r.firstReport, r.firstIsStart = at, isStart
	}
	// Groups that only touch the span are needed too, to be joined with it.
	groups, err := tx.groups(r, span{at - 1, min(reported.until, forever-1) + 1})
	if err != nil {
		return false, err
	}
	groups = slices.DeleteFunc(groups, group.approximate)
	var before []item
	for _, g := range groups {
		if g.since > at {
			reported.until = min(reported.until, g.since)
		} else if g.until > at {
			reported.until = min(reported.until, g.until)
			before = append(before, g.items...)
		}
	}
	previous := newItems(before)
	if slices.Equal(previous, held) {
		return false, nil
	}
	if err := tx.replaceGroups(r, groups, regroup(groups, held, reported)); err != nil {
		return false, err
	}
	return true, tx.addHolder(r, slices.DeleteFunc(held, func(i item) bool {
		_, known := slices.BinarySearchFunc(previous, i, compareItems)
		return known
	}))
}

// regroup gives the groups as they are if just these items were held during the reported span.
func regroup(groups []group, held items, reported span) map[span][]item {
	spans := make(map[item][]span, len(held))
	for _, i := range held {
		spans[i] = []span{reported}
	}
	for _, g := range groups {
		rest := g.without(reported)
		for _, i := range g.items {
			spans[i] = append(spans[i], rest...)
		}
	}
	after := map[span][]item{}
	for i, parts := range spans {
		for _, s := range union(parts) {
			after[s] = append(after[s], i)
		}
	}
	return after
}

// approximate keeps, of all that a finished run's records list, what none shows it holding between its start and its end.
func (tx *txn) approximate(r *run, listed items) error {
	groups, err := tx.groups(r, always())
	if err != nil {
		return err
	}
	var before []group
	shown, known := map[item]bool{}, map[item]bool{}
	candidates := slices.Clone(listed)
	for _, g := range groups {
		if g.approximate() {
			before = append(before, g)
		}
		during := !g.approximate() && !r.clip(g.span).empty()
		for _, i := range g.items {
			if known[i.bare()] = true; during {
				shown[i.bare()] = true
			} else {
				candidates = append(candidates, i)
			}
		}
	}
	placed := map[item]bool{}
	for _, i := range candidates {
		if i != i.bare() {
			placed[i.bare()] = true
		}
	}
	after := map[span][]item{}
	if rest := slices.DeleteFunc(candidates, func(i item) bool { return shown[i.bare()] || placed[i] }); len(rest) > 0 {
		after[always()] = rest
	}
	if err := tx.replaceGroups(r, before, after); err != nil {
		return err
	}
	return tx.addHolder(r, slices.DeleteFunc(listed, func(i item) bool { return known[i.bare()] }))
}
