package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/coverage"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file reads schema 1, which had only what job events and node records said. It becomes the word of a source without coverage.

// startSlack1 is how long after its first pod a job that came up at once was reported.
const startSlack1 = 5 * time.Second

type conversion struct {
	*Writer
	// sourceIDs has those of each cluster's two sources.
	sourceIDs map[string]map[record.Subject]int64
}

func convertVersion1(tx *database.Tx) error {
	w, err := newWriter(tx, 0)
	if err != nil {
		return err
	}
	c := conversion{w, map[string]map[record.Subject]int64{}}
	for _, step := range []func() error{c.convertPeriods, c.convertNodes, c.convertRuns, w.flush} {
		if err := step(); err != nil {
			return err
		}
	}
	return tx.ExecOnce(`DROP TABLE periods; DROP TABLE clusters; DROP TABLE unconfirmed;
		DROP TABLE runs_1; DROP TABLE holdings_1; DROP TABLE nodes_1; DROP TABLE inventories_1`)
}

// convertPeriods keeps as known the times during which every record was kept.
func (c conversion) convertPeriods() error {
	periods, err := database.Select(c.tx, func(s *span.Span) []any { return []any{&s.Since, &s.Until} }, "SELECT since, until FROM periods ORDER BY since")
	if err != nil || len(periods) == 0 {
		return err
	}
	type cluster struct {
		name        string
		since       span.Instant
		onlyTenants bool
	}
	clusters, err := database.Select(c.tx, func(k *cluster) []any { return []any{&k.name, &k.since, &k.onlyTenants} },
		`SELECT name, since, name IN (SELECT cluster FROM runs_1 WHERE tenant) AND name NOT IN (SELECT cluster FROM runs_1 WHERE NOT tenant) FROM clusters`)
	if err != nil {
		return err
	}
	end := periods[len(periods)-1].Until
	for _, k := range clusters {
		c.sourceIDs[k.name] = map[record.Subject]int64{}
		for _, subject := range []record.Subject{record.SubjectJobs, record.SubjectNodes} {
			// A collector sends coverage from now on. Only a scheduler goes on without.
			source := coverage.Source{Cluster: k.name, Subject: subject, Began: span.Forever, Heard: end, Retired: span.Forever}
			if k.onlyTenants {
				source.Began = end
			}
			if err := c.insertSource(&source); err != nil {
				return err
			}
			c.sourceIDs[k.name][subject] = source.ID
			unknown := []span.Span{span.Of(0, k.since)}
			if subject == record.SubjectJobs {
				unreported, err := c.unreportedIn(k.name)
				if unknown = append(unknown, unreported...); err != nil {
					return err
				}
			}
			if err := c.changeCoverage(source.ID, span.Union(periods...).Without(unknown...), nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// unreportedIn gives the times before each update that was its run's first record. Nothing says what the run held then.
func (c conversion) unreportedIn(cluster string) ([]span.Span, error) {
	return database.Select(c.tx, func(s *span.Span) []any { return []any{&s.Since, &s.Until} },
		"SELECT since, first_report FROM runs_1 WHERE cluster = $1 AND NOT first_is_start AND since < first_report AND first_report < "+forever, cluster)
}

func (c conversion) convertNodes() error {
	type node1 struct {
		Node
		timestamps string
	}
	nodes, err := database.Select(c.tx, func(n *node1) []any { return append(n.columns(), &n.timestamps) }, "SELECT "+nodeColumns+", timestamps FROM nodes_1")
	if err == nil {
		err = c.tx.ExecOnce("CREATE INDEX inventories_1_by_node ON inventories_1 (node)")
	}
	for i := 0; i < len(nodes) && err == nil; i++ {
		n := nodes[i]
		if err = c.addNodes([]Node{n.Node}); err == nil {
			err = c.tx.Exec("UPDATE nodes SET reports = $1, source = $2 WHERE id = $3", "["+n.timestamps+"]", c.sourceIDs[n.Cluster][record.SubjectNodes], n.ID)
		}
		if err == nil {
			err = c.convertInventories(n.ID)
		}
	}
	return err
}

func (c conversion) convertInventories(node NodeID) error {
	type inventory1 struct {
		span.Span
		text string
	}
	all, err := database.Select(c.tx, func(v *inventory1) []any { return []any{&v.Since, &v.Until, &v.text} },
		"SELECT since, until, nics FROM inventories_1 WHERE node = $1", node)
	for i := 0; i < len(all) && err == nil; i++ {
		err = c.insertInventory(encodeInventory(node, all[i].Span, parseInventory1(all[i].text)))
	}
	if err != nil {
		return err
	}
	return c.flushAddresses()
}

// parseInventory1 reads a line for each NIC, with tabs between its MAC, name, PCI address, parent, switch, switch port and role.
// A bond has its members' switches and ports, with commas between them.
func parseInventory1(text string) *record.Node {
	node := &record.Node{}
	var bonds []record.Port
	for line := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == '\n' }) {
		fields := append(strings.Split(line, "\t"), make([]string, 6)...)
		addr, _ := mac.Parse(fields[0]) // A PF that only its VFs tell of has none.
		nic := record.Interface{MAC: addr, Name: fields[1], PCIAddress: fields[2], Parent: fields[3]}
		if !addr.IsZero() {
			node.Interfaces = append(node.Interfaces, nic)
		}
		port := record.Port{Name: nic.Name, MAC: addr, PCIAddress: nic.PCIAddress, Switch: fields[4], SwitchPort: fields[5], Role: record.Role(fields[6])}
		if port.Role == "bond" {
			bonds = append(bonds, port)
		} else if nic.Parent == "" {
			node.Ports = append(node.Ports, port)
		}
	}
	for _, bond := range bonds {
		switches, ports := strings.Split(bond.Switch, ","), strings.Split(bond.SwitchPort, ",")
		for i, port := range node.Ports {
			if port.MAC == bond.MAC {
				node.Ports[i].Bond = bond.Name
			}
		}
		for j := range min(len(switches), len(ports)) {
			i := slices.IndexFunc(node.Ports, func(port record.Port) bool { return port.Switch == switches[j] && port.SwitchPort == ports[j] })
			switch {
			case switches[j] == "":
			case i >= 0:
				node.Ports[i].Bond = bond.Name
			default:
				// The member was not listed, and only its cable is known.
				node.Ports = append(node.Ports, record.Port{Name: fmt.Sprint(bond.Name, "-", j+1), Bond: bond.Name, Switch: switches[j], SwitchPort: ports[j]})
			}
		}
	}
	return node
}

// run1 is a run as schema 1 had it.
type run1 struct {
	Run
	anyPort bool
	// firstReport is the timestamp of its earliest start or update, or Forever.
	firstReport  span.Instant
	firstIsStart bool
	timestamps   string
	// lastKnown is where a gap began since which it has had no record, or Forever.
	lastKnown span.Instant
}

func (c conversion) convertRuns() error {
	for after := int64(0); ; {
		runs, err := database.Select(c.tx, func(r *run1) []any {
			return []any{
				&r.ID, &r.Cluster, &r.RunID, &r.UID, &r.Namespace, &r.Name, &r.Kind, &r.State, &r.Reason, &r.Since, &r.Until, &r.Tenant,
				&r.Nodes, &r.NICs, &r.Described, &r.anyPort, &r.firstReport, &r.firstIsStart, &r.timestamps, &r.lastKnown,
			}
		}, `SELECT id, cluster, run_id, uid, namespace, name, kind, state, reason, since, until, tenant, nodes, nics, described,
			any_port, first_report, first_is_start, timestamps, COALESCE(last_known, `+forever+`)
			FROM runs_1 LEFT JOIN unconfirmed ON run = id WHERE id > $1 ORDER BY id LIMIT $2`, after, rowsInAStep)
		for i := 0; i < len(runs) && err == nil; i++ {
			after, err = runs[i].ID, c.convertRun(&runs[i])
		}
		if err != nil || len(runs) == 0 {
			return err
		}
		if err := c.flush(); err != nil {
			return err
		}
	}
}

// group1 is all that a run's records showed for the same span. One that begins at 0 was held at no known time.
type group1 struct {
	span.Span
	Nodes  []string `json:"nodes"`
	MACs   mac.Set  `json:"macs"`
	Placed []struct {
		Node string   `json:"node"`
		MACs mac.Set  `json:"macs"`
		PCI  []string `json:"pci"`
	} `json:"placed"`
}

func (c conversion) convertRun(old *run1) error {
	run := &old.Run
	run.Start, run.End, run.source = old.Since, span.EndOf(old.Span.End()), c.sourceIDs[run.Cluster][record.SubjectJobs]
	c.runs[runName{run.Cluster, run.RunID}] = run
	groups, err := database.Select(c.tx, func(g *group1) []any { return []any{&g.Since, &g.Until, asJSON{g}} },
		"SELECT since, until, items FROM holdings_1 WHERE run = $1", run.ID)
	if err = errors.Join(err, asJSON{&run.reports}.Scan("["+old.timestamps+"]")); err != nil {
		return err
	}
	var near []string
	for _, g := range groups {
		near = append(near, g.Nodes...)
	}
	slices.Sort(near)
	near = slices.Compact(near)

	a := newAllocation()
	for _, g := range groups {
		l := listed{nodes: g.Nodes, macs: g.MACs, anyPort: old.anyPort}
		for _, placed := range g.Placed {
			for i := range min(len(placed.MACs), len(placed.PCI)) {
				l.placed = append(l.placed, record.PodNIC{Node: placed.Node, Interface: record.Interface{MAC: placed.MACs[i], PCIAddress: placed.PCI[i]}})
			}
		}
		items, err := c.locate(run, l, near)
		if err != nil {
			return err
		}
		exact, approximate := old.spansOf(g.Span)
		for _, i := range items {
			a.exact[i], a.approximate[i] = a.exact[i].With(exact...), a.approximate[i].With(approximate...)
		}
	}
	return c.replaceHoldings(nil, slices.Collect(maps.Values(a.holdings(run, origin{source: run.source, sent: run.Described}))))
}

// spansOf gives the times for which a group stands. The first record also stands for the time since the run's start,
// exactly only if it is a start that came at once.
func (r *run1) spansOf(group span.Span) (exact, approximate span.Set) {
	whole := group
	if group.Since == r.firstReport {
		whole.Since = 0
	}
	if group.Since == 0 {
		group = span.Span{}
	} else if r.firstIsStart && r.firstReport <= r.Since.Add(startSlack1) {
		group = whole
	}
	exact = span.Union(group.Intersect(r.Span).Intersect(span.Of(0, r.lastKnown)))
	return exact, span.Union(whole.Intersect(r.Span)).Without(exact...)
}
