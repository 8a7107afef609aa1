package page

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/mac"
)

const filterParam = "filter"

// filterForm narrows a job's picture and its table of NICs.
type filterForm struct {
	Text string
	// At is the exact time of the view, which the search form rounds to a second.
	At       string
	ClearURL string
}

func newFilterForm(r *request) filterForm {
	f := filterForm{Text: strings.TrimSpace(r.query.Get(filterParam)), ClearURL: r.url(jobPath, r.name, r.at) + "#fabric"}
	if !r.at.IsZero() {
		f.At = r.at.UTC().Format(time.RFC3339Nano)
	}
	return f
}

func filterURL(r *request, text string) string {
	return r.encode(jobPath, r.name, r.at, url.Values{filterParam: {text}}) + "#fabric"
}

// apply keeps the holdings that have the text in node/nic, switch:port or their MAC, or that share a switch with the job of that name.
func (f filterForm) apply(job *fabricapi.JobHistory) []fabricapi.Holding {
	if f.Text == "" {
		return job.Holdings
	}
	text := strings.ToLower(f.Text)
	if addr, err := mac.ParseTyped(text); err == nil {
		text = addr.String()
	}
	shared := map[string]bool{}
	for _, neighbor := range job.Neighbors {
		if neighbor.FullName() == f.Text {
			for _, name := range neighbor.Switches {
				shared[name] = true
			}
		}
	}
	has := func(name string) bool { return strings.Contains(strings.ToLower(name), text) }
	return slices.DeleteFunc(slices.Clone(job.Holdings), func(h fabricapi.Holding) bool {
		return !shared[h.Switch] && !has(h.Node+"/"+h.NIC) && !has(h.Switch+":"+h.SwitchPort) && !has(h.MAC)
	})
}
