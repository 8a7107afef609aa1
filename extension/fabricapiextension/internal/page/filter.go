package page

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const filterParam = "filter"

// filterForm narrows a job's picture and its table of NICs.
type filterForm struct {
	Text string
	// At is the exact time of the view, which the search form rounds to a second.
	At       string
	ClearURL string
	// Parts keeps the parts of the lists that the filter is applied to.
	Parts url.Values
}

func newFilterForm(r *request) filterForm {
	f := filterForm{
		Text:     strings.TrimSpace(r.query.Get(filterParam)),
		ClearURL: r.encode(jobPath, r.name, r.at, filteredParts(r)) + "#fabric",
		Parts:    filteredParts(r),
	}
	if !r.at.IsZero() {
		f.At = r.at.UTC().Format(time.RFC3339Nano)
	}
	return f
}

func filterURL(r *request, text string) string {
	params := filteredParts(r)
	params.Set(filterParam, text)
	return r.encode(jobPath, r.name, r.at, params) + "#fabric"
}

// filteredParts gives the view's offsets into the lists that a filter reads.
func filteredParts(r *request) url.Values {
	params := url.Values{}
	for _, param := range []string{fabricapi.ParamHoldingsOffset, fabricapi.ParamNeighborsOffset} {
		if r.query.Has(param) {
			params.Set(param, r.query.Get(param))
		}
	}
	return params
}

// apply keeps the holdings that the history has marked, and those that share a switch with the job of that name.
func (f filterForm) apply(job *fabricapi.JobHistory) []fabricapi.Holding {
	if f.Text == "" {
		return job.Holdings
	}
	shared := map[string]bool{}
	for _, neighbor := range job.Neighbors {
		if neighbor.FullName() == f.Text {
			for _, name := range neighbor.Switches {
				shared[name] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(job.Holdings), func(h fabricapi.Holding) bool { return !h.Matches && !shared[h.Switch] })
}
