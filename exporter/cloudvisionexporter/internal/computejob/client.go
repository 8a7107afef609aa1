// Package computejob is a client of CloudVision's computejob API. It says what each reply means, and keeps secrets out of it.
package computejob

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"go.uber.org/zap"
)

// spareReplyBytes is how much longer than twice its request a reply may be. A success echoes the request.
const spareReplyBytes = 64 << 10

var errEndlessReply = errors.New("the reply is far longer than any of the API's")

// Client calls one CloudVision. No reply that it gives has a secret.
type Client struct {
	base         string
	http         *http.Client
	tokens       *tokenSource
	headerValues []string
}

// Credentials has no token where an `auth` extension adds one.
type Credentials struct {
	Token, TokenFile string
	// HeaderValues are those that the HTTP client adds, any of which may be a secret.
	HeaderValues []string
}

// NewClient takes the result of URL, and an HTTP client for its own use.
func NewClient(base string, httpClient *http.Client, secrets Credentials, logger *zap.Logger) (*Client, error) {
	tokens, err := newTokenSource(secrets, logger)
	if err != nil {
		return nil, err
	}
	// A redirect would take the token elsewhere, and turn a POST into a GET whose 200 would count as a delivery.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, http: httpClient, tokens: tokens, headerValues: secrets.HeaderValues}, nil
}

// Endpoint gives the server's URL, without the API's path.
func (c *Client) Endpoint() string { return strings.TrimSuffix(c.base, apiPath+"/") }

// ReloadToken fails if the token's file can no longer be read.
func (c *Client) ReloadToken() error { return c.tokens.reload() }

// Call makes one call, and a second if the token was replaced while the first was refused.
func (c *Client) Call(ctx context.Context, r Request) Reply { return c.do(ctx, r, readWhole) }

// responseReader makes a reply of a response. Its detail may have secrets.
type responseReader func(r Request, sent *http.Request, response *http.Response) Reply

func (c *Client) do(ctx context.Context, r Request, read responseReader) Reply {
	token := c.tokens.current()
	answer := c.doWith(ctx, r, token, read)
	if answer.Status == http.StatusUnauthorized {
		if fresh := c.tokens.current(); fresh != token {
			return c.doWith(ctx, r, fresh, read)
		}
	}
	return answer
}

func (c *Client) doWith(ctx context.Context, r Request, token string, read responseReader) Reply {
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
		_, added, _ := strings.Cut(sent.Header.Get("Authorization"), " ")
		secrets = append(secrets, added)
	}
	return read(r, httpRequest, response).withoutSecrets(secrets)
}

func readWhole(r Request, sent *http.Request, response *http.Response) Reply {
	limit := spareReplyBytes + 2*len(r.body)
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)))
	if len(body) == limit {
		err = errEndlessReply
	}
	return classifyResponse(sent, response, body, err)
}
