package page

import (
	"net/url"
	"strings"
)

// thingsParam has names with commas or line breaks between them.
const thingsParam = "things"

func (r *request) things() (names []string) {
	for name := range strings.FieldsFuncSeq(r.query.Get(thingsParam), func(r rune) bool { return r == ',' || r == '\n' }) {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (r *request) thingsURL(path string, things []string) string {
	params := url.Values{}
	if len(things) > 0 {
		params.Set(thingsParam, strings.Join(things, ","))
	}
	return r.encode(path, "", r.at, params)
}

// thingsForm is the form of a view that takes several things. It stays above an error, so that one wrong name can be corrected.
type thingsForm struct {
	Path, Things string
	OnlyProblems bool
	Problem      *problemBody
}

func newThingsForm(r *request) thingsForm {
	return thingsForm{Path: r.path, Things: r.query.Get(thingsParam), OnlyProblems: r.problems}
}

// fail has the form show an error, and gives the HTTP status.
func (f *thingsForm) fail(r *request, err error) int {
	f.Problem = &problemBody{}
	f.Problem.addError(r, whoPath, err)
	return f.Problem.view(asError(err).Code).status
}
