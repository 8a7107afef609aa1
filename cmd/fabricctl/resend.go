package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (c *cli) resendCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "resend",
		Short: "Send every open job and every node again",
		Args:  arguments(0),
		RunE: func(command *cobra.Command, _ []string) error {
			_, err := answer(c, command, c.client.Resend, printing[fabricapi.Resent]{
				func(p *printer, resent *fabricapi.Resent) {
					p.line("Sending %s and %s again.", fabricapi.Count(resent.Jobs, "job"), fabricapi.Count(resent.Nodes, "node"))
				},
				func(_ *printer, resent *fabricapi.Resent) [][]string {
					return [][]string{header("jobs nodes"), {strconv.Itoa(resent.Jobs), strconv.Itoa(resent.Nodes)}}
				},
			})
			return err
		},
	}
}
