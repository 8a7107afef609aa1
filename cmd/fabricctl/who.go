package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (c *cli) whoCommand() *cobra.Command {
	q := newQuestion(&cobra.Command{
		Use:   "who THING",
		Short: "List the jobs on a MAC, a GUID, an IP address, a pod, a node, node/nic, a switch or switch:port",
		Example: "  fabricctl who leaf-7:Et12/1 --at 02:10\n  fabricctl who gpu-1/mlx5_3 --at 'Jan 31 02:10:07'\n" +
			"  fabricctl who ::ffff:198.51.100.7\n  fabricctl who 0200.0008.0300 --since '2h ago'",
		Args: func(command *cobra.Command, args []string) error {
			// A host and its NIC or port may come as several words.
			if len(args) > 1 && strings.ContainsAny(args[len(args)-1], "0123456789") {
				return nil
			}
			return arguments(1)(command, args)
		},
	})
	q.RunE = func(_ *cobra.Command, args []string) error {
		q.query.Name = strings.Join(args, " ")
		holders, err := askHistory(c, q, fabricapi.History.Who, printing[fabricapi.Holders]{q.printHolders, q.holderRows})
		if err == nil {
			c.status = q.status(len(holders.Holders), holders.Moment)
		}
		return err
	}
	q.addRunPages()
	q.addSince()
	q.addExitCode("a job held it")
	q.Flags().IntVar(&q.query.Offsets.Holdings, "holdings-offset", 0, "how many holdings of each run to skip")
	q.Flags().IntVar(&q.query.Offsets.Ports, "ports-offset", 0, "how many ports to skip; those of a node or a switch are only in -o json")
	return q.Command
}

func (q *question) printHolders(p *printer, holders *fabricapi.Holders) {
	thing, offsets := holders.Thing, q.query.Offsets
	q.heading(p, thing.Name, holders.Moment)
	q.printCables(p, thing)
	switch {
	case len(holders.Holders) > 0:
		p.row()
		p.holders(holders.Holders)
	case !holders.Known || offsets.Main+holders.Omitted > 0:
	case thing.Type == fabricapi.ThingPod:
		p.line("The pod held nothing then.")
	default:
		p.line("Nobody held it.")
		p.row(fabricapi.NobodyNote)
	}
	if latest := thing.Latest; latest != nil {
		p.line("Its latest holder is %s, from %s%s.", nameOf(latest.Run), p.time(latest.From), flag(!latest.Until.IsZero(), " until "+p.time(latest.Until)))
	}
	p.confirmation(holders.Moment)
	q.holdersLeftOut(p, holders)
}

func (q *question) printCables(p *printer, thing fabricapi.Thing) {
	if !slices.Contains([]fabricapi.ThingType{fabricapi.ThingNode, fabricapi.ThingSwitch, fabricapi.ThingPod}, thing.Type) {
		for _, port := range thing.Ports {
			p.row(port.Describe())
		}
		p.leftOut("port", "--ports-offset", q.query.Offsets.Ports, len(thing.Ports), thing.PortsOmitted)
	}
	const mostPorts = 8
	troubled := slices.DeleteFunc(slices.Clone(thing.Ports), func(port fabricapi.Port) bool { return port.Episodes == nil })
	for _, port := range troubled[:min(len(troubled), mostPorts)] {
		for _, e := range port.Episodes {
			p.line("%s/%s: %s.", port.Node, port.NIC, e.Text(p.time))
		}
	}
	if more := len(troubled) - mostPorts; more > 0 {
		p.line("Not listed: the episodes of %s. -o json has them.", fabricapi.Count(more, "more port"))
	}
	for _, move := range thing.Recablings {
		p.line("At %s, %s.", p.time(move.Time), move)
	}
}

func (p *printer) holders(holders []fabricapi.Holder) {
	var rows [][]string
	var all []fabricapi.Holding
	for _, holder := range holders {
		for _, holding := range holdingsOrNone(holder) {
			rows = append(rows, slices.Concat([]string{nameOf(holder.Run), holder.ID, holder.State}, p.holdingCells(holding), ownerCells(holder.Run)))
		}
		all = append(all, holder.Holdings...)
	}
	p.table(slices.Concat(header("JOB ID STATE"), holdingColumns(all), ownerColumns()), rows, append(ownerColumns(), "POD")...)
	p.footnotes(all)
}

// holdingsOrNone gives a run one row even if all its holdings are on other pages.
func holdingsOrNone(holder fabricapi.Holder) []fabricapi.Holding {
	if len(holder.Holdings) == 0 {
		return []fabricapi.Holding{{}}
	}
	return holder.Holdings
}

func (q *question) holdersLeftOut(p *printer, holders *fabricapi.Holders) {
	offsets := q.query.Offsets
	// Runs are cut at different places, so the next page of each is asked for by itself.
	for i, holder := range holders.Holders {
		if holder.HoldingsOmitted > 0 {
			p.line("Not listed: at least %s of %s. Next page: --offset %d --limit 1 --holdings-offset %d",
				fabricapi.Count(holder.HoldingsOmitted, "more holding"), nameOf(holder.Run), offsets.Main+i, offsets.Holdings+len(holder.Holdings))
		}
	}
	p.leftOut("run", "--offset", offsets.Main, len(holders.Holders), holders.Omitted)
}

func (q *question) holderRows(notes *printer, holders *fabricapi.Holders) [][]string {
	notes.doubt(holders.Moment)
	q.printCables(notes, holders.Thing)
	q.holdersLeftOut(notes, holders)
	var rows [][]string
	for _, holder := range holders.Holders {
		for _, holding := range holdingsOrNone(holder) {
			rows = append(rows, notes.runFields(holder.Run, notes.holdingFields(holding)...))
		}
	}
	return withRunHeader(holdingFieldColumns, rows)
}
