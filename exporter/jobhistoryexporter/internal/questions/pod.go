package questions

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// podThings takes a pod's name, with or without its namespace before it and its domain after it.
// Of several namesakes it gives those that existed at the time asked for, if any did.
func (q *question) podThings(typed string, s fabricapi.Scope) ([]thing, error) {
	name := fabricapi.ParseName(strings.ToLower(typed))
	outlines, err := q.OutlinesOfPod(name.Name)
	if host, _, hasDomain := strings.Cut(name.Name, "."); hasDomain && outlines == nil && err == nil && !strings.ContainsAny(name.Name, separators) {
		name.Name = host
		outlines, err = q.OutlinesOfPod(host)
	}
	if err != nil || outlines == nil {
		return nil, err
	}
	ofRun := map[int64][]store.Outline{}
	var ids []int64
	for _, o := range outlines {
		ofRun[o.Run], ids = append(ofRun[o.Run], o), append(ids, o.Run)
	}
	runs, err := q.Runs(ids)
	var things []thing
	for _, r := range runs {
		if !s.Has(r.Cluster) || name.Namespace != "" && name.Namespace != r.Namespace {
			continue
		}
		shared := slices.ContainsFunc(runs, func(other store.Run) bool { return other.Cluster != r.Cluster })
		full := fabricapi.FullName(r.Namespace, name.Name) + fabricapi.Scope{Cluster: r.Cluster, Set: shared}.Suffix()
		i := slices.IndexFunc(things, func(t thing) bool { return t.name == full })
		if i < 0 {
			i, things = len(things), append(things, thing{kind: fabricapi.ThingPod, name: full})
		}
		things[i].outlines = append(things[i].outlines, ofRun[r.ID]...)
	}
	for i := range things {
		q.completePod(&things[i])
	}
	if existing := slices.DeleteFunc(slices.Clone(things), func(t thing) bool { return t.latest != nil }); len(existing) > 0 {
		things = existing
	}
	return things, cmp.Or(err, q.loadNodesOf(outlines))
}

func (q *question) completePod(t *thing) {
	own := map[store.HoldingID]bool{}
	for _, o := range t.outlines {
		own[o.ID] = true
	}
	t.nodes = nodesOf(t.outlines)
	t.has = func(p *place) bool { return own[p.holding] }
	if t.isOwn = t.has; !slices.ContainsFunc(t.outlines, func(o store.Outline) bool { return o.Overlaps(q.window) }) {
		t.latest = newestOn(t.nodes, t.outlines)
	}
}
