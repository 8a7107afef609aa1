package cloudvisionexporter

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

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// maxRetryAfter keeps one absurd header from stopping a key for good.
const maxRetryAfter = time.Hour

// result is what a reply means for the record. The values are those of the calls metric,
// which was released with "refused" for a record that CloudVision rejects for good.
type result string

const (
	resultDelivered  result = "delivered"
	resultRejected   result = "refused"
	resultSetupError result = "setup_error"
	resultRetry      result = "retry"
	resultDryRun     result = "dry_run"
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

// reply is what came of a call.
type reply struct {
	result result
	// status is 0 if there was no response.
	status int
	// code is that of an error in the API's own form, and else OK.
	code codes.Code
	// noSuchKey is set if the API has the call, and holds nothing under its key.
	noSuchKey bool
	// detail is what went wrong, often in the server's own words.
	detail string
	// fix says what to change after a set-up error.
	fix        string
	tooLarge   bool
	retryAfter time.Duration
	// outcomeKept is set if a payload was not sent, as CloudVision holds the job as finished.
	outcomeKept bool
}

// advice says what to do about a call that must be repeated.
func (r reply) advice() string {
	switch {
	case r.fix != "":
		return fabricapi.Sentence(r.fix)
	case r.status == 0:
		return fabricapi.Sentence(fixConnection)
	}
	return fabricapi.Sentence(fixServer)
}

// offersNoRead reports whether a read was answered as by a server that lacks it, or an account that may only write.
func (r reply) offersNoRead() bool {
	switch r.status {
	case http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented:
		return true
	}
	return r.code == codes.Unimplemented || r.result == resultRejected
}

// withoutSecrets makes the reply safe to log.
func (r reply) withoutSecrets(secrets []string) reply {
	if r.detail != "" {
		r.detail = redact(r.detail, secrets)
	}
	return r
}

func classifyError(err error) reply {
	answer := reply{result: resultSetupError, detail: err.Error()}
	var netError *net.OpError
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		answer.fix = fixAuthority
	case errors.As(err, new(x509.HostnameError)):
		answer.fix = fixHostname
	case errors.As(err, new(*tls.CertificateVerificationError)):
		answer.fix = fixCertificate
	case errors.Is(err, http.ErrSchemeMismatch), errors.As(err, new(tls.RecordHeaderError)):
		answer.fix = fixScheme
	case errors.As(err, &netError) && netError.Op == "remote error": // crypto/tls has no type for an alert.
		answer.fix = fixHandshake
	default:
		answer.result = resultRetry
	}
	return answer
}

// classifyResponse is the table of replies. readErr says why the body is incomplete, if it is.
func classifyResponse(sent *http.Request, response *http.Response, body []byte, readErr error) reply {
	status := response.StatusCode
	success := status/100 == 2
	var code codes.Code
	if !success {
		code = grpcCode(body)
	}
	// A proxy's 404 says nothing of the node.
	alreadyDeleted := status == http.StatusNotFound && sent.Method == http.MethodDelete && code == codes.NotFound
	if alreadyDeleted || (success && readErr == nil && isAPISuccess(body)) {
		return reply{result: resultDelivered, status: status}
	}
	message := serverMessage(response, body)
	answer := reply{
		result: resultSetupError,
		status: status,
		code:   code,
		// A gRPC gateway gives the same code for a path that it does not serve, but with HTTP's own words.
		noSuchKey:  status == http.StatusNotFound && code == codes.NotFound && message != http.StatusText(status),
		detail:     fmt.Sprintf("HTTP %d: %s", status, message),
		retryAfter: parseRetryAfter(response.Header.Get("Retry-After")),
		tooLarge: status == http.StatusRequestEntityTooLarge ||
			status == http.StatusTooManyRequests && bytes.Contains(body, []byte("larger than max")),
	}
	switch {
	case success && readErr != nil && !isHTML(body):
		answer.result, answer.detail = resultRetry, fmt.Sprintf("HTTP %d: %v", status, readErr)
	case success && isWebAPIError(body):
		answer.fix = fixWebAPI
	case status == http.StatusBadRequest && sent.URL.Scheme == "http" && bytes.Contains(body, []byte("HTTPS")):
		// Go and nginx answer plain HTTP on a TLS port with a 400, which must not drop the record.
		answer.fix = fixScheme
	case status == http.StatusBadRequest && code == codes.FailedPrecondition:
		answer.result = resultRetry
	case answer.tooLarge, status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		answer.result = resultRejected
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusTooManyRequests, status >= 500:
		answer.result = resultRetry
	case status == http.StatusUnauthorized:
		answer.fix = fixToken
	case status == http.StatusForbidden:
		answer.fix = fixPermission
	case status/100 == 3:
		answer.fix = fixRedirect
	default:
		answer.fix = fixEndpoint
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
