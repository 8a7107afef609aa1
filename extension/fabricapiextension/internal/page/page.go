// Package page serves the web page of fabric_api. It is read-only, and needs neither scripts nor inline styles.
//
// Its links are relative and its views are all at the top level, so that it also works behind a proxy's path prefix.
package page

import (
	"context"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

//go:embed templates static
var files embed.FS

// Service changes nothing.
type Service interface {
	fabricapi.History
	Explain(ctx context.Context, name string) (*fabricapi.Explanation, error)
	// WaitingJobs gives those that have yet to start, the newest first.
	WaitingJobs(ctx context.Context) []fabricapi.WaitingJob
	// RecentChecks gives checks that were made earlier, and when the oldest was.
	RecentChecks(ctx context.Context) (checks []fabricapi.Check, oldest time.Time, err error)
}

// PathPorts is the one view that also takes a POST, whose body has a cabling plan.
const PathPorts = "/" + portsPath

type server struct {
	service   Service
	templates *template.Template
	now       func() time.Time
}

// New gives the handler of every view, to be mounted at "/".
func New(service Service) http.Handler { return newHandler(service, time.Now) }

func newHandler(service Service, now func() time.Time) http.Handler {
	s := &server{service: service, templates: parseTemplates(), now: now}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", s.serve(frontPath, s.front))
	mux.Handle("GET /"+searchPath, s.serve(searchPath, s.search))
	mux.Handle("GET /"+jobPath, s.serve(jobPath, s.job))
	mux.Handle("GET /"+whoPath, s.serve(whoPath, s.who))
	mux.Handle("GET /"+explainPath, s.serve(explainPath, s.explain))
	mux.Handle("GET /"+impactPath, s.serve(impactPath, s.impact))
	mux.Handle("GET "+PathPorts, s.serve(portsPath, s.ports))
	mux.HandleFunc("POST "+PathPorts, func(w http.ResponseWriter, upload *http.Request) {
		s.serve(portsPath, func(ctx context.Context, r *request) view { return s.portsAgainstPlan(ctx, r, upload) })(w, upload)
	})
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
	mux.HandleFunc("GET /", s.unknownPath)
	return mux
}

func (s *server) serve(path string, answer func(context.Context, *request) view) http.HandlerFunc {
	return func(w http.ResponseWriter, httpRequest *http.Request) {
		r, err := parseRequest(path, httpRequest.URL.Query(), s.now())
		if err != nil {
			s.render(w, r, problemView(r, err))
			return
		}
		s.render(w, r, answer(httpRequest.Context(), r))
	}
}

func (s *server) unknownPath(w http.ResponseWriter, httpRequest *http.Request) {
	r, _ := parseRequest(frontPath, httpRequest.URL.Query(), s.now()) // The path is the first thing to correct.
	r.root = strings.Repeat("../", strings.Count(httpRequest.URL.EscapedPath(), "/")-1)
	problem := &problemBody{Messages: []string{fmt.Sprintf("there is no view at %.100q; search above, or go to the front page", httpRequest.URL.Path)}}
	s.render(w, r, view{template: "problem.html", status: http.StatusNotFound, Title: "No such page", Body: problem})
}
