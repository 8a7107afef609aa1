package slurmjobreceiver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fabricjobs/otelcol-cloudvision/internal/answers"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/slurmrest"
	"github.com/fabricjobs/otelcol-cloudvision/receiver/slurmjobreceiver/internal/tracker"
)

// This file turns what the receiver knows into the answers of fabric_api.

const (
	// missedEndShown is how long `check` tells of a job whose end no poll saw.
	missedEndShown = time.Hour

	fixPrivateData = "Use a token of SlurmUser, or make the user an operator: `sacctmgr modify user <user> set adminlevel=operator`"
	fixMinJobAge   = "Raise MinJobAge in slurm.conf to several times `collection_interval`, or lower that setting"
)

// answerer is what the receiver registers with fabric_api.
type answerer struct {
	source   *observations
	interval time.Duration
}

func (a *answerer) register(host component.Host, id component.ID) (unregister func()) {
	return fabricapi.Register(host, component.KindReceiver, id, fabricapi.Answerer{Checks: []fabricapi.CheckFunc{a.check}, Stage: a, Watcher: a})
}

func (a *answerer) status() tracker.Status {
	a.source.mu.Lock()
	defer a.source.mu.Unlock()
	return a.source.tracker.Status()
}

func (a *answerer) jobs(wanted func(tracker.JobStatus) bool) (jobs []tracker.JobStatus) {
	a.source.mu.Lock()
	defer a.source.mu.Unlock()
	for job := range a.source.tracker.Jobs() {
		if wanted(job) {
			jobs = append(jobs, job)
		}
	}
	return jobs
}

func (a *answerer) check(context.Context) []fabricapi.Check {
	status := a.status()
	checks := []fabricapi.Check{checkList(&status)}
	if status.Err == nil && status.Version != "" {
		checks = append(checks, a.checkMinJobAge(&status))
	}
	if status.UnreadableErr != nil {
		checks = append(checks, fabricapi.Check{
			Name: "jobs", Status: fabricapi.Failed, Names: status.Unreadable, Fix: "Compare with `scontrol show job`, and report it with the version of Slurm",
			Detail: fmt.Sprintf("The records of these jobs cannot be read, so the jobs stay as they were: %s. For %s, %s",
				fabricapi.List(status.Unreadable), status.Unreadable[0], record.Truncate(status.UnreadableErr.Error())),
		})
	}
	return append(checks, answers.CheckRefusals(a.source.queue.Refusals())...)
}

// checkList says whether the last poll gave a complete list of jobs.
func checkList(status *tracker.Status) fabricapi.Check {
	check := fabricapi.Check{Name: "slurmrestd", Status: fabricapi.Failed, Fix: fixPrivateData}
	switch {
	case status.Err != nil:
		check.Detail, check.Fix = "Cannot list the jobs: "+status.Err.Error(), fixOf(slurmrest.CauseOf(status.Err))
	case status.Version == "":
		check.Status, check.Detail, check.Fix = fabricapi.NotVerified, "The first poll has not been answered yet", ""
	case status.Doubt == tracker.NoDoubt && status.NodesNotServed && status.Conf == nil:
		check.Status, check.Fix = fabricapi.Warning, "Have the proxy before slurmrestd pass on requests for /nodes"
		check.Detail = "The endpoint serves no list of nodes, so nothing shows whether PrivateData hides jobs"
	case status.Doubt == tracker.NoDoubt:
		check.Status, check.Fix = fabricapi.OK, ""
		check.Detail = fmt.Sprintf("Version %s of the API lists %s, with %d running", status.Version, fabricapi.Count(status.Jobs, "job"), status.Running)
	case status.Doubt == tracker.NodesHidden:
		check.Detail = "The nodes cannot be listed, as when PrivateData hides them from this user. So nothing shows whether it hides jobs too"
	case status.Doubt == tracker.JobsPrivate:
		check.Detail = "PrivateData may hide jobs from this user. The list counts as complete once it has shown another user's job, or two users' if `user` is not set"
	default:
		check.Names = status.UnexplainedNodes
		check.Detail = "PrivateData hides jobs from this user. These nodes are busy, and no listed job has them: " + fabricapi.List(check.Names)
	}
	return check
}

func fixOf(cause slurmrest.Cause) string {
	switch cause {
	case slurmrest.TokenRefused:
		return "Write a new token to `token_file`, with `scontrol token username=<user> lifespan=<seconds>`, and see that `user` names the same user"
	case slurmrest.ControllerDown:
		return "Run `scontrol ping`, and start slurmctld if it is down. If it is up, make a new token, and see that `user` is the user whom it is for"
	case slurmrest.UnknownVersion:
		return "Set `endpoint` to slurmrestd's address, without a path. Start slurmrestd with one of those versions"
	case slurmrest.NoList:
		return "Have the proxy before slurmrestd pass on each request as it is, without `update_time` and without caching"
	case slurmrest.BadAnswer:
		return "Read slurmrestd's log, and see that `endpoint` leads to slurmrestd"
	default:
		return "See that slurmrestd runs, and that `endpoint` is its address"
	}
}

func (a *answerer) checkMinJobAge(status *tracker.Status) fabricapi.Check {
	check := fabricapi.Check{Name: "min_job_age", Status: fabricapi.OK, Detail: "Slurm lists an ended job until the next poll"}
	switch {
	case !status.KeepsJobsFor(a.interval):
		check.Status, check.Fix = fabricapi.Failed, fixMinJobAge
		check.Detail = fmt.Sprintf("MinJobAge is less than the %s between two polls, so short jobs can be missed", a.interval)
	case time.Since(status.EndMissed) < missedEndShown:
		check.Status, check.Fix = fabricapi.Warning, fixMinJobAge
		check.Detail = "A job has left the list between two polls without being seen to end. With so low a MinJobAge, short jobs can be missed"
	case status.Conf == nil:
		check.Status = fabricapi.NotVerified
		check.Detail = fmt.Sprintf("This version of the API does not show MinJobAge, which must be more than the %s between two polls", a.interval)
	}
	return check
}

func (a *answerer) OutOfStep(context.Context) []string {
	status := a.status()
	if !status.Complete() {
		return []string{"slurmrestd has given no complete list of jobs"}
	}
	if status.UnreadableErr != nil {
		return []string{"the record of Slurm's job " + status.Unreadable[0] + " cannot be read"}
	}
	return nil
}

func (a *answerer) Find(_ context.Context, name fabricapi.Name) (subjects []fabricapi.Subject, _ error) {
	for _, job := range a.jobs(func(job tracker.JobStatus) bool { return name.Matches("", job.Name, append(job.Aliases, job.UID)...) }) {
		subjects = append(subjects, fabricapi.Subject{
			Type: fabricapi.SubjectJob, Kind: job.Kind.Name, Name: job.Name, UID: job.UID, JobKey: job.UID, Alias: job.Aliases[0],
		})
	}
	return subjects, nil
}

func (a *answerer) Names(context.Context) []string {
	names := sets.New[string]()
	for _, job := range a.jobs(func(tracker.JobStatus) bool { return true }) {
		names.Insert(job.Name)
	}
	return sets.List(names)
}

func (a *answerer) Explain(_ context.Context, subject fabricapi.Subject) (steps []fabricapi.Step) {
	if subject.Type != fabricapi.SubjectUnknown && (subject.Type != fabricapi.SubjectJob || subject.Kind != tracker.Kind().Name) {
		return nil
	}
	status, key := a.status(), cmp.Or(subject.JobKey, subject.UID)
	if check := checkList(&status); !status.Complete() {
		steps = append(steps, fabricapi.Step{State: fabricapi.HeldBack, Reason: "no_list", Detail: check.Detail, Names: check.Names, Fix: check.Fix})
	}
	step := fabricapi.Step{
		State: fabricapi.NotSeen, Reason: "not_listed",
		Detail: "slurmrestd does not list it. Slurm forgets a job MinJobAge after its end, and lists an array's pending tasks only under the array's id",
	}
	if jobs := a.jobs(func(job tracker.JobStatus) bool { return job.UID == key }); len(jobs) > 0 {
		step = explainJob(&jobs[0])
	}
	return slices.Concat(steps, []fabricapi.Step{step}, answers.ExplainRefusal(a.source.queue.Refusal(key)))
}

func explainJob(job *tracker.JobStatus) fabricapi.Step {
	switch {
	case job.Err != nil:
		return fabricapi.Step{State: fabricapi.HeldBack, Reason: "unreadable", Detail: "Its record cannot be read: " + record.Truncate(job.Err.Error())}
	case job.Excluded:
		return fabricapi.Step{State: fabricapi.Skipped, Reason: "partition", Detail: "It is in " + job.Queue + ", which `partitions` leaves out"}
	case job.Record.State == slurmrest.Pending:
		return fabricapi.Step{State: fabricapi.Waiting, Reason: "pending", Detail: "Slurm has it as PENDING, for the reason " + job.Record.Reason}
	case job.Record.Allocation == "":
		return fabricapi.Step{State: fabricapi.Skipped, Reason: "never_ran", Detail: fmt.Sprintf("Slurm has it as %s, with no nodes", job.Record.State)}
	}
	return fabricapi.Step{State: fabricapi.Seen, Detail: fmt.Sprintf("Slurm has it as %s on %s", job.Record.State, record.Truncate(job.Record.Allocation))}
}
