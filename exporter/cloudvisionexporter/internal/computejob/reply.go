package computejob

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"google.golang.org/grpc/codes"
)

// maxRetryAfter keeps one absurd header from stopping a key for good.
const maxRetryAfter = time.Hour

// Result is what a reply means for the record. The values are those of the calls metric,
// which was released with "refused" for a record that CloudVision rejects for good.
type Result string

// The results of a call.
const (
	Delivered  Result = "delivered"
	Rejected   Result = "refused"
	SetupError Result = "setup_error"
	Retry      Result = "retry"
	DryRun     Result = "dry_run"
)

const (
	fixToken      = "CloudVision does not accept the token: it is wrong, has expired, or belongs to another region's endpoint (chart: the Secret in `cloudvision.existingSecret`)"
	fixPermission = "the token's service account may not write this resource, or a proxy forbids the call"
	fixEndpoint   = "this is not CloudVision's computejob API: check `endpoint` (chart: `cloudvision.endpoint`), which is the tenant's regional host, starting with www., " +
		"any proxy or login page in between, and that the server has this API"
	fixWebAPI    = "CloudVision's older web API has answered in place of the computejob API: check the token and `endpoint`"
	fixRedirect  = "redirects are never followed: set `endpoint` (chart: `cloudvision.endpoint`) to the tenant's regional host, starting with www., and check the token"
	fixScheme    = "the server and `endpoint` disagree on whether to use TLS: check its scheme and port"
	fixAuthority = "the server's certificate is self-signed or from an unknown authority: set `tls::ca_file` (chart: `cloudvision.ca`) to that authority's " +
		"certificate (or, unsafely, `tls::insecure_skip_verify: true`)"
	fixHostname    = "the server's certificate is for another name: use that name in `endpoint` (chart: `cloudvision.endpoint`), or set `tls::server_name_override`"
	fixCertificate = "the server's certificate is not valid: check its dates, this machine's clock and `tls::ca_file`"
	fixHandshake   = "the server refused the TLS handshake: check `tls::cert_file`, `tls::key_file` and `tls::min_version`"
	fixConnection  = "check `endpoint` (chart: `cloudvision.endpoint`), and that DNS, `proxy_url` and any firewall or NetworkPolicy let the collector reach it"
	fixServer      = "CloudVision, or a proxy before it, is failing or busy: check its health"
)

// Reply is what came of a call.
type Reply struct {
	Result Result
	// Status is 0 if there was no response.
	Status int
	// Code is that of an error in the API's own form, and else OK.
	Code codes.Code
	// NoSuchKey is set if the API has the call, and holds nothing under its key.
	NoSuchKey bool
	// Detail is what went wrong, often in the server's own words.
	Detail string
	// Fix says what to change after a set-up error.
	Fix        string
	TooLarge   bool
	RetryAfter time.Duration
}

// Advice says what to do about a call that must be repeated.
func (r Reply) Advice() string {
	switch {
	case r.Fix != "":
		return r.Fix
	case r.Status == 0:
		return fixConnection
	}
	return fixServer
}

// MustBeRepeated reports whether the call has neither been taken nor been rejected for good.
func (r Reply) MustBeRepeated() bool { return r.Result == Retry || r.Result == SetupError }

// TLSFailed reports whether the call got no further than the handshake.
func (r Reply) TLSFailed() bool {
	return r.Status == 0 && r.Result == SetupError || r.Fix == fixScheme
}

// OffersNoRead reports whether a read was answered as by a server that lacks it, or an account that may only write.
func (r Reply) OffersNoRead() bool {
	switch r.Status {
	case http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return r.Code == codes.Unimplemented || r.Result == Rejected
}

// withoutSecrets makes the reply safe to log.
func (r Reply) withoutSecrets(secrets []string) Reply {
	if r.Detail != "" {
		r.Detail = redact(r.Detail, secrets)
	}
	return r
}

func classifyError(err error) Reply {
	answer := Reply{Result: SetupError, Detail: err.Error()}
	var netError *net.OpError
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		answer.Fix = fixAuthority
	case errors.As(err, new(x509.HostnameError)):
		answer.Fix = fixHostname
	case errors.As(err, new(*tls.CertificateVerificationError)):
		answer.Fix = fixCertificate
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		answer.Fix = fixScheme
	case errors.As(err, &netError) && netError.Op == "remote error": // crypto/tls has no type for an alert.
		answer.Fix = fixHandshake
	default:
		answer.Result = Retry
	}
	return answer
}

// classifyResponse is the table of replies. readErr says why the body is incomplete, if it is.
func classifyResponse(sent *http.Request, response *http.Response, body []byte, readErr error) Reply {
	status := response.StatusCode
	success := status/100 == 2
	var code codes.Code
	if !success {
		code = grpcCode(body)
	}
	// A proxy's 404 says nothing of the node.
	alreadyDeleted := status == http.StatusNotFound && sent.Method == http.MethodDelete && code == codes.NotFound
	if alreadyDeleted || (success && readErr == nil && isAPISuccess(body)) {
		return Reply{Result: Delivered, Status: status}
	}
	message := serverMessage(response, body)
	answer := Reply{
		Result: SetupError,
		Status: status,
		Code:   code,
		// A gRPC gateway gives the same code for a path that it does not serve, but with HTTP's own words.
		NoSuchKey:  status == http.StatusNotFound && code == codes.NotFound && message != http.StatusText(status),
		Detail:     fmt.Sprintf("HTTP %d: %s", status, message),
		RetryAfter: parseRetryAfter(response.Header.Get("Retry-After")),
		TooLarge: status == http.StatusRequestEntityTooLarge ||
			status == http.StatusTooManyRequests && bytes.Contains(body, []byte("larger than max")),
	}
	switch {
	case success && readErr != nil && !isHTML(body):
		answer.Result, answer.Detail = Retry, fmt.Sprintf("HTTP %d: %v", status, readErr)
	case success && isWebAPIError(body):
		answer.Fix = fixWebAPI
	case status == http.StatusBadRequest && sent.URL.Scheme == "http" && bytes.Contains(body, []byte("HTTPS")):
		// Go and nginx answer plain HTTP on a TLS port with a 400, which must not drop the record.
		answer.Fix = fixScheme
	case status == http.StatusBadRequest && code == codes.FailedPrecondition:
		answer.Result = Retry
	case answer.TooLarge, status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		answer.Result = Rejected
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests, status >= 500:
		answer.Result = Retry
	case status == http.StatusUnauthorized:
		answer.Fix = fixToken
	case status == http.StatusForbidden:
		answer.Fix = fixPermission
	case status/100 == 3:
		answer.Fix = fixRedirect
	default:
		answer.Fix = fixEndpoint
	}
	return answer
}

// grpcCode gives the code of an error in the API's own form, and else OK.
func grpcCode(body []byte) codes.Code {
	var reply struct {
		Code codes.Code `json:"code"`
	}
	_ = json.Unmarshal(body, &reply) // Whatever a proxy sends has no code.
	return reply.Code
}

// isAPISuccess asks only for JSON or nothing: no schema is published, but a login page is neither.
func isAPISuccess(body []byte) bool {
	return len(bytes.TrimSpace(body)) == 0 || gjson.ValidBytes(body) && !isWebAPIError(body)
}

// isWebAPIError reports whether the body is an error of CloudVision's older web API, which sends those with the status 200.
func isWebAPIError(body []byte) bool { return gjson.GetBytes(body, "errorCode").Exists() }

func isHTML(body []byte) bool { return bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) }

func serverMessage(response *http.Response, body []byte) string {
	if location := response.Header.Get("Location"); location != "" {
		withoutQuery, _, _ := strings.Cut(location, "?")
		return "a redirect to " + withoutQuery
	}
	if isHTML(body) {
		return "an HTML page"
	}
	if message := gjson.GetBytes(body, "message"); message.Type == gjson.String {
		return message.Str
	}
	if len(body) == 0 {
		return "an empty reply"
	}
	return string(body)
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(at), 0), maxRetryAfter)
	}
	return 0
}
