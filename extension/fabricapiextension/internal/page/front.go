package page

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

type frontBody struct {
	// Findings are the checks that failed, then those that warn. Others are those not verified, then those that passed.
	Findings, Others                      []fabricapi.Check
	Failed, Warnings, NotVerified, Passed int
	CheckedAt                             time.Time
	Jobs                                  paged[fabricapi.Run]
	// Blocked and FailedJobs are empty in a view of the past.
	Blocked    paged[blockedRow]
	FailedJobs *fabricapi.JobList
	// Each part of the page is of use without the others.
	CheckError, JobsError, FailedJobsError error
}

type blockedRow struct {
	fabricapi.WaitingJob
	Job link
}

func (s *server) front(ctx context.Context, r *request) view {
	body := &frontBody{}
	v := view{template: "front.html", Title: "Checks and jobs", Body: body}

	jobs := paging{param: "jobs", anchor: "jobs", size: 50}
	list, page, err := askPage(ctx, r, jobs, s.service.Jobs, fabricapi.Query{At: r.at},
		func(list *fabricapi.JobList) ([]fabricapi.Run, int) { return list.Runs, list.Omitted })
	if err != nil {
		body.JobsError = err
	} else {
		v.Moment, body.Jobs = &list.Moment, page
	}

	if r.at.IsZero() {
		blocked := slices.DeleteFunc(s.service.WaitingJobs(ctx), func(job fabricapi.WaitingJob) bool { return job.State != fabricapi.Blocked })
		body.Blocked = mapPage(pageOf(r, paging{param: "blocked", anchor: "blocked", size: 10}, blocked), func(job fabricapi.WaitingJob) blockedRow {
			return blockedRow{job, link{job.FullName(), r.url(jobPath, lastingName(job.Namespace, job.Name, job.Cluster), r.at)}}
		})
		if body.JobsError == nil {
			body.FailedJobs, body.FailedJobsError = s.service.Jobs(ctx, fabricapi.Query{
				Since: r.now.Add(-24 * time.Hour), States: []string{string(record.Failed)}, Limit: 10,
			})
		}
	}

	var checks []fabricapi.Check
	checks, body.CheckedAt, body.CheckError = s.service.RecentChecks(ctx)
	body.addChecks(checks)
	if body.JobsError != nil && body.CheckError != nil {
		v.status = http.StatusServiceUnavailable
	}
	return v
}

// Summary has each name among Others once, as several components have a check of that name.
func (b *frontBody) Summary() (checks []fabricapi.Check) {
	for _, check := range b.Others {
		if !slices.ContainsFunc(checks, func(other fabricapi.Check) bool { return other.Name == check.Name }) {
			checks = append(checks, check)
		}
	}
	return checks
}

func (b *frontBody) addChecks(checks []fabricapi.Check) {
	by := map[fabricapi.Status][]fabricapi.Check{}
	for _, check := range checks {
		by[check.Status] = append(by[check.Status], check)
	}
	b.Failed, b.Warnings = len(by[fabricapi.Failed]), len(by[fabricapi.Warning])
	b.NotVerified, b.Passed = len(by[fabricapi.NotVerified]), len(by[fabricapi.OK])
	b.Findings = slices.Concat(by[fabricapi.Failed], by[fabricapi.Warning])
	b.Others = slices.Concat(by[fabricapi.NotVerified], by[fabricapi.OK])
}
