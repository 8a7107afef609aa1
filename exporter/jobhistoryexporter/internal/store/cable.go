package store

import (
	"fmt"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/database"
	"github.com/fabricjobs/otelcol-cloudvision/exporter/jobhistoryexporter/internal/span"
	"github.com/fabricjobs/otelcol-cloudvision/internal/cabling"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

// This file has the table that leads from a switch to the NICs that have been cabled to it.

// cableSize is about what a row takes in PostgreSQL.
const cableSize = 280

// cableUse has a cable without its cluster, its node's name and whether it is present.
type cableUse struct {
	cabling.Cable
	node NodeID
}

// cableCounts is how many more inventories have a cable, and how many more that have not ended.
type cableCounts struct{ uses, present int }

func (w *Writer) flushCables() error {
	for c, change := range w.cables {
		if change == (cableCounts{}) {
			continue
		}
		id := int64(hash(c.Switch, c.ChassisID, c.Port, c.Alias, c.NIC, fmt.Sprint(c.node, c.Planned)))
		uses, host := 0, portname.Host(c.Switch)
		_, err := w.tx.Row(`INSERT INTO cables VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
			ON CONFLICT (host, id) DO UPDATE SET uses = cables.uses + excluded.uses, present = cables.present + excluded.present RETURNING uses`,
			host, id, c.Switch, c.ChassisID, c.Port, c.Alias, c.node, c.NIC, c.Planned, change.uses, change.present).Into(&uses)
		if w.grown += int64(rowsAdded(uses, change.uses) * cableSize); err == nil && uses <= 0 {
			err = w.tx.Exec("DELETE FROM cables WHERE host = $1 AND id = $2", host, id)
		}
		if err != nil {
			return err
		}
	}
	clear(w.cables)
	return nil
}

// Cables gives those that NICs have had to the switches with this portname.Host.
func (r Reader) Cables(host string) ([]cabling.Cable, error) {
	return database.Select(r.tx, func(c *cabling.Cable) []any {
		return []any{&c.Cluster, &c.Node, &c.NIC, &c.Switch, &c.ChassisID, &c.Port, &c.Alias, &c.Planned, &c.Present}
	}, `SELECT cluster, name, nic, switch, chassis, port, alias, planned, present > 0 FROM cables JOIN nodes ON nodes.id = node
		WHERE cables.host = $1 ORDER BY cluster, name, nic, port`, host)
}

// HostsWithChassis gives the portname.Host of each switch that has had the chassis id. It reads every cable.
func (r Reader) HostsWithChassis(id string) ([]string, error) {
	return database.Select(r.tx, database.OneColumn[string], "SELECT DISTINCT host FROM cables WHERE chassis = $1", id)
}

// HostsInDoubt gives those of the hosts whose cables do not all have the same name and chassis id for their switch.
func (r Reader) HostsInDoubt(hosts []string) ([]string, error) {
	return selectByHost(r, hosts, database.OneColumn[string],
		"SELECT host FROM cables WHERE host IN (%s) GROUP BY host HAVING MIN(switch) <> MAX(switch) OR MIN(chassis) <> MAX(chassis)")
}

// LinkLayers is a set of them. Its bits are part of the stored format.
type LinkLayers int64

const (
	ethernet LinkLayers = 1 << iota
	infiniBand
)

// LinkLayersOf gives those that the port may have, by its hardware address.
func LinkLayersOf(port *record.Port) LinkLayers {
	switch port.NIC().LinkLayer() {
	case record.Ethernet:
		return ethernet
	case record.InfiniBand:
		return infiniBand
	}
	return ethernet | infiniBand
}

// Uncabled gives the link layers on which the port may carry a job's traffic to a switch that is not known, or 0.
func Uncabled(port *record.Port) LinkLayers {
	if port.Switch != "" || port.Role == record.RoleManagement || port.Link == record.LinkDown {
		return 0
	}
	return LinkLayersOf(port)
}

// UncabledNodes gives the nodes of a cluster that had a port in the window which is Uncabled on one of the link layers.
func (r Reader) UncabledNodes(cluster string, layers LinkLayers, window span.Span) ([]Node, error) {
	return r.nodes("WHERE cluster = $1 AND id IN "+
		"(SELECT node FROM inventories WHERE uncabled > 0 AND uncabled & $2 <> 0 AND until > $3 AND since < $4) ORDER BY name",
		cluster, int64(layers), window.Since, window.Until)
}

// NodesUnder gives the nodes that have been cabled to a switch with one of the hosts. One may come twice.
func (r Reader) NodesUnder(hosts []string) ([]Node, error) {
	return selectByHost(r, hosts, (*Node).columns, "SELECT "+nodeColumns+" FROM nodes WHERE id IN (SELECT node FROM cables WHERE cables.host IN (%s))")
}

// selectByHost runs a query that has %s in place of a list of the hosts.
func selectByHost[T any](r Reader, hosts []string, columns func(*T) []any, query string) (all []T, err error) {
	const parametersInAQuery = 128
	for some := range slices.Chunk(hosts, parametersInAQuery) {
		args := make([]any, len(some))
		for i, host := range some {
			args[i] = host
		}
		more, err := database.Select(r.tx, columns, fmt.Sprintf(query, database.Parameters(1, len(some))), args...)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// NodeAndSwitchNames gives them all.
func (r Reader) NodeAndSwitchNames() ([]string, error) {
	return database.Select(r.tx, database.OneColumn[string], "SELECT name FROM nodes WHERE name <> '' UNION SELECT switch FROM cables")
}
