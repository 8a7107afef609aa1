package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

func (c *cli) reconcileCommand() *cobra.Command {
	var apply bool
	command := &cobra.Command{
		Use:   "reconcile [--apply ID...]",
		Short: "List the jobs that CloudVision holds as running and the collector does not know, and end those that are named",
		Args: func(_ *cobra.Command, ids []string) error {
			if apply != (len(ids) > 0) {
				return errors.New("--apply and the ids to end go together; run `fabricctl reconcile` alone to list them")
			}
			return nil
		},
		RunE: func(command *cobra.Command, ids []string) error {
			result, err := answer(c, command, func(ctx context.Context) (*fabricapi.Reconciliation, error) { return c.client.Reconcile(ctx, ids) },
				printing[fabricapi.Reconciliation]{printReconciliation, unknownJobRows})
			if err == nil && slices.ContainsFunc(result.Jobs, func(job fabricapi.UnknownJob) bool { return job.Error != "" }) {
				return errors.New("not every job was ended")
			}
			return err
		},
	}
	command.Flags().BoolVar(&apply, "apply", false, "end the jobs whose ids follow as cancelled, which cannot be taken back")
	return command
}

func printReconciliation(p *printer, result *fabricapi.Reconciliation) {
	if len(result.Jobs) == 0 {
		p.line("CloudVision holds no running job at this location that the collector does not know.")
	} else {
		p.line("Running in CloudVision, and unknown to the collector, at %s", moment.Format(time.Now().Truncate(time.Second).In(p.zone)))
		p.row()
		p.row("ID", "NAME", "LOCATION", "START", "HOLDS", "NOTE")
	}
	open := false
	for _, job := range result.Jobs {
		holds := fabricapi.Count(len(job.MACs), "NIC")
		if len(job.MACs) == 0 {
			holds = fabricapi.Count(len(job.Nodes), "node")
		}
		p.row(job.ID, job.Name, job.Location, p.time(job.Start), holds, cmp.Or(noteOn(job), "-"))
		open = open || job.CanBeEnded()
	}
	switch {
	case len(result.OutOfStep) > 0:
		p.row()
		p.outOfStep(result)
	case open:
		p.row()
		p.line("They may be another collector's or Slurm's. `fabricctl reconcile --apply ID...` ends those that you name, for good.")
	}
}

func noteOn(job fabricapi.UnknownJob) string {
	return cmp.Or(flag(job.Ended, "ended"), flag(job.Error != "", "not ended: "+job.Error), job.Obstacle())
}

func (p *printer) outOfStep(result *fabricapi.Reconciliation) {
	p.line("The list may have jobs that do run, and none can be ended, as %s.", fabricapi.Some(result.OutOfStep))
}

func unknownJobRows(notes *printer, result *fabricapi.Reconciliation) [][]string {
	if len(result.OutOfStep) > 0 {
		notes.outOfStep(result)
	}
	rows := [][]string{header("id name location start nodes nics note")}
	for _, job := range result.Jobs {
		rows = append(rows, []string{job.ID, job.Name, job.Location, notes.exactTime(job.Start), strconv.Itoa(len(job.Nodes)), strconv.Itoa(len(job.MACs)), noteOn(job)})
	}
	return rows
}
