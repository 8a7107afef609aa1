package main

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

func printHolders(p *printer, query fabricapi.Query, holders *fabricapi.Holders) {
	thing, offsets := holders.Thing, query.Offsets
	p.heading(thing.Name, query, holders.Moment)
	if thing.Type != fabricapi.ThingNode && thing.Type != fabricapi.ThingSwitch {
		for _, port := range thing.Ports {
			p.line("%s/%s is cabled to %s.", port.Node, port.NIC, cmp.Or(switchPort(port.Switch, port.SwitchPort), "no known switch port"))
		}
		p.leftOut("port", "--ports-offset", offsets.Ports, len(thing.Ports), thing.PortsOmitted)
	}
	if len(holders.Holders) > 0 {
		p.row()
		p.holders(holders.Holders, offsets)
	} else if holders.Known && offsets.Runs+holders.Omitted == 0 {
		p.line("Nobody held it.")
	}
	p.leftOut("run", "--offset", offsets.Runs, len(holders.Holders), holders.Omitted)
}

func (p *printer) holders(holders []fabricapi.Holder, offsets fabricapi.Offsets) {
	p.row(append([]string{"JOB", "ID", "STATE"}, holdingColumns...)...)
	var all []fabricapi.Holding
	for _, holder := range holders {
		run := []string{nameOf(holder.Run), holder.ID, holder.State}
		for _, holding := range holder.Holdings {
			p.row(slices.Concat(run, p.holdingCells(holding))...)
		}
		// A run is a holder even if all its holdings are on other pages.
		if len(holder.Holdings) == 0 {
			p.row(slices.Concat(run, p.holdingCells(fabricapi.Holding{}))...)
		}
		all = append(all, holder.Holdings...)
	}
	p.footnotes(all)
	// Runs are cut at different places, so the next page of each is asked for by itself.
	for i, holder := range holders {
		if holder.HoldingsOmitted > 0 {
			p.line("Not listed: at least %s of %s. Next page: --offset %d --limit 1 --holdings-offset %d",
				fabricapi.Count(holder.HoldingsOmitted, "more holding"), nameOf(holder.Run), offsets.Runs+i, offsets.Holdings+len(holder.Holdings))
		}
	}
}

func printJob(p *printer, query fabricapi.Query, job *fabricapi.JobHistory) {
	offsets := query.Offsets
	p.heading(nameOf(job.Run), query, job.Moment)
	p.row()
	p.runs(job.Runs, offsets.Runs, job.Omitted)
	p.row()
	if job.Running {
		p.line("Run %s held then:", job.Run.ID)
	} else {
		p.line("It was not running then. Over its whole time, run %s held:", job.Run.ID)
	}
	p.row(holdingColumns...)
	for _, holding := range job.Holdings {
		p.row(p.holdingCells(holding)...)
	}
	p.footnotes(job.Holdings)
	if job.HoldingsOmitted > 0 {
		p.line("Not listed: at least %s. Next page: --holdings-offset %d",
			fabricapi.Count(job.HoldingsOmitted, "more holding"), offsets.Holdings+len(job.Holdings))
	} else {
		p.pastTheEnd("holding", "--holdings-offset", offsets.Holdings, len(job.Holdings))
	}
	p.row()
	p.neighbors(job, offsets)
}

func (p *printer) neighbors(job *fabricapi.JobHistory, offsets fabricapi.Offsets) {
	hasSwitch := func(holding fabricapi.Holding) bool { return holding.Switch != "" }
	switch {
	case len(job.Neighbors) > 0:
		p.line("These jobs shared its switches:")
		p.row("JOB", "ID", "STATE", "SWITCHES")
		for _, neighbor := range job.Neighbors {
			p.row(nameOf(neighbor.Run), neighbor.ID, neighbor.State, strings.Join(neighbor.Switches, ", ")+flag(neighbor.Inferred, " (inferred)"))
		}
	case offsets.Neighbors+job.NeighborsOmitted > 0:
		// One empty page does not show that there are none.
	case offsets.Holdings+job.HoldingsOmitted == 0 && !slices.ContainsFunc(job.Holdings, hasSwitch):
		p.line("None of its switches is known, so neither are the jobs that shared them.")
	default:
		p.line("No other job is known to have shared its switches.")
	}
	p.leftOut("job", "--neighbors-offset", offsets.Neighbors, len(job.Neighbors), job.NeighborsOmitted)
}

func printJobs(p *printer, query fabricapi.Query, list *fabricapi.JobList) {
	p.heading("Jobs", query, list.Moment)
	if len(list.Runs)+query.Offsets.Runs+list.Omitted > 0 {
		p.row()
		p.runs(list.Runs, query.Offsets.Runs, list.Omitted)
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
	case when.Overdue():
		p.line("Confirmed only until %s: what has changed since may be missing. Ask again.", p.time(when.ConfirmedUntil))
	case when.Known:
	case when.Doubt != "":
		p.line("Not known: %s.", when.Doubt)
	case when.KnownSince.IsZero():
		p.line("Not known: the history cannot vouch for that time, or for any since. Run `fabricctl check`.")
	default:
		p.line("Not known: the history cannot vouch for that time. It is known from %s.", p.time(when.KnownSince))
	}
}

func (p *printer) runs(runs []fabricapi.Run, offset, omitted int) {
	p.row("JOB", "ID", "KIND", "STATE", "START", "END", "NODES", "NICS")
	for _, run := range runs {
		p.row(nameOf(run), run.ID, cmp.Or(run.Kind, "-"), run.State+flag(run.Reason != "", " ("+run.Reason+")"),
			p.time(run.Start), p.time(run.End), strconv.Itoa(run.Nodes), strconv.Itoa(run.NICs))
	}
	p.leftOut("run", "--offset", offset, len(runs), omitted)
}

// leftOut says what follows a page of a list, and how to get it.
func (p *printer) leftOut(noun, flagName string, offset, listed, omitted int) {
	if omitted > 0 {
		p.line("Not listed: %s. Next page: %s %d", fabricapi.Count(omitted, "more "+noun), flagName, offset+listed)
	} else {
		p.pastTheEnd(noun, flagName, offset, listed)
	}
}

// pastTheEnd keeps an empty page from passing for an empty list.
func (p *printer) pastTheEnd(noun, flagName string, offset, listed int) {
	if offset > 0 && listed == 0 {
		p.line("No more %ss: %s %d is past the last.", noun, flagName, offset)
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
