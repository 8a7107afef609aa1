package otlp

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
	"github.com/fabricjobs/otelcol-cloudvision/internal/setting"
)

const (
	scopeName      = "github.com/fabricjobs/otelcol-cloudvision/cmd/interface-discovery"
	requestTimeout = 10 * time.Second
	// maxReply is how much of a refusal is read.
	maxReply = 4096
)

// Settings say how to reach the collector. Errors name them by their flags.
type Settings struct {
	Endpoint, TokenFile, CAFile string
	UserAgent                   string
}

// Client posts reports to a collector.
type Client struct {
	settings Settings
	url      string
	http     *http.Client
}

// NewClient checks the settings and their files, and does not contact the collector.
func NewClient(settings Settings) (*Client, error) {
	endpoint, err := url.Parse(settings.Endpoint)
	switch {
	case err != nil || endpoint.Hostname() == "" || endpoint.User != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http":
		// The value is not shown, as it may hold a password.
		return nil, errors.New("--endpoint: must be a URL with no user name, such as https://collector.example.com:8902")
	case endpoint.Scheme == "http" && settings.TokenFile != "" && !setting.IsLoopback(endpoint.Hostname()):
		return nil, errors.New("--endpoint: must begin with https://, or the token would cross the network in the clear")
	}
	// A connection for each report spares the collector thousands of idle ones, and resuming a session makes it cheap.
	config := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	if config.RootCAs, err = readAuthorities(settings.CAFile); err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	c := &Client{settings: settings, url: endpoint.JoinPath(record.AgentPath).String(), http: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, DisableKeepAlives: true},
		Timeout:   requestTimeout,
		// A redirect could turn the POST into a GET, whose success would pass for an acknowledgement.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if _, err := c.readToken(); err != nil {
		return nil, err
	}
	return c, nil
}

// readAuthorities gives nil, which stands for the system's, if there is no file.
func readAuthorities(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	certificates, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s has no certificate in PEM format", path)
	}
	return pool, nil
}

func (c *Client) readToken() (string, error) {
	if c.settings.TokenFile == "" {
		return "", nil
	}
	return setting.ReadToken("--token-file", c.settings.TokenFile)
}

// Post gives nil once the collector has stored the report.
func (c *Client) Post(ctx context.Context, report *record.AgentReport) error {
	token, err := c.readToken()
	if err != nil {
		return err
	}
	body, err := record.MarshalAgentReport(report, scopeName, time.Now())
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", record.AgentContentType)
	request.Header.Set("User-Agent", c.settings.UserAgent)
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return refusalIn(response, token)
}

func refusalIn(response *http.Response, token string) error {
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("the collector answered %d; --token-file must hold a token that its authenticator takes", response.StatusCode)
	}
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // The status is enough if the rest is lost.
	text := strings.TrimSpace(string(reply))
	if token != "" {
		// A proxy's error page may repeat the request's headers.
		text = strings.ReplaceAll(text, token, "[token]")
	}
	return fmt.Errorf("the collector answered %d: %s", response.StatusCode, record.Truncate(text))
}
