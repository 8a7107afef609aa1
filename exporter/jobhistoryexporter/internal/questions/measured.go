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
)

// This file works out for which of a run's time each of its ports was measured, and what was found.

// measuring has what the history knows of the health of a run's ports.
type measuring struct {
	*periodReader
	uses     map[portKey]*portUse
	running  bool
	episodes map[portKey][]episode

	// These gather the results.
	gaps           map[string]*fabricapi.Unmeasured
	lacking        map[porthealth.Kind]int
	confirmedUntil span.Instant
	spare          []string
}

func (q *question) newMeasuring(r *store.Run, uses map[portKey]*portUse, window span.Span, running bool) (*measuring, error) {
	m := &measuring{
		uses: uses, running: running, gaps: map[string]*fabricapi.Unmeasured{}, lacking: map[porthealth.Kind]int{}, confirmedUntil: span.Forever,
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
	var err error
	if m.periodReader, err = q.readPeriods(ids, window); err != nil {
		return nil, err
	}
	for key, periods := range m.periods {
		// No inventory has such a port, and no pod says which of them it uses.
		if use := onUnnamed[key.node]; use != nil && uses[key] == nil && slices.ContainsFunc(periods, func(p store.Period) bool { return p.RDMAOnly }) {
			uses[key] = use
		}
	}
	m.episodes, err = q.episodesOn(ids, span.Of(r.Since.Add(-lookBack), window.Until))
	return m, err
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

// measure fills in how far the port was measured. It reports false for a port that seems to be spare.
func (m *measuring) measure(key portKey, port *diagnosis.Port, held span.Set) (used bool) {
	w, report := m.watch(key, held, m.uses[key].unconfirmed), m.reports[key.node]
	lost, spare := m.lostLinks(key, w, port.Inferred, port.Switch != "", m.episodes[key])
	if spare {
		m.spare = append(m.spare, port.Node+"/"+port.NIC)
		return false
	}
	for _, e := range lost {
		port.Episodes = append(port.Episodes, e.Episode)
	}
	slices.Sort(w.lacks)
	for _, kind := range slices.Compact(w.lacks) {
		m.lacking[kind]++
	}
	if held[len(held)-1].Until > report.Reported.Add(time.Second) && w.runs {
		m.confirmedUntil = min(m.confirmedUntil, report.Reported)
	}
	rest := w.gaps(m.running)
	if port.Known, port.Measured = w.measured != nil, len(rest) == 0; !port.Measured {
		m.addGap(m.reasonFor(rest, w.unmeasured, report, w.runs), port.Node+"/"+port.NIC, rest)
	}
	return true
}

// reasonFor says why a port was not measured at the end of the given times.
func (m *measuring) reasonFor(rest span.Set, periods []store.Period, report store.HealthReport, runs bool) string {
	var latest store.Period
	for _, p := range periods {
		if rest.Overlaps(p.Span) && p.Since >= latest.Since {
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
