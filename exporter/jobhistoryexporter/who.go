package jobhistoryexporter

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Who implements fabricapi.History.
func (h *history) Who(ctx context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	return ask(ctx, h, query, func(q *question) (*fabricapi.Holders, error) {
		t, err := q.resolve(query.Name)
		if err != nil {
			return nil, err
		}
		answer := &fabricapi.Holders{Thing: fabricapi.Thing{Type: t.kind, Name: t.name}, Holders: []fabricapi.Holder{}}
		if answer.Thing.Ports, err = q.portsOf(t); err != nil {
			return nil, err
		}
		if err := q.allowForClusters(t); err != nil {
			return nil, err
		}
		runs, err := q.runsNear(t, q.window)
		if err != nil {
			return nil, err
		}
		for i := range runs {
			r, nodes := &runs[i], t.nodes
			if t.kind == fabricapi.ThingMAC && r.nics > 0 {
				// A run may hold the MAC on a node whose inventory lacks it.
				if nodes, err = q.nodesForMAC(r, t); err != nil {
					return nil, err
				}
			}
			uses, err := q.usesOf(r, q.window, nodes, t.has)
			if err != nil {
				return nil, err
			}
			if q.allowFor(r.unreported()); len(uses) == 0 {
				continue
			}
			if len(answer.Holders) == q.limit {
				answer.Omitted++
				continue
			}
			holder := fabricapi.Holder{Holdings: r.answerUses(uses)}
			if holder.Run, err = q.answerAt(r, q.at); err != nil {
				return nil, err
			}
			answer.Holders = append(answer.Holders, holder)
		}
		if t.kind == fabricapi.ThingSwitch || t.kind == fabricapi.ThingSwitchPort {
			err = q.allowForUnknownCables(t)
		}
		answer.Moment = q.moment
		return answer, err
	})
}

// allowForUnknownCables casts doubt on a time at which a NIC had no known cable, if at another it leads to the switch or port.
func (q *question) allowForUnknownCables(t thing) error {
	for _, n := range t.nodes {
		uncabled, err := q.portNames(n, q.window, func(port nic) bool { return port.role == roleFabric && port.switchName == "" })
		if err != nil {
			return err
		}
		if uncabled == nil {
			continue
		}
		ours, err := q.portNames(n, always(), func(port nic) bool {
			return slices.Contains(uncabled, port.name) && t.has(placeOf(n.name, port, port))
		})
		if ours != nil {
			q.moment.CastDoubt(fmt.Sprintf("the switch port of %s/%s was not known then; ask for that NIC", n.name, ours[0]))
		}
		if ours != nil || err != nil {
			return err
		}
	}
	return nil
}

func (q *question) portNames(n node, window span, wanted func(nic) bool) (names []string, err error) {
	inventories, err := q.inventoriesOf(n, window)
	for _, v := range inventories {
		for _, port := range v.ports {
			if v.overlaps(window) && wanted(port) {
				names = append(names, port.name)
			}
		}
	}
	return names, err
}

// nodesForMAC gives the thing's nodes if their inventories have its MAC for the whole window, and else nil for all of a run's.
func (q *question) nodesForMAC(r *run, t thing) ([]node, error) {
	var listed []span
	for _, n := range t.nodes {
		inventories, err := q.inventoriesOf(n, q.window)
		if err != nil {
			return nil, err
		}
		for _, v := range inventories {
			for line := range v.nics() {
				if line.mac == t.mac {
					listed = append(listed, v.span)
				}
			}
		}
	}
	if len(r.intersect(q.window).without(listed...)) > 0 {
		return nil, nil
	}
	return t.nodes, nil
}

// eachNIC visits the NICs that are on the thing during the window, once for each physical port.
func (q *question) eachNIC(t thing, window span, visit func(n node, line, port nic)) error {
	for _, n := range t.nodes {
		inventories, err := q.inventoriesOf(n, window)
		if err != nil {
			return err
		}
		for _, v := range inventories {
			if !v.overlaps(window) {
				continue
			}
			for line := range v.nics() {
				for _, port := range v.physical(line) {
					if t.has(placeOf(n.name, line, port)) {
						visit(n, line, port)
					}
				}
			}
		}
	}
	return nil
}

func (q *question) portsOf(t thing) (ports []fabricapi.Port, err error) {
	seen := map[fabricapi.Port]bool{}
	err = q.eachNIC(t, q.at.span(), func(n node, _, port nic) {
		seen[fabricapi.Port{Cluster: n.cluster, Node: n.name, NIC: port.name, MAC: port.mac.String(), Switch: port.switchName, SwitchPort: port.switchPort}] = true
	})
	return slices.SortedFunc(maps.Keys(seen), func(a, b fabricapi.Port) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Node, b.Node), strings.Compare(a.NIC, b.NIC),
			strings.Compare(a.Switch, b.Switch), strings.Compare(a.SwitchPort, b.SwitchPort))
	}), err
}

// runsNear gives the runs of the window that may have been on the thing, newest first.
func (q *question) runsNear(t thing, window span) ([]run, error) {
	var keys []itemKey
	if !t.mac.IsZero() {
		keys = append(keys, macKey(t.mac))
	}
	for _, n := range t.nodes {
		keys = append(keys, n.key())
	}
	// Any other run that has one of the thing's NICs has that NIC's node too.
	anywhere, err := q.row("SELECT 1 FROM holders WHERE"+inSlots+"AND item = $3 LIMIT 1", window.since, window.until, anywhereKey).into(new(int))
	if anywhere {
		err = q.eachNIC(t, window, func(_ node, line, _ nic) { keys = append(keys, macKey(line.mac)) })
	}
	if err != nil {
		return nil, err
	}
	runs, err := q.runsThatHeld(keys, window)
	return slices.DeleteFunc(runs, func(r run) bool { return !t.scope.Has(r.cluster) }), err
}
