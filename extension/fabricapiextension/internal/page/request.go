package page

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
	"github.com/fabricjobs/otelcol-cloudvision/internal/moment"
)

// The parameters that every view takes.
const (
	nameParam = "name"
	atParam   = "at"
	zoneParam = "tz"
)

// request is what a URL asks for.
type request struct {
	// root leads from the URL's path to the top level, and is empty in every view.
	root  string
	path  string
	query url.Values
	name  string
	zone  *time.Location
	now   time.Time
	// at is zero in a view of now.
	at time.Time
	// offsets say which part of each long list is shown. Runs come in numbered pages instead.
	offsets fabricapi.Offsets
	// problems is set if only the ports that have one are wanted.
	problems bool
}

// parseRequest gives a usable request even with an error, so that the form can show what was typed.
func parseRequest(path string, query url.Values, now time.Time) (*request, error) {
	r := &request{path: path, query: query, name: strings.TrimSpace(query.Get(nameParam)), zone: time.UTC, now: now}
	zone, err := moment.Zone(query.Get(zoneParam))
	if err != nil {
		return r, fabricapi.Errorf(fabricapi.Invalid, "%v", err)
	}
	r.zone = zone
	// Whole seconds keep the URL for "2h ago" short.
	at, err := moment.Parse(query.Get(atParam), now.In(r.zone).Truncate(time.Second))
	if err != nil {
		return r, fabricapi.Errorf(fabricapi.Invalid, "%v", err)
	}
	r.at = at
	if r.offsets, err = fabricapi.ParseOffsets(query); err != nil {
		return r, err
	}
	if r.problems, err = fabricapi.ParseProblems(query); err != nil {
		return r, err
	}
	if r.name == "" && (path == jobPath || path == whoPath || path == explainPath) {
		return r, fabricapi.Errorf(fabricapi.Invalid, "this view needs a name")
	}
	return r, nil
}

// moment is the time that the view is about.
func (r *request) moment() time.Time { return cmp.Or(r.at, r.now) }

// form is the text in the search form.
type form struct{ Name, At, Zone string }

func (r *request) form() form {
	f := form{Name: r.name, At: r.query.Get(atParam), Zone: r.query.Get(zoneParam)}
	// With its offset, the time stays the same moment when the zone beside it is changed.
	if !r.at.IsZero() {
		f.At = strings.Replace(moment.Shown(r.at).In(r.zone).Format(time.DateTime+" Z07:00"), "Z", "UTC", 1)
	}
	return f
}
