// Command fabricctl puts questions to a collector's fabric_api extension.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi/client"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// version is set when it is built.
var version = "unknown"

// tokenVariable keeps a token out of the list of processes.
const tokenVariable = "FABRICCTL_TOKEN"

func main() { os.Exit(run(context.Background(), os.Args[1:], os.Stdout, os.Stderr)) }

// run gives the exit status.
func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	c := &cli{client: client.Client{Token: os.Getenv(tokenVariable)}, stdout: stdout, stderr: stderr}
	root := c.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return c.status
	}
	out := newPrinter(stderr, c.zone)
	out.paragraph("fabricctl: " + err.Error())
	if failure, ok := errors.AsType[*fabricapi.Error](err); ok {
		out.candidates(failure.Candidates)
		if c.output == outputJSON {
			_ = writeJSON(stdout, failure) // The exit status already tells of a failure.
		}
	} else if _, ok := errors.AsType[*net.OpError](err); ok {
		out.line("Run it where the collector runs, or set --server. In Kubernetes, use `kubectl exec` or `kubectl port-forward`.")
	}
	_ = out.flush()
	return 1
}

// The values of --output.
const (
	outputTable = "table"
	outputJSON  = "json"
	outputCSV   = "csv"
)

// cli has what the commands share.
type cli struct {
	client         client.Client
	output         string
	zone           *time.Location
	timeout        time.Duration
	stdout, stderr io.Writer
	// status is the exit status, unless there is an error.
	status int
}

func (c *cli) rootCommand() *cobra.Command {
	const localZone = "Local"
	var zone string
	root := &cobra.Command{
		Use:   "fabricctl",
		Short: "Ask a collector which port hurt a job, who held a port, why a job is missing, and whether the set-up is right",
		Long: "Ask a collector which port hurt a job, who held a port, why a job is missing, and whether the set-up is right.\n" +
			"If fabric_api has an authenticator, put the bearer token in " + tokenVariable + ".",
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(*cobra.Command, []string) (err error) {
			if c.output != outputTable && c.output != outputJSON && c.output != outputCSV {
				return fmt.Errorf("--output must be %s, %s or %s, not %q", outputTable, outputJSON, outputCSV, c.output)
			}
			if zone == localZone {
				c.zone = time.Local
			} else if c.zone, err = moment.Zone(zone); err != nil {
				return fmt.Errorf("--tz must be a zone: %w", err)
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVarP(&c.client.Server, "server", "s", fabricapi.DefaultEndpoint, "the fabric_api extension, as host:port or a URL")
	flags.StringVarP(&c.output, "output", "o", outputTable, "table, json or csv")
	flags.StringVar(&zone, "tz", localZone, "the zone in which times are read and shown, such as Europe/Berlin or UTC+1")
	flags.DurationVar(&c.timeout, "timeout", 2*time.Minute, "how long to wait for the answer")
	root.AddCommand(c.diagnoseCommand(), c.whoCommand(), c.jobCommand(), c.jobsCommand(), c.impactCommand(), c.portsCommand(),
		c.explainCommand(), c.checkCommand(), c.resendCommand(), c.reconcileCommand())
	return root
}

// printing has the ways to print an answer.
type printing[A any] struct {
	table func(*printer, *A)
	// csv gives a header and rows. It prints what is no row, such as that the list is cut short, for standard error.
	csv func(notes *printer, answer *A) [][]string
}

// answer asks a question, and prints the answer in the chosen form.
func answer[A any](c *cli, command *cobra.Command, ask func(context.Context) (*A, error), show printing[A]) (*A, error) {
	ctx, cancel := context.WithTimeout(command.Context(), c.timeout)
	defer cancel()
	result, err := ask(ctx)
	if err != nil {
		return nil, err
	}
	switch c.output {
	case outputJSON:
		return result, writeJSON(c.stdout, result)
	case outputCSV:
		notes := newPrinter(c.stderr, c.zone)
		return result, errors.Join(writeCSV(c.stdout, show.csv(notes, result)), notes.flush())
	}
	out := newPrinter(c.stdout, c.zone)
	show.table(out, result)
	return result, out.flush()
}

// arguments takes an exact number, and shows the usage for any other.
func arguments(count int) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		switch {
		case len(args) > count:
			return fmt.Errorf("%q is one argument too many; quote a name or time that has a space\nUsage: %s", args[count], command.UseLine())
		case len(args) < count:
			return fmt.Errorf("an argument is missing\nUsage: %s", command.UseLine())
		}
		return nil
	}
}
