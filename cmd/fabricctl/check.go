package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (c *cli) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Check the set-up, and exit with 1 if a check fails",
		Args:  arguments(0),
		RunE: func(command *cobra.Command, _ []string) error {
			report, err := answer(c, command, c.client.Check, printing[fabricapi.Report]{printReport, checkRows})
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
		if p.row(status, check.Component, check.Name, check.Brief()); check.Fix != "" {
			p.row("", "", "", "Fix: "+check.Fix)
		}
	}
}

func checkRows(_ *printer, report *fabricapi.Report) [][]string {
	rows := [][]string{header("status component check detail fix")}
	for _, check := range report.Checks {
		rows = append(rows, []string{string(check.Status), check.Component, check.Name, check.Detail, check.Fix})
	}
	return rows
}
