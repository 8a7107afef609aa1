// Package page serves the web page of fabric_api. It is read-only, and needs neither scripts nor inline styles.
//
// Its links are relative and its views are all at the top level, so that it also works behind a proxy's path prefix.
package page

import (
	"context"
	"embed"
	"html/template"
	"net/http"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

//go:embed templates static
var files embed.FS

// Service changes nothing.
type Service interface {
	fabricapi.History
	Explain(ctx context.Context, name string) (*fabricapi.Explanation, error)
	// RecentChecks gives checks that were made earlier, and when the oldest was.
	RecentChecks(ctx context.Context) (checks []fabricapi.Check, oldest time.Time, err error)
}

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
	mux.Handle("GET /static/{file}", http.FileServerFS(files))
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
