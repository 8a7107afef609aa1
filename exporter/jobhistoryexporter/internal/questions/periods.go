package questions

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file reads from a port's periods when it was measured, and when it had no link under a job.

const (
	// reportLag is how long news takes from a port to the history, once its agent may report.
	reportLag = 2 * porthealth.SampleInterval
	// settling is how long after a report the nodes' coverage may still be beginning. The history drops no record sooner than this.
	settling = time.Minute
	// shortestNoLink is more than a pod's own times can be off from when it had a NIC.
	shortestNoLink = span.Instant(5 * time.Second)
)

// periodReader has the periods of the ports of some nodes.
type periodReader struct {
	*question
	reports map[store.NodeID]store.HealthReport
	periods map[portKey][]store.Period
	// nodesKnown has, for each cluster, when every report reached the history.
	nodesKnown map[string]span.Set
	// removedUntil is the time by which episodes may have been removed.
	removedUntil span.Instant
}

func (q *question) readPeriods(nodes []store.NodeID, window span.Span) (*periodReader, error) {
	r := &periodReader{question: q, periods: map[portKey][]store.Period{}, nodesKnown: map[string]span.Set{}}
	if len(nodes) == 0 {
		return r, nil
	}
	for _, node := range nodes {
		known, err := q.know(record.SubjectNodes, inCluster(q.nodes[node].Cluster))
		if err != nil {
			return nil, err
		}
		r.nodesKnown[q.nodes[node].Cluster] = known.Known
	}
	periods, periodsErr := q.Periods(nodes, window)
	for _, p := range periods {
		key := portKey{p.Node, p.Port}
		r.periods[key] = append(r.periods[key], p)
	}
	var reportsErr, budgetErr error
	r.reports, reportsErr = q.HealthReports(nodes)
	_, r.removedUntil, budgetErr = q.HealthBudget()
	return r, cmp.Or(periodsErr, reportsErr, budgetErr)
}

// readLinkless is readPeriods for those of the nodes on which a wanted port had no link.
func (q *question) readLinkless(nodes []store.NodeID, window span.Span, wanted func(portKey) bool) (*periodReader, map[portKey]bool, error) {
	periods, err := q.PeriodsWithoutLink(nodes, window)
	if err != nil {
		return nil, nil, err
	}
	ports, with := map[portKey]bool{}, map[store.NodeID]bool{}
	for _, p := range periods {
		if key := (portKey{p.Node, p.Port}); wanted(key) {
			ports[key], with[p.Node] = true, true
		}
	}
	r, err := q.readPeriods(slices.Collect(maps.Keys(with)), window)
	return r, ports, err
}

// watchedUntil gives the time until which a node's open periods reach, and whether its agent is taken to run. A healthy node is silent
// for minutes, so its silence counts once it would have reported a fault, provided that such a report would have arrived.
func (r *periodReader) watchedUntil(node store.NodeID, mayHaveDied bool) (until span.Instant, runs bool) {
	report, now := r.reports[node], r.present.Now
	runs = r.agentRuns(report) && !mayHaveDied && r.nodesKnown[r.nodes[node].Cluster].Covers(span.Of(min(report.Received.Add(settling), now), now+1))
	if runs && now >= report.Reported.Add(porthealth.ReportPause+reportLag) {
		return now.Add(-reportLag), true
	}
	return report.Reported, runs
}

// watched is what a port's periods say of the times in during.
type watched struct {
	during span.Set
	// until and runs are what watchedUntil gives.
	until span.Instant
	runs  bool
	// measured is nil if the port never was. lacks has the kinds that it then had no counter for.
	measured []span.Span
	lacks    []porthealth.Kind
	// unmeasured has the other periods.
	unmeasured []store.Period
}

func (r *periodReader) watch(key portKey, during span.Set, mayHaveDied bool) watched {
	w := watched{during: during}
	w.until, w.runs = r.watchedUntil(key.node, mayHaveDied)
	for _, p := range r.periods[key] {
		if p.Until == span.Forever {
			p.Until = w.until
		}
		// A sample is of its whole second.
		switch p.Until = p.Until.Add(time.Second); {
		case !during.Overlaps(p.Span):
		case p.Problem == "":
			w.measured, w.lacks = append(w.measured, span.Of(max(p.Since, r.removedUntil), p.Until)), append(w.lacks, porthealth.SplitKinds(p.Lacks)...)
		default:
			w.unmeasured = append(w.unmeasured, p)
		}
	}
	for _, p := range w.unmeasured {
		if p.ClockBehind() {
			w.measured = during.Intersect(span.Union(w.measured...)).Without(p.Span)
		}
	}
	return w
}

// gaps gives the times in which the port was not measured. The present is never reported yet, so a time that goes on is judged as far as
// the reports reach.
func (w watched) gaps(goesOn bool) span.Set {
	rest := w.during.Without(w.measured...)
	if goesOn && w.runs && w.measured != nil {
		return rest.Without(span.Of(w.until.Add(time.Second), span.Forever))
	}
	return rest
}

// lostLinks gives a fault for each time in which the port had no link, while a job held it for w.during. The port is spare instead if
// nothing speaks for its use: the job is only inferred to be on it, and it has no known cable, was never measured and had no episode.
func (r *periodReader) lostLinks(key portKey, w watched, inferred, cabled bool, episodes []episode) (lost []episode, spare bool) {
	var noLink []span.Span
	for _, p := range w.unmeasured {
		if p.Problem == porthealth.NoLink {
			noLink = append(noLink, p.Span)
		}
	}
	if noLink != nil && inferred && !cabled && w.measured == nil && !slices.ContainsFunc(episodes, func(e episode) bool { return w.during.Overlaps(e.lasted) }) {
		return nil, true
	}
	for _, s := range span.Union(noLink...) {
		under := w.during.Intersect(span.Set{s})
		e := episode{lasted: under[0].Hull(under[len(under)-1]), Episode: fabricapi.Episode{
			NIC: key.name, Kind: porthealth.LinkDown, Class: porthealth.Fault, From: s.Since.Time(), Until: s.Until.Add(-time.Second).Time(),
			Ongoing: s.Until > w.until && r.agentRuns(r.reports[key.node]),
		}}
		if e.lasted.Until-e.lasted.Since < shortestNoLink {
			continue
		}
		if e.Ongoing {
			e.lasted.Until = w.during[len(w.during)-1].Until
		}
		lost = append(lost, e)
	}
	return lost, false
}

// lostUnder is lostLinks for one place of a holding, within the window.
func (r *periodReader) lostUnder(h heldPort, window span.Span, episodes []episode) []episode {
	lost, _ := r.lostLinks(h.portKey, r.watch(h.portKey, span.Union(h.Intersect(window)), false), h.inferred, h.cabled, episodes)
	return lost
}

// heldPort is a physical port, for the time in which a holding had it.
type heldPort struct {
	portKey
	span.Span
	inferred, cabled bool
}

func (p *placed) heldPort() heldPort {
	return heldPort{portKey{p.node, p.port.Name}, p.Span, p.inferred, p.port.Switch != ""}
}
