package page

import (
	"context"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// explained is what the components say of a name now. Its error spoils only its own section of a view.
type explained struct {
	fabricapi.Explanation
	Error error
}

func (s *server) askExplain(ctx context.Context, name string) explained {
	explanation, err := s.service.Explain(ctx, name)
	if err != nil {
		return explained{Error: err}
	}
	return explained{Explanation: *explanation}
}

func (e explained) found() bool {
	return slices.ContainsFunc(e.Subjects, func(s fabricapi.Explained) bool { return s.Type != fabricapi.SubjectUnknown })
}

// only leaves out whatever else has the same name.
func (e explained) only(subject fabricapi.SubjectType, cluster string) explained {
	e.Subjects = slices.DeleteFunc(slices.Clone(e.Subjects), func(s fabricapi.Explained) bool {
		return s.Type != subject || s.Cluster != "" && cluster != "" && s.Cluster != cluster
	})
	return e
}

type explainBody struct {
	Explained explained
	// HistoryError is why the view that was asked for is not shown.
	HistoryError error
}

func (s *server) explain(ctx context.Context, r *request) view {
	explanation := s.askExplain(ctx, r.name)
	if explanation.Error != nil {
		return problemView(r, explanation.Error)
	}
	if !explanation.found() {
		problem := &problemBody{}
		problem.addExplanation(r, explanation)
		return problem.view(fabricapi.NotFound)
	}
	return view{template: "explain.html", Title: r.name, Body: explainBody{Explained: explanation}}
}

// explainInstead answers for a name that the history lacks, such as a job that has yet to start.
func (s *server) explainInstead(ctx context.Context, r *request, historyErr error) view {
	code := asError(historyErr).Code
	if code != fabricapi.NotFound && code != fabricapi.Unavailable {
		return problemView(r, historyErr)
	}
	explanation := s.askExplain(ctx, r.name)
	if explanation.found() {
		return view{template: "explain.html", Title: r.name, Body: explainBody{explanation, historyErr}}
	}
	problem := &problemBody{}
	problem.addError(r, r.path, historyErr)
	problem.addExplanation(r, explanation)
	return problem.view(code)
}
