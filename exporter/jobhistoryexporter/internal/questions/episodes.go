package questions

import (
	"cmp"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/store"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/porthealth"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file reads the episodes of ports, and marks the ports in other answers with them.

// lookBack is how long before a moment, or before a job, a port's faults are still worth telling.
const lookBack = 24 * time.Hour

// episode is one as answers give it, with the time in which it can have hurt.
type episode struct {
	fabricapi.Episode
	lasted span.Span
	// open is set until the port has been well for a while.
	open bool
}

// episodesOn gives those that reach into the window, each port's newest first.
func (q *question) episodesOn(nodes []store.NodeID, window span.Span) (map[portKey][]episode, error) {
	rows, err := q.Episodes(nodes, window)
	var withOpen []store.NodeID
	for i := range rows {
		if rows[i].Until == span.Forever {
			withOpen = append(withOpen, rows[i].Node)
		}
	}
	if err != nil {
		return nil, err
	}
	reports, err := q.HealthReports(slices.Compact(withOpen))
	// A storm has tens of thousands, so the ports' slices are parts of one.
	all, byPort := make([]episode, 0, len(rows)), map[portKey][]episode{}
	for i, row := range rows {
		e := episode{lasted: span.Lasting(row.Since, row.Seen), Episode: fabricapi.Episode{
			NIC: row.Port, Kind: row.Kind, Class: row.Kind.Class(), From: row.Since.Time(), Until: row.Seen.Time(),
			Counter: row.Counter, Amount: row.Amount, Threshold: row.Threshold,
		}}
		// Nothing is known of an episode once its agent has gone.
		report := reports[row.Node]
		if e.open = row.Until == span.Forever && q.agentRuns(report); e.open && row.Seen == report.Reported {
			e.Ongoing = true
			e.lasted.Until = span.Forever
		}
		if e.lasted.Overlaps(window) {
			all = append(all, e)
		}
		if lastOfPort := i+1 == len(rows) || rows[i+1].Node != row.Node || rows[i+1].Port != row.Port; lastOfPort && len(all) > 0 {
			byPort[portKey{row.Node, row.Port}], all = slices.Clip(all), all[len(all):]
		}
	}
	return byPort, err
}

// agentRuns reports whether the agent of a node's last report is taken to run now.
func (q *question) agentRuns(report store.HealthReport) bool {
	return !report.Stopped && q.present.Now < report.Reported.Add(porthealth.Overdue)
}

// troubleWindow is the time whose episodes mark a port: the span that was asked for, or the day before the moment.
func (q *question) troubleWindow(since time.Time) span.Span {
	if since.IsZero() {
		return span.Of(q.at.Add(-lookBack), q.at+1)
	}
	return span.Of(span.InstantOf(since), q.at+1)
}

// troubleOn gives the episodes in the troubleWindow, with the links that were lost under a job. portOf gives nil for a port that is not wanted.
func (q *question) troubleOn(nodes []store.NodeID, since time.Time, portOf func(portKey) *record.Port) (map[portKey][]episode, error) {
	window := q.troubleWindow(since)
	episodes, episodesErr := q.episodesOn(nodes, window)
	periods, linkless, err := q.readLinkless(nodes, window, func(key portKey) bool { return portOf(key) != nil })
	if err = cmp.Or(episodesErr, err); err != nil || len(linkless) == 0 {
		return episodes, err
	}
	// Every node may have a spare port, so the past jobs are read only for a port that has a cable or has had a link.
	var inUse, spare []store.NodeID
	for key := range linkless {
		if portOf(key).Switch != "" || slices.ContainsFunc(periods.periods[key], func(p store.Period) bool { return p.Problem == "" }) {
			inUse = append(inUse, key.node)
		} else {
			spare = append(spare, key.node)
		}
	}
	outlines, pastErr := q.OutlinesOn(q.withUnnamed(inUse), window)
	present, presentErr := q.OutlinesOn(q.withUnnamed(spare), q.at.Span())
	outlines = append(outlines, present...)
	if err = cmp.Or(pastErr, presentErr, q.sortByNode(outlines)); err != nil {
		return nil, err
	}
	lost := map[portKey][]episode{}
	err = q.eachHolding(outlines, window, skipNone, func(_ *store.Holding, places []placed) error {
		for i := range places {
			if held := places[i].heldPort(); linkless[held.portKey] {
				lost[held.portKey] = append(lost[held.portKey], periods.lostUnder(held, window, episodes[held.portKey])...)
			}
		}
		return nil
	})
	for key, more := range lost {
		// A link that was lost under several jobs is one fault, which lasted until the last of them.
		all := slices.Concat(episodes[key], more)
		slices.SortStableFunc(all, func(a, b episode) int {
			return cmp.Or(b.From.Compare(a.From), porthealth.CompareKinds(a.Kind, b.Kind), cmp.Compare(b.lasted.Until, a.lasted.Until))
		})
		episodes[key] = slices.CompactFunc(all, func(a, b episode) bool { return a.Episode == b.Episode })
	}
	return episodes, err
}

// portHealth is what marks the ports of an answer.
type portHealth struct {
	since    time.Time
	episodes map[portKey][]episode
	reports  map[store.NodeID]store.HealthReport
}

// healthOf takes what troubleOn does.
func (q *question) healthOf(nodes []store.NodeID, since time.Time, portOf func(portKey) *record.Port) (portHealth, error) {
	episodes, err := q.troubleOn(nodes, since, portOf)
	reports, reportsErr := q.HealthReports(nodes)
	return portHealth{since, episodes, reports}, cmp.Or(err, reportsErr)
}

// markPort lists at most that many episodes, and only faults unless all is set.
func (q *question) markPort(port *fabricapi.Port, key portKey, health portHealth, most int, all bool) {
	report, found := health.reports[key.node]
	port.AgentSilent = found && !q.agentRuns(report) && q.at > report.Reported
	faulty := false
	for _, e := range health.episodes[key] {
		isFault := e.Class == porthealth.Fault
		if isFault {
			port.Faults, faulty = port.Faults+1, faulty || !health.since.IsZero() || e.open || e.lasted.Overlaps(q.at.Span())
		}
		if (isFault || all) && len(port.Episodes) < most {
			port.Episodes = append(port.Episodes, e.Episode)
		}
	}
	if faulty {
		port.Problems = append(port.Problems, fabricapi.Faulty)
	}
}

// faultsIn gives the kinds of the faults that overlap a span.
func faultsIn(episodes []episode, during span.Span) (kinds []porthealth.Kind) {
	for _, e := range episodes {
		if e.Class == porthealth.Fault && e.lasted.Overlaps(during) && !slices.Contains(kinds, e.Kind) {
			kinds = append(kinds, e.Kind)
		}
	}
	slices.SortFunc(kinds, porthealth.CompareKinds)
	return kinds
}
