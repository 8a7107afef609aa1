package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

func (c *cli) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain NAME",
		Short:   "Follow a job, a pod or a node through the pipeline, and say what to do",
		Example: "  fabricctl explain ml/llama\n  fabricctl explain 3_1\n  fabricctl explain gpu-7",
		Args:    arguments(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := answer(c, command, func(ctx context.Context) (*fabricapi.Explanation, error) { return c.client.Explain(ctx, args[0]) },
				printing[fabricapi.Explanation]{printExplanation, stepRows})
			return err
		},
	}
}

func printExplanation(p *printer, explanation *fabricapi.Explanation) {
	for i, subject := range explanation.Subjects {
		if i > 0 {
			p.row()
		}
		name := fabricapi.InCluster(fabricapi.FullName(subject.Namespace, subject.Name), subject.Cluster)
		if subject.Type == fabricapi.SubjectUnknown {
			p.line("Nothing is known as %s", name)
		} else {
			p.line("%s %s%s", cmp.Or(subject.Kind, string(subject.Type)), fabricapi.WithAlias(name, subject.Alias), flag(subject.RunID != "", ", run "+subject.RunID))
		}
		for _, step := range subject.Steps {
			p.row("  "+step.Component, string(step.State)+flag(step.Reason != "", " ("+step.Reason+")"), step.Brief())
			if !step.Since.IsZero() {
				p.row("", "", "Since "+moment.Format(step.Since.In(p.zone)))
			}
			if !step.Until.IsZero() {
				p.row("", "", "Until "+moment.Format(step.Until.In(p.zone)))
			}
			if step.Fix != "" {
				p.row("", "", "Fix: "+step.Fix)
			}
		}
	}
	p.candidates(explanation.Candidates)
}

func stepRows(notes *printer, explanation *fabricapi.Explanation) [][]string {
	notes.candidates(explanation.Candidates)
	rows := [][]string{header("type cluster namespace name component state reason detail since until fix")}
	for _, subject := range explanation.Subjects {
		for _, step := range subject.Steps {
			rows = append(rows, []string{
				string(subject.Type), subject.Cluster, subject.Namespace, subject.Name,
				step.Component, string(step.State), step.Reason, step.Detail, notes.exactTime(step.Since), notes.exactTime(step.Until), step.Fix,
			})
		}
	}
	return rows
}
