package page

import (
	"errors"
	"net/http"
	"slices"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// problemBody says why there is no answer, and what may have been meant.
type problemBody struct {
	Messages   []string
	Candidates []candidate
	// Explained has what receivers say of a name that they have not seen.
	Explained explained
	// Busy is set if it is worth asking again.
	Busy bool
}

type candidate struct {
	link
	// Type is empty if it is not known.
	Type string
}

// asError leaves the code empty for nil, and for an error that is not the API's.
func asError(err error) fabricapi.Error {
	if known, ok := errors.AsType[*fabricapi.Error](err); ok {
		return *known
	}
	if err == nil {
		return fabricapi.Error{}
	}
	return fabricapi.Error{Message: err.Error()}
}

func isBusy(err error) bool { return fabricapi.HasCode(err, fabricapi.Busy) }

// problemView shows an error of the view that was asked for.
func problemView(r *request, err error) view {
	body := &problemBody{}
	body.addError(r, r.path, err)
	return body.view(asError(err).Code)
}

// addError links the error's candidates to the view at path.
func (b *problemBody) addError(r *request, path string, err error) {
	problem := asError(err)
	if !slices.Contains(b.Messages, problem.Message) {
		b.Messages = append(b.Messages, problem.Message)
	}
	for _, name := range problem.Candidates {
		c := candidate{link: link{name, r.url(path, name, r.at)}}
		if path == jobPath {
			c.Type = "job"
		}
		b.Candidates = append(b.Candidates, c)
	}
}

func (b *problemBody) addExplanation(r *request, explanation explained) {
	b.Explained = explanation
	for _, name := range explanation.Candidates {
		if !slices.ContainsFunc(b.Candidates, func(c candidate) bool { return c.Text == name }) {
			b.Candidates = append(b.Candidates, candidate{link: link{name, r.url(searchPath, name, r.at)}})
		}
	}
}

func (b *problemBody) view(code fabricapi.Code) view {
	v := view{template: "problem.html", Body: b}
	switch code {
	case fabricapi.Invalid:
		v.status, v.Title = http.StatusBadRequest, "That cannot be looked up"
	case fabricapi.NotFound:
		v.status, v.Title = http.StatusNotFound, "Nothing has that name"
	case fabricapi.Ambiguous:
		v.status, v.Title = http.StatusMultipleChoices, "Several things have that name"
	case fabricapi.Busy:
		v.status, v.Title, b.Busy = http.StatusTooManyRequests, "The collector is busy", true
	case fabricapi.Unavailable:
		v.status, v.Title = http.StatusServiceUnavailable, "The collector cannot answer that"
	default:
		v.status, v.Title = http.StatusInternalServerError, "The look-up failed"
	}
	return v
}
