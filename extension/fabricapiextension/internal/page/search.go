package page

import (
	"context"
	"strings"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// The search form of a job's view has its run and its name in these parameters. Without them, the name would lead to whichever run fits the time.
const (
	runParam     = "run"
	runNameParam = "run_name"
)

// search finds out what a name is, and redirects to its view.
func (s *server) search(ctx context.Context, r *request) view {
	if r.name == "" {
		return view{redirect: r.url(frontPath, "", r.at)}
	}
	query := fabricapi.Query{Name: r.name, At: r.at, Limit: 1}
	problem := &problemBody{}
	var found []candidate

	if run := r.query.Get(runParam); run != "" && r.name == r.query.Get(runNameParam) {
		return view{redirect: r.url(jobPath, run, r.at)}
	}
	job, jobErr := s.service.Job(ctx, query)
	if jobErr == nil {
		run := job.Run
		name := lastingName(run.Namespace, run.Name, run.Cluster)
		if run.Aliases != nil || !strings.Contains(strings.ToLower(r.name), strings.ToLower(run.Name)) || strings.Contains(r.name, run.ID) {
			name = fabricapi.InCluster(run.ID, run.Cluster)
		}
		found = append(found, candidate{link{run.FullName(), r.url(jobPath, name, r.at)}, "job"})
	}
	holders, whoErr := s.service.Who(ctx, query)
	// A bare pod is a job of its own name, whose view shows all that the pod's would.
	if whoErr == nil && (jobErr != nil || !isPodOf(holders, job.Run)) {
		found = append(found, candidate{link{holders.Thing.Name, r.url(whoPath, holders.Thing.LastingName(), r.at)}, thingType(holders.Thing.Type)})
	}

	jobCode, whoCode := asError(jobErr).Code, asError(whoErr).Code
	switch {
	case len(found) > 1 || jobCode == fabricapi.Ambiguous || whoCode == fabricapi.Ambiguous:
		problem.Candidates = found
		if jobCode == fabricapi.Ambiguous {
			problem.addError(r, jobPath, jobErr)
		}
		if whoCode == fabricapi.Ambiguous {
			problem.addError(r, whoPath, whoErr)
		}
		return problem.view(fabricapi.Ambiguous)
	case len(found) == 1:
		return view{redirect: found[0].URL}
	case jobCode == fabricapi.Busy:
		return problemView(r, jobErr)
	case whoCode == fabricapi.Busy:
		return problemView(r, whoErr)
	}

	explanation := s.askExplain(ctx, r.name)
	switch {
	case len(explanation.Subjects) == 1 && explanation.Subjects[0].Type == fabricapi.SubjectJob && explanation.Subjects[0].Alias == "":
		subject := explanation.Subjects[0]
		return view{redirect: r.url(jobPath, lastingName(subject.Namespace, subject.Name, subject.Cluster), r.at)}
	case explanation.found():
		return view{redirect: r.url(explainPath, r.name, r.at)}
	}
	problem.addError(r, jobPath, jobErr)
	problem.addError(r, whoPath, whoErr)
	problem.addExplanation(r, explanation)
	// A name is unknown only if both look-ups could be made.
	for _, code := range []fabricapi.Code{jobCode, whoCode} {
		if code != fabricapi.NotFound && code != fabricapi.Invalid {
			return problem.view(code)
		}
	}
	if jobCode == whoCode {
		return problem.view(jobCode)
	}
	return problem.view(fabricapi.NotFound)
}

func isPodOf(holders *fabricapi.Holders, run fabricapi.Run) bool {
	name, _ := fabricapi.CutScope(holders.Thing.Name)
	return holders.Thing.Type == fabricapi.ThingPod && name == run.FullName()
}
