package fabricapi

import "net/http"

// DefaultEndpoint is where the extension listens, and where fabricctl asks.
const DefaultEndpoint = "localhost:8900"

// The routes of the JSON API.
const (
	PathWho       = "/api/v1/who"
	PathJob       = "/api/v1/job"
	PathJobs      = "/api/v1/jobs"
	PathExplain   = "/api/v1/explain"
	PathCheck     = "/api/v1/check"
	PathResend    = "/api/v1/resend"
	PathReconcile = "/api/v1/reconcile"
)

// EndRequest is the body of a POST to PathReconcile.
type EndRequest struct {
	End []string `json:"end"`
}

// HTTPStatus is that of a reply with the code.
func (c Code) HTTPStatus() int {
	switch c {
	case Invalid:
		return http.StatusBadRequest
	case NotFound:
		return http.StatusNotFound
	case Ambiguous, Refused:
		return http.StatusConflict
	default:
		return http.StatusServiceUnavailable
	}
}
