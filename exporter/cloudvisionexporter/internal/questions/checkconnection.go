package questions

import (
	"context"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc/codes"

	"github.com/fabricjobs/otelcol-cloudvision/exporter/cloudvisionexporter/internal/computejob"
	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

const (
	checkTimeout = 5 * time.Second
	// checkID is the id of no job, so the read that names it costs the server nothing.
	checkID = "otelcol-cloudvision-check"
)

// checkConnection makes one read. It goes past the sender, so that it counts as no delivery and moves no breaker.
func (a *Answerer) checkConnection(ctx context.Context) []fabricapi.Check {
	if a.ClientErr != nil {
		return []fabricapi.Check{
			failedCheck("endpoint", "A real run would not start: "+a.ClientErr.Error(), "Mend the setting that the error names, and restart"),
			unverifiedCheck("tls", "No call was made"), unverifiedCheck("token", "No call was made"),
		}
	}
	if a.Client == nil {
		const why = "No call was made, as none of `token`, `token_file` and `auth` is set"
		return []fabricapi.Check{unverifiedCheck("endpoint", why), unverifiedCheck("tls", why), unverifiedCheck("token", why)}
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	answer := a.Client.Call(ctx, computejob.GetJob(checkID))

	address := a.Client.Endpoint()
	endpoint, tls := okCheck("endpoint", address+" answers"), a.checkTLSSettings()
	token := unverifiedCheck("token", "The API did not answer")
	switch {
	case answer.Result == computejob.Delivered, answer.NoSuchKey:
		token = a.checkAcceptedToken()
	case answer.TLSFailed():
		tls = failedCheck("tls", answer.Detail, advice(answer))
	case answer.Status == 0:
		endpoint, tls = failedCheck("endpoint", answer.Detail, advice(answer)), unverifiedCheck("tls", "The server did not answer")
	case answer.Status == http.StatusUnauthorized:
		token = failedCheck("token", answer.Detail, advice(answer))
	case answer.OffersNoRead():
		token = unverifiedCheck("token", "The server offers this account no read, so only a delivery can try it ("+answer.Detail+")")
		if answer.Code == codes.OK || answer.Code == codes.NotFound {
			endpoint = unverifiedCheck("endpoint", address+" answers, but so would a server without CloudVision's computejob API")
		}
	default:
		endpoint = failedCheck("endpoint", answer.Detail, advice(answer))
	}
	return []fabricapi.Check{endpoint, tls, token}
}

// checkAcceptedToken warns of a token that works only until it expires or the collector restarts.
func (a *Answerer) checkAcceptedToken() fabricapi.Check {
	if err := a.Client.ReloadToken(); err != nil {
		return fabricapi.Check{
			Name: "token", Status: fabricapi.Warning, Detail: "CloudVision takes the last token that could be read, but now: " + err.Error(),
			Fix: "Put the token back in `token_file` (chart: the Secret in `cloudvision.existingSecret`), without which the collector does not start",
		}
	}
	return okCheck("token", "CloudVision takes it for a read")
}

// checkTLSSettings says what an answer from the server proves of TLS.
func (a *Answerer) checkTLSSettings() fabricapi.Check {
	check := fabricapi.Check{Name: "tls", Status: fabricapi.Warning}
	switch {
	case strings.HasPrefix(a.Client.Endpoint(), "http:"):
		check.Detail, check.Fix = "`endpoint` is http, so the token is sent in the clear", "Use an https `endpoint`"
	case a.InsecureSkipVerify:
		check.Detail, check.Fix = "The server's certificate is not verified", "Set `tls::ca_file` (chart: `cloudvision.ca`) in place of `tls::insecure_skip_verify`"
	default:
		return okCheck("tls", "The server's certificate is valid")
	}
	return check
}

func okCheck(name, detail string) fabricapi.Check {
	return fabricapi.Check{Name: name, Status: fabricapi.OK, Detail: detail}
}

func failedCheck(name, detail, fix string) fabricapi.Check {
	return fabricapi.Check{Name: name, Status: fabricapi.Failed, Detail: detail, Fix: fix}
}

func unverifiedCheck(name, detail string) fabricapi.Check {
	return fabricapi.Check{Name: name, Status: fabricapi.NotVerified, Detail: detail}
}
