package main

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

func (c *cli) jobsCommand() *cobra.Command {
	q := newQuestion(&cobra.Command{
		Use:     "jobs",
		Short:   "List what ran",
		Example: "  fabricctl jobs --state failed --namespace ml --since 12h",
		Args:    arguments(0),
	})
	q.RunE = func(*cobra.Command, []string) error {
		_, err := askHistory(c, q, fabricapi.History.Jobs, printing[fabricapi.JobList]{q.printJobs, q.jobRows})
		return err
	}
	q.addRunPages()
	q.addSince()
	q.Flags().StringSliceVar(&q.query.States, "state", nil, "list only the runs whose latest state is one of these: "+strings.Join(fabricapi.RunStates(), ", "))
	q.Flags().StringVarP(&q.query.Namespace, "namespace", "n", "", "list only the runs in this namespace")
	q.Flags().StringVar(&q.query.Queue, "queue", "", "list only the runs in this queue or partition")
	q.Flags().StringVar(&q.query.User, "user", "", "list only this user's runs")
	q.Flags().StringVar(&q.query.Account, "account", "", "list only the runs that are charged to this account")
	q.Flags().StringVar(&q.query.Cluster, "cluster", "", "list only the runs in this cluster")
	return q.Command
}

func (q *question) printJobs(p *printer, list *fabricapi.JobList) {
	q.heading(p, "Jobs", list.Moment)
	switch query := q.query; {
	case len(list.Runs)+query.Offsets.Main+list.Omitted > 0:
		p.row()
		p.runs(list.Runs, query.Offsets.Main, list.Omitted)
	case !list.Known:
	case query.States == nil && query.Namespace+query.Queue+query.User+query.Account == "":
		p.line("None ran.")
		p.confirmation(list.Moment)
	default:
		p.line("None of those that ran then fits.%s", flag(query.Since.IsZero(), " For runs that had ended, add --since."))
	}
}

func (q *question) jobRows(notes *printer, list *fabricapi.JobList) [][]string {
	notes.doubt(list.Moment)
	notes.leftOut("run", "--offset", q.query.Offsets.Main, len(list.Runs), list.Omitted)
	var rows [][]string
	for _, run := range list.Runs {
		rows = append(rows, notes.runFields(run))
	}
	return withRunHeader("", rows)
}

func (p *printer) runs(runs []fabricapi.Run, offset, omitted int) {
	var rows [][]string
	for _, run := range runs {
		rows = append(rows, append([]string{
			nameOf(run), run.ID, run.Kind, stateOf(run), p.time(run.Start), p.time(run.End), strconv.Itoa(run.Nodes), strconv.Itoa(run.NICs),
		}, ownerCells(run)...))
	}
	p.table(append(header("JOB ID KIND STATE START END NODES NICS"), ownerColumns()...), rows, ownerColumns()...)
	p.leftOut("run", "--offset", offset, len(runs), omitted)
}

// nameOf can be asked as it is.
func nameOf(run fabricapi.Run) string { return fabricapi.InCluster(run.FullName(), run.Cluster) }

func stateOf(run fabricapi.Run) string {
	return run.State + flag(run.Reason != "", " ("+run.Reason+")")
}

// ownerColumns say whose a run is, and what its owner calls it.
func ownerColumns() []string { return header("ALIAS QUEUE USER ACCOUNT LABELS") }

func ownerCells(run fabricapi.Run) []string {
	return []string{run.Alias(), run.Queue, run.User, run.Account, labelsOf(run)}
}

// labelsOf writes them as kubectl does.
func labelsOf(run fabricapi.Run) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(run.Labels)) {
		pairs = append(pairs, key+"="+run.Labels[key])
	}
	return strings.Join(pairs, ",")
}
