package cloudvisionexporter

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"go.opentelemetry.io/collector/component"
)

// spareReplyBytes is how much longer than twice its request a reply may be. A success echoes the request.
const spareReplyBytes = 64 << 10

var errEndlessReply = errors.New("the reply is far longer than any of the API's")

// caller makes one call to CloudVision.
type caller interface {
	call(ctx context.Context, r request) reply
	// readJob gives nil unless CloudVision holds the job and offers the read.
	readJob(ctx context.Context, id string) (*jobConfig, reply)
}

type client struct {
	base   string
	http   *http.Client
	tokens *tokenSource
	// headerValues are those of the `headers` setting, any of which may be a secret.
	headerValues []string
}

func newClient(ctx context.Context, base string, config *Config, host component.Host, settings component.TelemetrySettings) (*client, error) {
	tokens, err := newTokenSource(config, settings.Logger)
	if err != nil {
		return nil, err
	}
	httpConfig := config.ClientConfig
	if keepalive := httpConfig.Keepalive.Get(); keepalive != nil && keepalive.MaxIdleConnsPerHost == 0 {
		// Go's default of 2 would cost most calls a TLS handshake.
		keepalive.MaxIdleConnsPerHost = config.MaxConcurrentRequests
	}
	httpClient, err := httpConfig.ToClient(ctx, host.GetExtensions(), settings)
	if err != nil {
		return nil, err
	}
	// A redirect would take the token elsewhere, and turn a POST into a GET whose 200 would count as a delivery.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	c := &client{base: base, http: httpClient, tokens: tokens}
	for _, value := range httpConfig.Headers.Iter {
		c.headerValues = append(c.headerValues, string(value))
	}
	return c, nil
}

func (c *client) call(ctx context.Context, r request) reply { return c.do(ctx, r, readWhole) }

// responseReader makes a reply of a response. Its detail may have secrets.
type responseReader func(r request, sent *http.Request, response *http.Response) reply

func (c *client) do(ctx context.Context, r request, read responseReader) reply {
	token := c.tokens.current()
	answer := c.doWith(ctx, r, token, read)
	if answer.status == http.StatusUnauthorized {
		if fresh := c.tokens.current(); fresh != token {
			return c.doWith(ctx, r, fresh, read)
		}
	}
	return answer
}

func (c *client) doWith(ctx context.Context, r request, token string, read responseReader) reply {
	secrets := append([]string{token}, c.headerValues...)
	httpRequest, err := http.NewRequestWithContext(ctx, r.method, c.base+r.target(), bytes.NewReader(r.body))
	if err != nil {
		return classifyError(err).withoutSecrets(secrets)
	}
	httpRequest.Header.Set("Accept", "application/json")
	if r.body != nil {
		httpRequest.Header.Set("Content-Type", "application/json")
	}
	if token != "" {
		httpRequest.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(httpRequest)
	if err != nil {
		return classifyError(err).withoutSecrets(secrets)
	}
	defer func() { _ = response.Body.Close() }()
	if sent := response.Request; sent != nil {
		// Only here can we see what an `auth` extension added.
		_, credentials, _ := strings.Cut(sent.Header.Get("Authorization"), " ")
		secrets = append(secrets, credentials)
	}
	return read(r, httpRequest, response).withoutSecrets(secrets)
}

func readWhole(r request, sent *http.Request, response *http.Response) reply {
	limit := spareReplyBytes + 2*len(r.body)
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)))
	if len(body) == limit {
		err = errEndlessReply
	}
	return classifyResponse(sent, response, body, err)
}
