package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (c *cli) impactCommand() *cobra.Command {
	q := newQuestion(&cobra.Command{
		Use:     "impact THING...",
		Short:   "List the jobs that a change to some switches, switch ports or nodes would hit",
		Example: "  fabricctl impact leaf-7 leaf-8 gpu-3 leaf-9:Et12/1",
		Args:    cobra.MinimumNArgs(1),
	})
	q.RunE = func(_ *cobra.Command, args []string) error {
		q.query.Things = args
		impact, err := askHistory(c, q, fabricapi.History.Impact, printing[fabricapi.Impact]{q.printImpact, q.impactRows})
		if err == nil {
			c.status = q.status(len(impact.Jobs), impact.Moment)
		}
		return err
	}
	q.addRunPages()
	q.addExitCode("a job would be hit")
	return q.Command
}

func (q *question) printImpact(p *printer, impact *fabricapi.Impact) {
	var names []string
	for _, thing := range impact.Things {
		names = append(names, thing.Name)
	}
	q.heading(p, "Impact of "+fabricapi.Some(names), impact.Moment)
	var rows [][]string
	for _, job := range impact.Jobs {
		ports := fmt.Sprintf("%d of %d", job.PortsHit, job.Ports) +
			flag(job.PortsInferred > 0, fmt.Sprintf(" (%d inferred)", job.PortsInferred)) + flag(job.Approximate, " (approximate)")
		rows = append(rows, append([]string{nameOf(job.Run), job.ID, job.State, ports, fmt.Sprintf("%d of %d", job.NodesHit, job.Nodes)}, ownerCells(job.Run)...))
	}
	if rows != nil {
		p.row()
		p.table(append([]string{"JOB", "ID", "STATE", "PORTS HIT", "NODES HIT"}, ownerColumns()...), rows, ownerColumns()...)
	} else if impact.Known && q.query.Offsets.Main == 0 {
		p.line("No job would be hit.")
		p.row(fabricapi.NobodyNote)
	}
	p.confirmation(impact.Moment)
	p.leftOut("run", "--offset", q.query.Offsets.Main, len(impact.Jobs), impact.Omitted)
}

func (q *question) impactRows(notes *printer, impact *fabricapi.Impact) [][]string {
	notes.doubt(impact.Moment)
	notes.leftOut("run", "--offset", q.query.Offsets.Main, len(impact.Jobs), impact.Omitted)
	var rows [][]string
	for _, job := range impact.Jobs {
		rows = append(rows, notes.runFields(job.Run,
			strconv.Itoa(job.PortsHit), strconv.Itoa(job.Ports), strconv.Itoa(job.PortsInferred), strconv.Itoa(job.NodesHit), strconv.FormatBool(job.Approximate)))
	}
	return withRunHeader("ports_hit ports ports_inferred nodes_hit approximate", rows)
}
