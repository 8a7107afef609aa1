package fabricapi

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"strconv"
)

// DefaultEndpoint is where the extension listens, and where fabricctl asks.
const DefaultEndpoint = "localhost:8900"

// The routes of the JSON API.
const (
	PathWho       = "/api/v1/who"
	PathJob       = "/api/v1/job"
	PathJobs      = "/api/v1/jobs"
	PathImpact    = "/api/v1/impact"
	PathPorts     = "/api/v1/ports"
	PathDiagnose  = "/api/v1/diagnose"
	PathExplain   = "/api/v1/explain"
	PathCheck     = "/api/v1/check"
	PathResend    = "/api/v1/resend"
	PathReconcile = "/api/v1/reconcile"
)

// The parameters that carry Offsets.
const (
	ParamOffset          = "offset"
	ParamHoldingsOffset  = "holdings_offset"
	ParamNeighborsOffset = "neighbors_offset"
	ParamChangesOffset   = "changes_offset"
	ParamPortsOffset     = "ports_offset"
)

// maxOffset leaves room to add a list's length to an offset.
const maxOffset = math.MaxInt32

// RetryAfter is the Retry-After header of a reply with the code Busy, in seconds.
const RetryAfter = "1"

// ByParam gives each offset under the name of its parameter.
func (o *Offsets) ByParam() map[string]*int {
	return map[string]*int{
		ParamOffset: &o.Main, ParamHoldingsOffset: &o.Holdings, ParamNeighborsOffset: &o.Neighbors,
		ParamChangesOffset: &o.Changes, ParamPortsOffset: &o.Ports,
	}
}

// ParseOffsets reads the offsets in a URL's query. One that is missing is 0.
func ParseOffsets(values url.Values) (offsets Offsets, err error) {
	for param, offset := range offsets.ByParam() {
		if *offset, err = strconv.Atoi(cmp.Or(values.Get(param), "0")); err != nil || *offset < 0 || *offset > maxOffset {
			return Offsets{}, Errorf(Invalid, "%s: must be a whole number from 0 to %d", param, maxOffset)
		}
	}
	return offsets, nil
}

// ParamProblems carries Query.Problems.
const ParamProblems = "problems"

// ParseProblems reads ParamProblems in a URL's query. It is false if it is missing.
func ParseProblems(values url.Values) (bool, error) {
	problems, err := strconv.ParseBool(cmp.Or(values.Get(ParamProblems), "false"))
	if err != nil {
		return false, Errorf(Invalid, "%s: must be true or false", ParamProblems)
	}
	return problems, nil
}

// EndRequest is the body of a POST to PathReconcile.
type EndRequest struct {
	End []string `json:"end"`
}

// HTTPStatus is that of a reply with the code.
func (c Code) HTTPStatus() int {
	switch c {
	case Invalid:
		return http.StatusBadRequest
	case ReadOnly:
		return http.StatusForbidden
	case NotFound:
		return http.StatusNotFound
	case Ambiguous, Refused:
		return http.StatusConflict
	case Busy:
		return http.StatusTooManyRequests
	default:
		return http.StatusServiceUnavailable
	}
}
