package main

import (
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// fewLines is how many suspects or shared things a table shows.
const fewLines = 5

func (c *cli) diagnoseCommand() *cobra.Command {
	q := newQuestion(&cobra.Command{
		Use:     "diagnose JOB...",
		Short:   "Name the port that hurt a job, or say that its ports were clean",
		Example: "  fabricctl diagnose ml/llama\n  fabricctl diagnose llama --since 30m\n  fabricctl diagnose llama-1 llama-2 llama-3",
		Args:    cobra.MinimumNArgs(1),
	})
	q.RunE = func(_ *cobra.Command, args []string) error {
		if q.query.Names = args; c.output == outputTable {
			q.query.Limit = fewLines
		}
		diagnosis, err := askHistory(c, q, fabricapi.History.Diagnose, printing[fabricapi.Diagnosis]{printDiagnosis, suspectRows})
		if err != nil {
			return err
		}
		suspects := 0
		for _, job := range diagnosis.Jobs {
			suspects += len(job.Suspects)
		}
		known := !slices.ContainsFunc(diagnosis.Jobs, func(job fabricapi.JobDiagnosis) bool { return job.Verdict == fabricapi.VerdictNotKnown })
		c.status = q.status(suspects, fabricapi.Moment{Known: known})
		return nil
	}
	q.Flags().StringVar(&q.since, "since", "", "judge only the time from this moment until --at, and not the whole run")
	q.addExitCode("there is a suspect")
	return q.Command
}

func printDiagnosis(p *printer, diagnosis *fabricapi.Diagnosis) {
	for i, job := range diagnosis.Jobs {
		if i > 0 {
			p.row()
		}
		state := flag(job.Run.End.After(diagnosis.At), "later ") + stateOf(job.Run)
		p.line("%s, %s, from %s to %s", titleOf(job.Run), state, p.time(job.From), moment.Format(job.Until.In(p.zone)))
		p.line("%s", job.Headline())
		clock := p.clockOn(job.Until)
		for rank, s := range job.Suspects {
			p.line("%d. %s", rank+1, s.Title())
			for _, line := range s.Evidence(job.Run, clock) {
				p.line("   %s", line)
			}
		}
		if job.SuspectsOmitted > 0 {
			p.line("Not listed: %s. -o csv has them.", fabricapi.Count(job.SuspectsOmitted, "more suspect"))
		}
		for _, line := range job.Notes(clock) {
			p.line("%s", line)
		}
	}
	if len(diagnosis.Jobs) > 1 {
		p.row()
		printShared(p, diagnosis)
	}
}

// titleOf names a run and says whose it is.
func titleOf(run fabricapi.Run) string {
	return fabricapi.WithAlias(nameOf(run), run.Alias()) + flag(run.User != "", ", user "+run.User) + flag(run.Account != "", ", account "+run.Account) +
		flag(run.Queue != "", ", queue "+run.Queue)
}

func printShared(p *printer, diagnosis *fabricapi.Diagnosis) {
	for _, thing := range diagnosis.Shared[:min(len(diagnosis.Shared), fewLines)] {
		p.line("%s", thing.Text(len(diagnosis.Jobs)))
	}
	if more := len(diagnosis.Shared) - fewLines; more > 0 {
		p.line("Not listed: %s. -o json has them.", fabricapi.Count(more, "more shared thing"))
	} else if diagnosis.Shared == nil && len(diagnosis.Jobs) > 1 {
		p.line("The jobs share no node, port or switch beyond chance.")
	}
}

// clockOn leaves out the date of a time on the given day.
func (p *printer) clockOn(day time.Time) fabricapi.Clock {
	return func(at time.Time) string {
		if at = moment.Shown(at).In(p.zone); at.Format(time.DateOnly) == day.In(p.zone).Format(time.DateOnly) {
			return at.Format(time.TimeOnly)
		}
		return p.time(at)
	}
}

// suspectRows has one for each episode of a suspect's ports, and one for a job that has none.
func suspectRows(notes *printer, diagnosis *fabricapi.Diagnosis) [][]string {
	const columns = "verdict rank suspect node nic switch switch_port inferred class episode_kind from until ongoing counter amount"
	var rows [][]string
	for _, job := range diagnosis.Jobs {
		for _, line := range job.Notes(notes.time) {
			notes.line("%s: %s", nameOf(job.Run), line)
		}
		if job.SuspectsOmitted > 0 {
			notes.line("%s: Not listed: %s.", nameOf(job.Run), fabricapi.Count(job.SuspectsOmitted, "more suspect"))
		}
		if len(job.Suspects) == 0 {
			rows = append(rows, notes.runFields(job.Run, append([]string{string(job.Verdict)}, make([]string, len(header(columns))-1)...)...))
		}
		for rank, s := range job.Suspects {
			for _, port := range s.Ports {
				if port.EpisodesOmitted > 0 {
					notes.line("%s: Not listed: %s of %s/%s.", nameOf(job.Run), fabricapi.Count(port.EpisodesOmitted, "more episode"), port.Node, port.NIC)
				}
				for _, e := range port.Episodes {
					rows = append(rows, notes.runFields(job.Run,
						string(job.Verdict), strconv.Itoa(rank+1), s.Name, port.Node, port.NIC, port.Switch, port.SwitchPort, strconv.FormatBool(port.Inferred),
						string(e.Class), string(e.Kind), notes.exactTime(e.From), notes.exactTime(e.Until), strconv.FormatBool(e.Ongoing), e.Counter, strconv.FormatInt(e.Amount, 10)))
				}
			}
		}
	}
	printShared(notes, diagnosis)
	return withRunHeader(columns, rows)
}
