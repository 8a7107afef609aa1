package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// queryFlags are those of a question to the history.
type queryFlags struct {
	at, since string
	limit     int
}

func (f *queryFlags) add(command *cobra.Command, withSince bool) *cobra.Command {
	command.Flags().StringVar(&f.at, "at", "now", `the moment: RFC 3339, "2026-01-31 02:10", 02:10 or "2h ago"`)
	command.Flags().IntVar(&f.limit, "limit", 0, "the most runs to list, in place of the server's limit")
	if withSince {
		command.Flags().StringVar(&f.since, "since", "", "answer for all the time from this moment until --at")
	}
	return command
}

// askHistory makes the body of a command.
func askHistory[A any](c *cli, flags *queryFlags, ask func(fabricapi.History, context.Context, fabricapi.Query) (*A, error),
	table func(*printer, fabricapi.Query, *A),
) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) (err error) {
		query, now := fabricapi.Query{Name: strings.Join(args, " "), Limit: flags.limit}, time.Now().In(c.zone)
		if query.At, err = moment.Parse(flags.at, now); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
		if query.Since, err = moment.ParseSince(flags.since, query.At, now); err != nil {
			return fmt.Errorf("--since: %w", err)
		}
		_, err = answer(c, command,
			func(ctx context.Context) (*A, error) { return ask(c.client, ctx, query) },
			func(p *printer, result *A) { table(p, query, result) })
		return err
	}
}

func (c *cli) whoCommand() *cobra.Command {
	var flags queryFlags
	return flags.add(&cobra.Command{
		Use:     "who THING",
		Short:   "List the jobs on a MAC, a node, node/nic, a switch or switch:port",
		Example: "  fabricctl who leaf-7:Et12/1 --at 02:10\n  fabricctl who 0200.0008.0300 --since '2h ago'",
		Args: func(command *cobra.Command, args []string) error {
			// A switch and its port may come as two words.
			if len(args) == 2 && strings.ContainsAny(args[1], "0123456789") && !strings.Contains(args[1], ":") {
				return nil
			}
			return arguments(1)(command, args)
		},
		RunE: askHistory(c, &flags, fabricapi.History.Who, printHolders),
	}, true)
}

func (c *cli) jobCommand() *cobra.Command {
	var flags queryFlags
	return flags.add(&cobra.Command{
		Use:     "job NAMESPACE/NAME",
		Short:   "Show a job's runs, nodes, NICs and switch ports, and the jobs that shared those switches",
		Example: "  fabricctl job ml/llama --at '2026-01-31 02:10'\n  fabricctl job llama",
		Args:    arguments(1),
		RunE:    askHistory(c, &flags, fabricapi.History.Job, printJob),
	}, false)
}

func (c *cli) jobsCommand() *cobra.Command {
	var flags queryFlags
	return flags.add(&cobra.Command{
		Use:   "jobs",
		Short: "List what ran",
		Args:  arguments(0),
		RunE:  askHistory(c, &flags, fabricapi.History.Jobs, printJobs),
	}, true)
}

func printHolders(p *printer, query fabricapi.Query, holders *fabricapi.Holders) {
	thing := holders.Thing
	p.heading(thing.Name, query, holders.Moment)
	if thing.Type != fabricapi.ThingNode && thing.Type != fabricapi.ThingSwitch {
		for _, port := range thing.Ports {
			p.line("%s/%s is cabled to %s.", port.Node, port.NIC, cmp.Or(switchPort(port.Switch, port.SwitchPort), "no known switch port"))
		}
	}
	if len(holders.Holders) == 0 {
		if holders.Known {
			p.line("Nobody held it.")
		}
		return
	}
	p.row()
	p.row("JOB", "ID", "STATE", "NODE", "NIC", "MAC", "SWITCH PORT", "FROM", "UNTIL")
	var all []fabricapi.Holding
	for _, holder := range holders.Holders {
		for _, holding := range holder.Holdings {
			p.row(append([]string{nameOf(holder.Run), holder.ID, holder.State}, p.holdingCells(holding)...)...)
		}
		all = append(all, holder.Holdings...)
	}
	p.footnotes(all)
	p.omitted(holders.Omitted)
}

func printJob(p *printer, query fabricapi.Query, job *fabricapi.JobHistory) {
	p.heading(nameOf(job.Run), query, job.Moment)
	p.row()
	p.runs(job.Runs, job.Omitted)
	p.row()
	if job.Running {
		p.line("Run %s held then:", job.Run.ID)
	} else {
		p.line("It was not running then. Over its whole time, run %s held:", job.Run.ID)
	}
	p.row("NODE", "NIC", "MAC", "SWITCH PORT", "FROM", "UNTIL")
	for _, holding := range job.Holdings {
		p.row(p.holdingCells(holding)...)
	}
	p.footnotes(job.Holdings)
	p.row()
	switch {
	case !slices.ContainsFunc(job.Holdings, func(holding fabricapi.Holding) bool { return holding.Switch != "" }):
		p.line("None of its switches is known, so neither are the jobs that shared them.")
		return
	case len(job.Neighbors) == 0:
		p.line("No other job is known to have shared its switches.")
		return
	}
	p.line("These jobs shared its switches:")
	p.row("JOB", "ID", "STATE", "SWITCHES")
	for _, neighbor := range job.Neighbors {
		p.row(nameOf(neighbor.Run), neighbor.ID, neighbor.State, strings.Join(neighbor.Switches, ", ")+flag(neighbor.Inferred, " (inferred)"))
	}
}

func printJobs(p *printer, query fabricapi.Query, list *fabricapi.JobList) {
	p.heading("Jobs", query, list.Moment)
	if len(list.Runs) > 0 {
		p.row()
		p.runs(list.Runs, list.Omitted)
	} else if list.Known {
		p.line("None ran.")
	}
}

// heading states the moment and zone that were taken, and whether the history knows that moment.
func (p *printer) heading(subject string, query fabricapi.Query, when fabricapi.Moment) {
	if at := moment.Format(when.At.In(p.zone)); query.Since.IsZero() {
		p.line("%s at %s", subject, at)
	} else {
		p.line("%s from %s to %s", subject, p.time(query.Since), at)
	}
	switch {
	case when.Known:
	case when.Doubt != "":
		p.line("Not known: %s.", when.Doubt)
	case when.KnownSince.IsZero():
		p.line("Not known: the history was not kept then, and does not resume later. Run `fabricctl check`.")
	default:
		p.line("Not known: the history was not kept then. It is known from %s.", p.time(when.KnownSince))
	}
}

func (p *printer) runs(runs []fabricapi.Run, omitted int) {
	p.row("JOB", "ID", "KIND", "STATE", "START", "END", "NODES", "NICS")
	for _, run := range runs {
		p.row(nameOf(run), run.ID, cmp.Or(run.Kind, "-"), run.State+flag(run.Reason != "", " ("+run.Reason+")"),
			p.time(run.Start), p.time(run.End), strconv.Itoa(run.Nodes), strconv.Itoa(run.NICs))
	}
	p.omitted(omitted)
}

func (p *printer) omitted(count int) {
	if count > 0 {
		p.line("Not listed: %s. Raise --limit.", fabricapi.Count(count, "earlier run"))
	}
}

func (p *printer) holdingCells(h fabricapi.Holding) []string {
	return []string{
		cmp.Or(h.Node, "-"), cmp.Or(h.NIC, "-"), cmp.Or(h.MAC, "-"), cmp.Or(switchPort(h.Switch, h.SwitchPort), "-") + flag(h.Inferred, " (inferred)"),
		p.time(h.From), p.time(h.Until) + flag(h.Approximate, " (approximate)"),
	}
}

func (p *printer) footnotes(holdings []fabricapi.Holding) {
	if slices.ContainsFunc(holdings, func(h fabricapi.Holding) bool { return h.Inferred }) {
		p.line("inferred: the job is on the port's node, with a NIC that is tied to no one port.")
	}
	if slices.ContainsFunc(holdings, func(h fabricapi.Holding) bool { return h.Approximate }) {
		p.line("approximate: it was held at some time between the two, and no record says exactly when.")
	}
}

// nameOf can be asked as it is.
func nameOf(run fabricapi.Run) string { return fabricapi.InCluster(run.FullName(), run.Cluster) }

func switchPort(switchName, port string) string { return flag(switchName != "", switchName+":"+port) }

func flag(set bool, text string) string {
	if set {
		return text
	}
	return ""
}
