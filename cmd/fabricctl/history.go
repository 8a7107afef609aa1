package main

import (
	"context"
	"fmt"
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
	offsets   fabricapi.Offsets
}

func (f *queryFlags) add(command *cobra.Command, withSince bool) *cobra.Command {
	command.Flags().StringVar(&f.at, "at", "now", `the moment: RFC 3339, "2026-01-31 02:10", 02:10 or "2h ago"`)
	command.Flags().IntVar(&f.limit, "limit", 0, fmt.Sprintf("the most runs to list, up to %d", fabricapi.MaxRuns))
	command.Flags().IntVar(&f.offsets.Runs, "offset", 0, "how many runs to skip, from the newest")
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
		for param, offset := range flags.offsets.ByParam() {
			if *offset < 0 {
				return fmt.Errorf("--%s must not be negative", strings.ReplaceAll(param, "_", "-"))
			}
		}
		query, now := fabricapi.Query{Name: strings.Join(args, " "), Limit: flags.limit, Offsets: flags.offsets}, time.Now().In(c.zone)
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
	command := flags.add(&cobra.Command{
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
	command.Flags().IntVar(&flags.offsets.Holdings, "holdings-offset", 0, "how many holdings of each run to skip")
	command.Flags().IntVar(&flags.offsets.Ports, "ports-offset", 0, "how many ports to skip; those of a node or a switch are only in -o json")
	return command
}

func (c *cli) jobCommand() *cobra.Command {
	var flags queryFlags
	command := flags.add(&cobra.Command{
		Use:     "job NAMESPACE/NAME",
		Short:   "Show a job's runs, nodes, NICs and switch ports, and the jobs that shared those switches",
		Example: "  fabricctl job ml/llama --at '2026-01-31 02:10'\n  fabricctl job llama",
		Args:    arguments(1),
		RunE:    askHistory(c, &flags, fabricapi.History.Job, printJob),
	}, false)
	command.Flags().IntVar(&flags.offsets.Holdings, "holdings-offset", 0, "how many holdings to skip")
	command.Flags().IntVar(&flags.offsets.Neighbors, "neighbors-offset", 0, "how many of the jobs on the same switches to skip")
	command.Flags().IntVar(&flags.offsets.Changes, "changes-offset", 0, "how many changes to skip, from the newest; they are only in -o json")
	return command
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
