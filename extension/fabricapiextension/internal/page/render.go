package page

import (
	"bytes"
	"cmp"
	"html/template"
	"net/http"
	"slices"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// view is an answer, ready for its template. One with a redirect has nothing else.
type view struct {
	redirect string
	// status is zero for 200.
	status   int
	template string

	Title string
	// SearchText, if set, is in the search box in place of the URL's name, which for a job may be its id.
	SearchText string
	// Run, if set, is the run that the search form leads back to while it has that text.
	Run string
	// Moment is nil where the history gave no answer.
	Moment *fabricapi.Moment
	Body   any
}

func parseTemplates() *template.Template {
	return template.Must(template.New("").Funcs(new(request).funcs()).ParseFS(files, "templates/*.html"))
}

// funcs are bound to a request, as every time is in its zone and every link keeps its moment.
func (r *request) funcs() template.FuncMap {
	return template.FuncMap{
		"number":     number,
		"count":      count,
		"words":      words,
		"phrases":    phrases,
		"meaning":    stateMeaning,
		"isBusy":     isBusy,
		"fullName":   fabricapi.FullName,
		"withAlias":  fabricapi.WithAlias,
		"anyPod":     anyPod,
		"chipNote":   chipNote,
		"time":       r.clock,
		"nobodyNote": func() string { return fabricapi.NobodyNote },
		"episode":    func(e fabricapi.Episode) string { return fabricapi.Sentence(e.Text(r.clock)) },
		"moment":     func(at time.Time) string { return moment.Format(at.In(r.zone)) },
		"lasted":     func(from, until time.Time) string { return duration(cmp.Or(until, r.now).Sub(from)) },
		"now":        func() time.Time { return r.now.Truncate(time.Second) },
		"whole":      func(at time.Time) time.Time { return at.Truncate(time.Second) },
		"viewed":     func(at time.Time) time.Time { return cmp.Or(r.at, at.Truncate(time.Second)) },
		"root":       func() string { return r.root },
		"isNow":      func() bool { return r.at.IsZero() },
		"form":       r.form,

		"homeURL":    func() string { return r.url(frontPath, "", r.at) },
		"impactURL":  func(things ...string) string { return r.thingsURL(impactPath, things) },
		"portsURL":   func(things ...string) string { return r.thingsURL(portsPath, things) },
		"whoURL":     func(name string, at time.Time) string { return r.url(whoPath, name, at) },
		"explainURL": func(name string) string { return r.url(explainPath, name, r.at) },
		"againURL":   func() string { return r.without() },
		"nowURL":     func() string { return r.atTime(time.Time{}) },
		"pinURL":     func(at time.Time) string { return r.atTime(cmp.Or(r.at, at.Truncate(time.Millisecond))) },
		"timeURL":    r.atTime,
		"runLink":    func(run fabricapi.Run) link { return r.runLink(run, r.during(run.Start, run.End)) },
		"portLinks":  func(port fabricapi.Port) portLinks { return r.portLinks(port, r.at) },
	}
}

func anyPod(rows []holdingRow) bool {
	return slices.ContainsFunc(rows, func(row holdingRow) bool { return row.Pod != "" })
}

func chipNote(linkLayer, switchPort string) string {
	if fabricapi.HasChipNumber(linkLayer, switchPort) {
		return fabricapi.ChipNumberNote
	}
	return ""
}

func (s *server) render(w http.ResponseWriter, r *request, v view) {
	if v.redirect != "" {
		// http.Redirect would make it absolute, and so lose a proxy's prefix.
		w.Header().Set("Location", v.redirect)
		w.WriteHeader(http.StatusSeeOther)
		return
	}
	// The buffer keeps half a page from passing for a whole one.
	var page bytes.Buffer
	templates, err := s.templates.Clone()
	if err == nil {
		err = templates.Funcs(r.funcs()).ExecuteTemplate(&page, v.template, v)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	if v.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", fabricapi.RetryAfter)
	}
	w.WriteHeader(cmp.Or(v.status, http.StatusOK))
	_, _ = page.WriteTo(w)
}
