package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/portname"
)

// holdingsUnasked is how many holdings fit on a screen below the summary. More are listed only on request.
const holdingsUnasked = 32

// jobQuestion is the command job.
type jobQuestion struct {
	*question
	allHoldings bool
}

func (c *cli) jobCommand() *cobra.Command {
	q := &jobQuestion{question: newQuestion(&cobra.Command{
		Use:     "job JOB",
		Short:   "Sum up a job's runs, nodes and switches, and list the jobs that shared those switches",
		Example: "  fabricctl job ml/llama --at '2026-01-31 02:10'\n  fabricctl job llama --since 2h\n  fabricctl job llama --holdings\n  fabricctl job 3_1",
		Args:    arguments(1),
	})}
	q.RunE = func(_ *cobra.Command, args []string) error {
		q.query.Name = args[0]
		_, err := askHistory(c, q.question, fabricapi.History.Job, printing[fabricapi.JobHistory]{q.print, q.rows})
		return err
	}
	q.addRunPages()
	q.Flags().StringVar(&q.since, "since", "", "list what changed under the run from this moment until --at")
	q.Flags().BoolVar(&q.allHoldings, "holdings", false, fmt.Sprintf("list each NIC and switch port, even if there are more than %d", holdingsUnasked))
	q.Flags().IntVar(&q.query.Offsets.Holdings, "holdings-offset", 0, "how many holdings to skip")
	q.Flags().IntVar(&q.query.Offsets.Neighbors, "neighbors-offset", 0, "how many of the jobs on the same switches to skip")
	q.Flags().IntVar(&q.query.Offsets.Changes, "changes-offset", 0, "how many changes to skip, from the newest")
	return q.Command
}

func (q *jobQuestion) print(p *printer, job *fabricapi.JobHistory) {
	offsets := q.query.Offsets
	q.heading(p, nameOf(job.Run), job.Moment)
	for _, waiting := range job.Waiting {
		p.line("A%s job of this name is %s (%s). %s%s", flag(!job.Run.End.IsZero(), " new"), waiting.State, waiting.Reason, waiting.Detail, flag(waiting.Fix != "", ". Fix: "+waiting.Fix))
	}
	p.row()
	p.runs(job.Runs, offsets.Main, job.Omitted)
	p.row()
	q.printSummary(p, job)
	p.row()
	if !q.query.Since.IsZero() {
		q.printChanges(p, job)
		p.row()
	}
	p.neighbors(job, offsets)
	p.row()
	if !q.allHoldings && offsets.Holdings == 0 && len(job.Holdings) > holdingsUnasked {
		p.line("Add --holdings to list each NIC and switch port.")
		return
	}
	var rows [][]string
	for _, holding := range job.Holdings {
		rows = append(rows, p.holdingCells(holding))
	}
	p.table(holdingColumns(job.Holdings), rows, "POD")
	p.footnotes(job.Holdings)
	q.holdingsLeftOut(p, job)
}

func (q *jobQuestion) printSummary(p *printer, job *fabricapi.JobHistory) {
	count := func(noun string, of func(fabricapi.Holding) string) string {
		return fabricapi.Count(len(distinct(job.Holdings, of)), noun)
	}
	portOf := func(h fabricapi.Holding) string { return fabricapi.SwitchPortName(h.Switch, h.SwitchPort) }
	held := fmt.Sprintf("%s, %s and %s",
		count("node", func(h fabricapi.Holding) string { return h.Node }), count("NIC", fabricapi.Holding.Device), count("switch port", portOf))
	if job.Run.HasPods() {
		held = count("pod", func(h fabricapi.Holding) string { return h.Pod }) + ", " + held
	}
	if job.HoldingsOmitted+q.query.Offsets.Holdings > 0 {
		held = "at least " + held
	}
	if job.Running {
		p.line("Run %s held then: %s.", job.Run.ID, held)
	} else {
		p.line("It was not running then. Over its whole time, run %s held: %s.", job.Run.ID, held)
	}
	if switches := distinct(job.Holdings, func(h fabricapi.Holding) string { return h.Switch }); switches != nil {
		p.line("Switches (%d): %s", len(switches), fabricapi.Some(switches))
	}
	for _, mark := range []struct {
		text string
		has  func(fabricapi.Holding) bool
	}{
		{"With a fault, for `fabricctl diagnose` to judge", func(h fabricapi.Holding) bool { return h.FaultKinds != nil }},
		{"Inferred", func(h fabricapi.Holding) bool { return h.Inferred }},
		{"Only planned", func(h fabricapi.Holding) bool { return h.Planned }},
		{"Approximate", func(h fabricapi.Holding) bool { return h.Approximate }},
		{"With no known switch port", func(h fabricapi.Holding) bool { return h.Switch == "" && h.Device()+h.NIC != "" }},
	} {
		if nics := distinct(job.Holdings, func(h fabricapi.Holding) string {
			return flag(mark.has(h), strings.TrimSuffix(h.Node+"/"+cmp.Or(h.NIC, h.Address(), h.PCIAddress), "/"))
		}); nics != nil {
			p.line("%s (%d): %s", mark.text, len(nics), fabricapi.Some(nics))
		}
	}
}

// distinct gives each value of a field once, but for the empty one.
func distinct(holdings []fabricapi.Holding, field func(fabricapi.Holding) string) (values []string) {
	for _, h := range holdings {
		if value := field(h); value != "" {
			values = append(values, value)
		}
	}
	slices.SortFunc(values, portname.Compare)
	return slices.Compact(values)
}

func (q *jobQuestion) printChanges(p *printer, job *fabricapi.JobHistory) {
	var rows [][]string
	for _, change := range job.Changes {
		for _, what := range describeChange(job.Run, change, fabricapi.Some) {
			rows = append(rows, []string{p.time(change.Time), strconv.Itoa(change.Nodes), strconv.Itoa(change.NICs), what})
		}
	}
	if rows != nil {
		p.table(header("TIME NODES NICS CHANGE"), rows)
	} else if job.Known && q.query.Offsets.Changes == 0 {
		p.line("Nothing changed under it in that time.")
	}
	q.changesLeftOut(p, job)
}

// describeChange gives a line for each thing that happened. list joins the names of nodes.
func describeChange(run fabricapi.Run, change fabricapi.Change, list func([]string) string) (lines []string) {
	if change.First {
		lines = append(lines, "its timeline begins")
	}
	if change.Left != nil {
		lines = append(lines, "left: "+list(change.Left))
	}
	if change.Joined != nil {
		lines = append(lines, "joined: "+list(change.Joined))
	}
	for _, move := range change.Recabled {
		lines = append(lines, move.String())
	}
	switch {
	case lines != nil:
		return lines
	case change.Nodes+change.NICs == 0:
		return []string{"it let go of everything"}
	}
	return []string{"other " + flag(run.HasPods(), "pods or ") + "NICs on the same nodes"}
}

// changesLeftOut does not count the run's first change, which is on every page.
func (q *jobQuestion) changesLeftOut(p *printer, job *fabricapi.JobHistory) {
	listed := len(job.Changes)
	if listed > 0 && job.Changes[0].First {
		listed--
	}
	p.leftOut("change", "--changes-offset", q.query.Offsets.Changes, listed, job.ChangesOmitted)
}

func (q *jobQuestion) holdingsLeftOut(p *printer, job *fabricapi.JobHistory) {
	if offset := q.query.Offsets.Holdings; job.HoldingsOmitted > 0 {
		p.line("Not listed: at least %s. Next page: --holdings-offset %d", fabricapi.Count(job.HoldingsOmitted, "more holding"), offset+len(job.Holdings))
	} else {
		p.pastTheEnd("holding", "--holdings-offset", offset, len(job.Holdings))
	}
}

func (p *printer) neighbors(job *fabricapi.JobHistory, offsets fabricapi.Offsets) {
	hasSwitch := func(holding fabricapi.Holding) bool { return holding.Switch != "" }
	switch {
	case len(job.Neighbors) > 0:
		p.line("These jobs shared its switches:")
		var rows [][]string
		for _, neighbor := range job.Neighbors {
			switches := fabricapi.Some(neighbor.Switches) + flag(neighbor.Inferred, " (inferred)")
			rows = append(rows, append([]string{nameOf(neighbor.Run), neighbor.ID, neighbor.State, switches}, ownerCells(neighbor.Run)...))
		}
		p.table(append(header("JOB ID STATE SWITCHES"), ownerColumns()...), rows, ownerColumns()...)
	case offsets.Neighbors+job.NeighborsOmitted > 0:
		// One empty page does not show that there are none.
	case offsets.Holdings+job.HoldingsOmitted == 0 && !slices.ContainsFunc(job.Holdings, hasSwitch):
		p.line("None of its switches is known, so neither are the jobs that shared them.")
	default:
		p.line("No other job is known to have shared its switches.")
	}
	p.leftOut("job", "--neighbors-offset", offsets.Neighbors, len(job.Neighbors), job.NeighborsOmitted)
}

// rows has the holdings or, with --since, the changes.
func (q *jobQuestion) rows(notes *printer, job *fabricapi.JobHistory) [][]string {
	notes.doubt(job.Moment)
	if q.query.Since.IsZero() || q.allHoldings {
		q.holdingsLeftOut(notes, job)
		var rows [][]string
		for _, holding := range job.Holdings {
			rows = append(rows, notes.runFields(job.Run, notes.holdingFields(holding)...))
		}
		return withRunHeader(holdingFieldColumns, rows)
	}
	q.changesLeftOut(notes, job)
	rows := [][]string{header("time nodes nics change")}
	for _, change := range job.Changes {
		for _, what := range describeChange(job.Run, change, fabricapi.List) {
			rows = append(rows, []string{notes.exactTime(change.Time), strconv.Itoa(change.Nodes), strconv.Itoa(change.NICs), what})
		}
	}
	return rows
}
