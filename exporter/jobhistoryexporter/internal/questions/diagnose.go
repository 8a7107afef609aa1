package questions

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/questions/diagnosis"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// Diagnose implements fabricapi.History.
func (h *History) Diagnose(ctx context.Context, query fabricapi.Query) (*fabricapi.Diagnosis, error) {
	since := query.Since
	if query.Since = (time.Time{}); len(query.Names) == 0 || len(query.Names) > fabricapi.MaxDiagnosed {
		return nil, fabricapi.Errorf(fabricapi.Invalid, "give from 1 to %d jobs", fabricapi.MaxDiagnosed)
	}
	in := h.broad
	if len(query.Names) > 1 {
		in = h.wide
	}
	return ask(ctx, h, in, query, func(q *question) (*fabricapi.Diagnosis, error) {
		runs, err := q.resolveRuns()
		if err != nil {
			return nil, err
		}
		answer, jobs := &fabricapi.Diagnosis{At: q.moment().At, Jobs: make([]fabricapi.JobDiagnosis, len(runs))}, make([]diagnosis.Job, len(runs))
		for i := range runs {
			if answer.Jobs[i], jobs[i], err = q.diagnose(&runs[i], span.InstantOf(since)); err != nil {
				return nil, err
			}
		}
		answer.Shared, err = q.sharedBy(runs, jobs)
		return answer, err
	})
}

// resolveRuns gives each once.
func (q *question) resolveRuns() (runs []store.Run, err error) {
	for _, typed := range q.Names {
		r, err := q.resolveRun(strings.TrimSpace(typed))
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(runs, func(other store.Run) bool { return other.ID == r.ID }) {
			runs = append(runs, *r)
		}
	}
	return runs, nil
}

// sharedBy compares the jobs of all clusters, which may have a switch in common.
func (q *question) sharedBy(runs []store.Run, jobs []diagnosis.Job) (_ []fabricapi.SharedThing, err error) {
	if len(jobs) < 2 {
		return nil, nil
	}
	severalClusters := slices.ContainsFunc(runs, func(r store.Run) bool { return r.Cluster != runs[0].Cluster })
	nodes := map[string]int{}
	for i := range jobs {
		if severalClusters {
			jobs[i].Cluster = runs[i].Cluster
		}
		if _, counted := nodes[jobs[i].Cluster]; counted {
			continue
		}
		if nodes[jobs[i].Cluster], err = q.CountInventories(runs[i].Cluster, q.at); err != nil {
			return nil, err
		}
	}
	return diagnosis.Shared(jobs, diagnosis.Fabric{Nodes: nodes, NodesOn: func(name string) (int, error) {
		switches, err := q.switchesOf(portname.Host(name))
		for _, sw := range switches {
			if sw.Name == name {
				return len(nodesOfCables(sw.Cables)), err
			}
		}
		return 0, err
	}})
}

func (q *question) diagnose(r *store.Run, since span.Instant) (answer fabricapi.JobDiagnosis, job diagnosis.Job, err error) {
	// What its pods do after its end did not hurt it.
	window := span.Of(max(r.Since, since), min(r.Until, q.at+1, q.present.Now+1))
	job = diagnosis.Job{Completed: r.State == string(record.Completed)}
	if r.Finished() && r.End <= q.at {
		job.End, window.Until = r.End.Time(), min(window.Until, r.End+1)
	}
	if since >= window.Until && since > r.Since {
		return answer, job, fabricapi.Errorf(fabricapi.Invalid, "that run of %s was over before the time that `since` gives", r.Name)
	}
	window.Since = min(window.Since, window.Until)
	job.Until = (window.Until - 1).Time()
	described, runErr := q.describeRuns([]store.Run{*r})
	uses, podEnds, usesErr := q.usesOf(r, window)
	known, knownErr := q.know(record.SubjectJobs, inCluster(r.Cluster))
	if err = cmp.Or(runErr, usesErr, knownErr); err != nil {
		return answer, job, err
	}
	// Kubernetes has whole seconds, so a job seems to begin a little before a collector that was started with it.
	unwatched := span.Set{span.Of(window.Since.Add(time.Second), window.Until)}.Without(known.Known.Intersect(span.Set{q.kept})...)
	answer = fabricapi.JobDiagnosis{
		Run: described[0], From: window.Since.Time(), Until: window.Until.Time().Truncate(time.Second),
		Unwatched: changedIn(unwatched, uses, window),
	}
	m, err := q.newMeasuring(r, uses, window, job.End.IsZero() && r.Until > q.at)
	if err != nil {
		return answer, job, err
	}
	job.Ports, job.PodEnds = m.ports(), podEnds
	result := diagnosis.Judge(job, q.pageOfRuns().Limit)
	answer.Suspects, answer.SuspectsOmitted, answer.Unblamed = result.Suspects, result.Omitted, result.Unblamed
	answer.Unmeasured, answer.Lacking, answer.ConfirmedUntil = m.unmeasured(), m.lacking, m.confirmedUntil.Time()
	answer.Ports, answer.CleanPorts, answer.Spare = len(job.Ports), result.Clean, slices.SortedFunc(slices.Values(m.spare), portname.Compare)
	answer.Verdict = verdictOf(answer)
	return answer, job, nil
}

// changedIn reports whether a run took or gave up a port in a time that was not watched. It may then have had others too.
func changedIn(unwatched span.Set, uses map[portKey]*portUse, window span.Span) bool {
	for _, use := range uses {
		for _, held := range use.held {
			for _, edge := range []span.Instant{held.Since, held.Until} {
				if edge > window.Since && edge < window.Until && unwatched.Overlaps(span.Of(edge.Add(-time.Second), edge+1)) {
					return true
				}
			}
		}
	}
	return false
}

func verdictOf(d fabricapi.JobDiagnosis) fabricapi.Verdict {
	switch {
	case len(d.Suspects) > 0:
		return fabricapi.VerdictSuspect
	case d.Ports == 0 || d.Unmeasured != nil || d.Unwatched:
		return fabricapi.VerdictNotKnown
	case slices.ContainsFunc(d.Unblamed, func(u fabricapi.Unblamed) bool { return u.Cause == fabricapi.Unexplained }):
		return fabricapi.VerdictNotKnown
	}
	return fabricapi.VerdictClean
}

// portUse is a run's use of a physical port or, if that has no name, of a node whose ports are not known.
type portUse struct {
	held []span.Span
	// cables has the switch port of each of held.
	cables    [][2]string
	linkLayer string
	came      span.Instant
	inferred  bool
	// unconfirmed is set if its pod's node has not said that the pod ended, so that the node may have died.
	unconfirmed bool
}

// usesOf gives the ports that a run had in the window, and when its pods ended or, without pods, when it left its nodes.
func (q *question) usesOf(r *store.Run, window span.Span) (uses map[portKey]*portUse, podEnds []fabricapi.Mishap, err error) {
	if window.Empty() {
		return nil, nil, nil
	}
	outlines, err := q.Outlines([]int64{r.ID}, nil, window)
	if err = cmp.Or(err, q.sortByNode(outlines)); err != nil {
		return nil, nil, err
	}
	uses, lastOfPod := make(map[portKey]*portUse, len(outlines)), map[string]store.Holding{}
	err = q.eachHolding(outlines, window, skipNone, func(h *store.Holding, places []placed) error {
		if last, found := lastOfPod[h.Holder]; !h.FromEvents() && (!found || h.Until > last.Until) {
			lastOfPod[h.Holder] = store.Holding{Outline: h.Outline, Pod: h.Pod}
		}
		for i := 0; i < len(places) && h.NICs != ""; i++ {
			p := &places[i]
			use := uses[portKey{p.node, p.port.Name}]
			if use == nil {
				use = &portUse{linkLayer: p.port.LinkLayer, came: h.Since, inferred: true}
				uses[portKey{p.node, p.port.Name}] = use
			}
			use.held, use.cables = append(use.held, p.Intersect(window)), append(use.cables, [2]string{p.port.Switch, p.port.SwitchPort})
			use.came, use.inferred = min(use.came, h.Since), use.inferred && (p.inferred || p.port.Name == "")
			lingers := h.Until == span.Forever && r.Finished() && r.State != string(record.Completed)
			use.unconfirmed = use.unconfirmed || h.Unconfirmed != span.Forever || lingers
		}
		return nil
	})
	for _, h := range lastOfPod {
		if end := min(h.Until, h.Unconfirmed); end <= q.at {
			podEnds = append(podEnds, fabricapi.Mishap{Time: end.Time(), Pod: h.Pod, Node: q.nodes[h.Node].Name})
		}
	}
	slices.SortFunc(podEnds, func(a, b fabricapi.Mishap) int {
		return cmp.Or(a.Time.Compare(b.Time), portname.Compare(a.Pod, b.Pod), portname.Compare(a.Node, b.Node))
	})
	return uses, podEnds, err
}
