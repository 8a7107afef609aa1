package main

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

func (c *cli) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "explain NAMESPACE/NAME",
		Short:   "Follow a job, a pod or a node through the pipeline, and say what to do",
		Example: "  fabricctl explain ml/llama\n  fabricctl explain gpu-7",
		Args:    arguments(1),
		RunE: func(command *cobra.Command, args []string) error {
			_, err := answer(c, command, func(ctx context.Context) (*fabricapi.Explanation, error) { return c.client.Explain(ctx, args[0]) }, printExplanation)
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
			p.line("No job, pod or node is known as %s", name)
		} else {
			p.line("%s %s%s", cmp.Or(subject.Kind, string(subject.Type)), name, flag(subject.RunID != "", ", run "+subject.RunID))
		}
		for _, step := range subject.Steps {
			p.row("  "+step.Component, string(step.State)+flag(step.Reason != "", " ("+step.Reason+")"), step.Detail)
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

func (c *cli) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Check the set-up, and exit with 1 if a check fails",
		Args:  arguments(0),
		RunE: func(command *cobra.Command, _ []string) error {
			report, err := answer(c, command, c.client.Check, printReport)
			if err == nil && !report.OK {
				return errors.New("the set-up has a failure")
			}
			return err
		},
	}
}

func printReport(p *printer, report *fabricapi.Report) {
	p.row("STATUS", "COMPONENT", "CHECK", "DETAIL")
	for _, check := range report.Checks {
		status := strings.ReplaceAll(string(check.Status), "_", " ")
		if check.Status == fabricapi.Failed {
			status = strings.ToUpper(status)
		}
		if p.row(status, check.Component, check.Name, check.Detail); check.Fix != "" {
			p.row("", "", "", "Fix: "+check.Fix)
		}
	}
}
