package questions

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/questions/diagnosis"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file works out for which of a run's time each of its ports was measured, and what was found.

const (
	// reportLag is how long news takes from a port to the history, once its agent may report.
	reportLag = 2 * porthealth.SampleInterval
	// settling is how long after a report the nodes' coverage may still be beginning. The history drops no record sooner than this.
	settling = time.Minute
	// shortestNoLink is more than a pod's own times can be off from when it had a NIC.
	shortestNoLink = span.Instant(5 * time.Second)
)

// measuring has what the history knows of the health of a run's ports.
type measuring struct {
	*question
	uses     map[portKey]*portUse
	running  bool
	reports  map[store.NodeID]store.HealthReport
	periods  map[portKey][]store.Period
	episodes map[portKey][]episode
	// nodesKnown is when every report reached the history, and removedUntil the time by which episodes may have been removed.
	nodesKnown   span.Set
	removedUntil span.Instant

	// These gather the results.
	gaps           map[string]*fabricapi.Unmeasured
	lacking        map[porthealth.Kind]int
	confirmedUntil span.Instant
	spare          []string
}

func (q *question) newMeasuring(r *store.Run, uses map[portKey]*portUse, window span.Span, running bool) (*measuring, error) {
	m := &measuring{
		question: q, uses: uses, running: running, periods: make(map[portKey][]store.Period, len(uses)),
		gaps: map[string]*fabricapi.Unmeasured{}, lacking: map[porthealth.Kind]int{}, confirmedUntil: span.Forever,
	}
	// onUnnamed joins, for each node, the uses that name no port of it.
	nodes, onUnnamed := map[store.NodeID]bool{}, map[store.NodeID]*portUse{}
	for key, use := range uses {
		if nodes[key.node] = true; use.inferred {
			other := cmp.Or(onUnnamed[key.node], &portUse{came: use.came})
			held := span.Set(other.held).With(use.held...)
			onUnnamed[key.node] = &portUse{
				held: held, cables: make([][2]string, len(held)), came: min(use.came, other.came), inferred: true, unconfirmed: use.unconfirmed || other.unconfirmed,
			}
		}
	}
	ids := slices.Sorted(maps.Keys(nodes))
	periods, periodsErr := q.Periods(ids, window)
	for _, p := range periods {
		key := portKey{p.Node, p.Port}
		// No inventory has such a port, and no pod says which of them it uses.
		if use := onUnnamed[p.Node]; p.RDMAOnly && use != nil && uses[key] == nil {
			uses[key] = use
		}
		m.periods[key] = append(m.periods[key], p)
	}
	known, knownErr := q.know(record.SubjectNodes, inCluster(r.Cluster))
	m.nodesKnown = known.Known
	var reportsErr, episodesErr, budgetErr error
	m.reports, reportsErr = q.HealthReports(ids)
	m.episodes, episodesErr = q.episodesOn(ids, span.Of(r.Since.Add(-lookBack), window.Until))
	_, m.removedUntil, budgetErr = q.HealthBudget()
	return m, cmp.Or(periodsErr, knownErr, reportsErr, episodesErr, budgetErr)
}

// watchedUntil gives the time until which a node's open periods reach, and whether its agent is taken to run. A healthy node is silent
// for minutes, so its silence counts once it would have reported a fault, provided that such a report would have arrived.
func (m *measuring) watchedUntil(node store.NodeID, use *portUse) (until span.Instant, runs bool) {
	report, now := m.reports[node], m.present.Now
	runs = m.agentRuns(report) && !use.unconfirmed && m.nodesKnown.Covers(span.Of(min(report.Received.Add(settling), now), now+1))
	if runs && now >= report.Reported.Add(porthealth.ReportPause+reportLag) {
		return now.Add(-reportLag), true
	}
	return report.Reported, runs
}

// ports gives the run's, by node and name.
func (m *measuring) ports() (ports []*diagnosis.Port) {
	for _, key := range m.portsInOrder() {
		use := m.uses[key]
		port := &diagnosis.Port{Came: use.came.Time(), SuspectPort: fabricapi.SuspectPort{Node: m.nodes[key.node].Name, NIC: key.name, LinkLayer: use.linkLayer, Inferred: use.inferred}}
		held := span.Union(use.held...)
		if key.name == "" {
			m.addGap("the history does not know the node's ports", cmp.Or(port.Node, "an unknown node"), held)
			continue
		}
		first := span.Always()
		episodes := m.episodes[key]
		for _, e := range episodes {
			if held.Overlaps(e.lasted) {
				port.Episodes, first = append(slices.Grow(port.Episodes, len(episodes)-len(port.Episodes)), e.Episode), e.lasted
			} else if e.Class == porthealth.Fault && e.lasted.Until <= use.came && e.lasted.Until > use.came.Add(-lookBack) {
				port.EarlierFaults++
			}
		}
		cable := use.cables[max(slices.IndexFunc(use.held, first.Overlaps), 0)]
		if port.Switch, port.SwitchPort = cable[0], cable[1]; m.measure(key, port, held) {
			ports = append(ports, port)
		}
	}
	return ports
}

// portsInOrder sorts the nodes and then each one's ports, as comparing the nodes' names for every pair of ports is slow.
func (m *measuring) portsInOrder() []portKey {
	namesOn := map[store.NodeID][]string{}
	for key := range m.uses {
		namesOn[key.node] = append(namesOn[key.node], key.name)
	}
	keys := make([]portKey, 0, len(m.uses))
	byName := func(a, b store.NodeID) int { return portname.Compare(m.nodes[a].Name, m.nodes[b].Name) }
	for _, node := range slices.SortedFunc(maps.Keys(namesOn), byName) {
		slices.SortFunc(namesOn[node], portname.Compare)
		for _, name := range namesOn[node] {
			keys = append(keys, portKey{node, name})
		}
	}
	return keys
}

// measure fills in how far the port was measured. It reports false for a port that seems to be spare: it is only inferred, had
// no link, and has never been known to have a cable.
func (m *measuring) measure(key portKey, port *diagnosis.Port, held span.Set) (used bool) {
	use, report := m.uses[key], m.reports[key.node]
	until, runs := m.watchedUntil(key.node, use)
	var measured, noLink []span.Span
	var lacks []porthealth.Kind
	periods := m.periods[key]
	for i := range periods {
		p := &periods[i]
		if p.Until == span.Forever {
			p.Until = until
		}
		// A sample is of its whole second.
		switch p.Until = p.Until.Add(time.Second); {
		case !held.Overlaps(p.Span):
		case p.Problem == "":
			measured, lacks = append(measured, span.Of(max(p.Since, m.removedUntil), p.Until)), append(lacks, porthealth.SplitKinds(p.Lacks)...)
		case p.Problem == porthealth.NoLink:
			noLink = append(noLink, p.Span)
		}
	}
	if port.Known = measured != nil; port.Inferred && noLink != nil && !port.Known && port.Episodes == nil && port.Switch == "" {
		m.spare = append(m.spare, port.Node+"/"+port.NIC)
		return false
	}
	for _, s := range span.Union(noLink...) {
		if under := held.Intersect(span.Set{s}); under[len(under)-1].Until-under[0].Since >= shortestNoLink {
			port.Episodes = append(port.Episodes, fabricapi.Episode{
				NIC: port.NIC, Kind: porthealth.LinkDown, Class: porthealth.Fault, Ongoing: s.Until > until, From: s.Since.Time(), Until: s.Until.Add(-time.Second).Time(),
			})
		}
	}
	slices.Sort(lacks)
	for _, kind := range slices.Compact(lacks) {
		m.lacking[kind]++
	}
	if held[len(held)-1].Until > report.Reported.Add(time.Second) && runs {
		m.confirmedUntil = min(m.confirmedUntil, report.Reported)
	}
	rest := held.Without(measured...)
	// The present is never reported yet, so a job that runs is judged as far as the reports reach.
	if tail := span.Of(until.Add(time.Second), span.Forever); m.running && runs && port.Known {
		rest = rest.Without(tail)
	}
	if port.Measured = len(rest) == 0; !port.Measured {
		m.addGap(m.reasonFor(rest, periods, report, runs), port.Node+"/"+port.NIC, rest)
	}
	return true
}

// reasonFor says why a port was not measured at the end of the given times.
func (m *measuring) reasonFor(rest span.Set, periods []store.Period, report store.HealthReport, runs bool) string {
	var latest store.Period
	for _, p := range periods {
		if p.Problem != "" && rest.Overlaps(p.Span) && p.Since >= latest.Since {
			latest = p
		}
	}
	switch end := rest[len(rest)-1].Until; {
	case latest.Problem != "":
		return latest.Problem
	case end <= m.removedUntil:
		return "the episodes of that time have been removed"
	case report.Reported == 0:
		return "no agent has reported on it; `fabricctl check` says more"
	case end <= report.Reported.Add(time.Second):
		return "no agent watched it then"
	case runs:
		return "its next report is not due yet; ask again in a minute"
	case report.Stopped:
		return "its agent has stopped"
	}
	return "its node has not reported since"
}

func (m *measuring) addGap(reason, port string, during span.Set) {
	from, until := during[0].Since.Time(), during[len(during)-1].Until.Time().Truncate(time.Second)
	gap := m.gaps[reason]
	if gap == nil {
		gap = &fabricapi.Unmeasured{Reason: reason, From: from, Until: until}
		m.gaps[reason] = gap
	}
	gap.Ports = append(gap.Ports, port)
	if from.Before(gap.From) {
		gap.From = from
	}
	if until.After(gap.Until) {
		gap.Until = until
	}
}

// unmeasured gives the gaps that ports has found, with the fewest ports first: a node that is silent by itself is a clue.
func (m *measuring) unmeasured() (all []fabricapi.Unmeasured) {
	for _, gap := range m.gaps {
		slices.SortFunc(gap.Ports, portname.Compare)
		all = append(all, *gap)
	}
	slices.SortFunc(all, func(a, b fabricapi.Unmeasured) int {
		return cmp.Or(len(a.Ports)-len(b.Ports), cmp.Compare(a.Reason, b.Reason))
	})
	return all
}
