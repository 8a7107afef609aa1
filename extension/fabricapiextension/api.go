package fabricapiextension

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// newAPI gives the JSON routes.
func newAPI(answers fabricapi.Service) http.Handler {
	routes := http.NewServeMux()
	routes.Handle("GET "+fabricapi.PathWho, historyRoute(answers.Who))
	routes.Handle("GET "+fabricapi.PathJob, historyRoute(answers.Job))
	routes.Handle("GET "+fabricapi.PathJobs, historyRoute(answers.Jobs))
	routes.Handle("GET "+fabricapi.PathImpact, historyRoute(answers.Impact))
	routes.Handle("GET "+fabricapi.PathPorts, historyRoute(answers.Ports))
	routes.Handle("POST "+fabricapi.PathPorts, historyRoute(answers.Ports))
	routes.Handle("GET "+fabricapi.PathDiagnose, historyRoute(answers.Diagnose))
	routes.Handle("GET "+fabricapi.PathExplain, route(func(r *http.Request) (*fabricapi.Explanation, error) {
		return answers.Explain(r.Context(), r.FormValue("name"))
	}))
	routes.Handle("GET "+fabricapi.PathCheck, route(func(r *http.Request) (*fabricapi.Report, error) { return answers.Check(r.Context()) }))
	routes.Handle("POST "+fabricapi.PathResend, route(func(r *http.Request) (*fabricapi.Resent, error) { return answers.Resend(r.Context()) }))
	routes.Handle("GET "+fabricapi.PathReconcile, route(func(r *http.Request) (*fabricapi.Reconciliation, error) {
		return answers.Reconcile(r.Context(), nil)
	}))
	routes.Handle("POST "+fabricapi.PathReconcile, route(func(r *http.Request) (*fabricapi.Reconciliation, error) {
		var request fabricapi.EndRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.End) == 0 {
			return nil, fabricapi.Errorf(fabricapi.Invalid, `the body must name the ids to end, as in {"end": ["id"]}`)
		}
		return answers.Reconcile(r.Context(), request.End)
	}))
	return routes
}

func route[A any](ask func(*http.Request) (*A, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, err := ask(r)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, answer)
	}
}

func writeError(w http.ResponseWriter, err error) {
	failure := fabricapi.Error{Code: fabricapi.Unavailable}
	if known, ok := errors.AsType[*fabricapi.Error](err); ok {
		failure = *known
	}
	failure.Message = err.Error()
	if failure.Code == fabricapi.Busy {
		w.Header().Set("Retry-After", fabricapi.RetryAfter)
	}
	writeJSON(w, failure.Code.HTTPStatus(), failure)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has left.
}

func historyRoute[A any](ask func(context.Context, fabricapi.Query) (*A, error)) http.HandlerFunc {
	return route(func(r *http.Request) (*A, error) {
		query, err := readQuery(r)
		if err != nil {
			return nil, err
		}
		return ask(r.Context(), query)
	})
}

func readQuery(r *http.Request) (query fabricapi.Query, err error) {
	params := r.URL.Query()
	query = fabricapi.Query{
		Name: params.Get("name"), Names: params["name"], Things: params["thing"], States: params["state"],
		Cluster: params.Get("cluster"), Namespace: params.Get("namespace"), Queue: params.Get("queue"), User: params.Get("user"), Account: params.Get("account"),
	}
	if query.Problems, err = fabricapi.ParseProblems(params); err != nil {
		return query, err
	}
	if r.Method == http.MethodPost {
		if query.Plan, err = fabricapi.ReadPlanFile(cmp.Or(params.Get("plan"), "plan"), r.Body); err != nil {
			return query, err
		}
	}
	zone, err := moment.Zone(params.Get("tz"))
	if err != nil {
		return query, fabricapi.Errorf(fabricapi.Invalid, "tz: %v", err)
	}
	now := time.Now().In(zone)
	if query.At, err = moment.Parse(params.Get("at"), now); err != nil {
		return query, fabricapi.Errorf(fabricapi.Invalid, "at: %v", err)
	}
	if query.Since, err = moment.ParseSince(params.Get("since"), query.At, now); err != nil {
		return query, fabricapi.Errorf(fabricapi.Invalid, "since: %v", err)
	}
	if query.Since.After(cmp.Or(query.At, now)) {
		return query, fabricapi.Errorf(fabricapi.Invalid, "since: must not be after at")
	}
	if query.Limit, err = strconv.Atoi(cmp.Or(params.Get("limit"), "0")); err != nil || query.Limit < 0 {
		return query, fabricapi.Errorf(fabricapi.Invalid, "limit: must be a positive number")
	}
	query.Offsets, err = fabricapi.ParseOffsets(params)
	return query, err
}
