package page

import (
	"context"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// search finds out what a name is, and redirects to its view.
func (s *server) search(ctx context.Context, r *request) view {
	if r.name == "" {
		return view{redirect: r.url(frontPath, "", r.at)}
	}
	query := fabricapi.Query{Name: r.name, At: r.at, Limit: 1}
	problem := &problemBody{}
	var found []candidate

	job, jobErr := s.service.Job(ctx, query)
	if jobErr == nil {
		name := r.name
		// A bare name may fit another namespace's job by the time that the URL is opened again.
		if name == job.Run.Name {
			name = job.Run.FullName()
		}
		found = append(found, candidate{link{job.Run.FullName(), r.url(jobPath, name, r.at)}, "job"})
	}
	holders, whoErr := s.service.Who(ctx, query)
	if whoErr == nil {
		found = append(found, candidate{link{holders.Thing.Name, r.url(whoPath, holders.Thing.Name, r.at)}, thingType(holders.Thing.Type)})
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
	case explanation.has(fabricapi.SubjectJob):
		return view{redirect: r.url(jobPath, r.name, r.at)}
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
