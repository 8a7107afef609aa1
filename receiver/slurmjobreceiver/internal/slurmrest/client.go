// Package slurmrest is a client of slurmrestd. It gives the same values for every version of the API, and says what each failure means.
package slurmrest

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// These are the last parts of versions of the API.
const (
	oldestVersion = 38
	newestVersion = 45
	// confVersion is the first that shows slurm.conf.
	confVersion = 45
)

// Credentials may be empty, as on a Unix socket or with an `auth` extension.
type Credentials struct{ User, Token, TokenFile string }

// Client polls one slurmrestd. It is for one goroutine.
type Client struct {
	base        string
	http        *http.Client
	credentials Credentials
	// version is the last one that was served, or 0.
	version int
	// conf is the last that could be read.
	conf *Conf
}

// NewClient takes a URL without a slash at its end, and an HTTP client for its own use.
func NewClient(base string, httpClient *http.Client, credentials Credentials) *Client {
	// A redirect would take the token elsewhere.
	httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{base: base, http: httpClient, credentials: credentials}
}

// Poll is what Slurm says at one time.
type Poll struct {
	Version string
	// User is whom Slurm has answered, or empty if that is not known.
	User string
	// The list of jobs was made between these two times.
	Asked, Answered time.Time
	Jobs            []Job
	// Nodes were listed before the jobs, so a job that made one of them busy is among Jobs, unless it is hidden.
	Nodes []Node
	// NodesHidden is set if they cannot be listed, as when PrivateData has `nodes`.
	NodesHidden bool
	// NodesNotServed is set if the endpoint has no such path. Every slurmrestd has, so that is a proxy's doing.
	NodesNotServed bool
	// Conf is nil if the API does not show it.
	Conf *Conf
}

// Conf has the settings of slurm.conf that decide what a list of jobs can lack.
type Conf struct {
	PrivateJobs bool
	SlurmUser   string
	// MinJobAge is how long a job stays in the list after its end. It is 0 if for ever.
	MinJobAge time.Duration
}

// Poll uses the newest version of the API that both sides know. CauseOf takes its error.
func (c *Client) Poll(ctx context.Context) (*Poll, error) {
	var tokenErr error
	if c.credentials.TokenFile != "" {
		// A file that is being rewritten is empty for a moment, so the last token is kept.
		var token string
		if token, tokenErr = ReadToken(c.credentials.TokenFile); tokenErr == nil {
			c.credentials.Token = token
		}
	}
	poll, err := c.pollNewest(ctx)
	if tokenErr != nil && CauseOf(err) == TokenRefused {
		return nil, fmt.Errorf("%w, and there is no newer one: %w", err, tokenErr)
	}
	return poll, err
}

func (c *Client) pollNewest(ctx context.Context) (poll *Poll, err error) {
	if c.version != 0 {
		if poll, err = c.poll(ctx, c.version); CauseOf(err) != UnknownVersion {
			return poll, err
		}
	}
	for version := newestVersion; version >= oldestVersion; version-- {
		if poll, err = c.poll(ctx, version); err == nil {
			c.version = version
		}
		if CauseOf(err) != UnknownVersion {
			break
		}
	}
	return poll, err
}

func (c *Client) poll(ctx context.Context, version int) (*Poll, error) {
	poll := &Poll{Version: fmt.Sprint("v0.0.", version), User: cmp.Or(c.credentials.User, claimsOf(c.credentials.Token).User)}
	listNodes := func() error {
		poll.Nodes = nil
		return c.get(ctx, poll.Version+"/nodes", "nodes", eachInto(&poll.Nodes, newNodeObject))
	}
	listJobs := func() error {
		poll.Jobs, poll.Asked = nil, time.Now().UTC()
		err := c.get(ctx, poll.Version+"/jobs", "jobs", eachInto(&poll.Jobs, newJobObject))
		poll.Answered = time.Now().UTC()
		return err
	}
	nodesErr := listNodes()
	if cause := CauseOf(nodesErr); cause == Unreachable || cause == TokenRefused {
		return nil, nodesErr
	}
	err := listJobs()
	// Before v0.0.40, a controller that has only just come back cannot be told from one that denies access.
	if poll.NodesNotServed = CauseOf(nodesErr) == UnknownVersion; err == nil && nodesErr != nil && !poll.NodesNotServed {
		// The jobs are listed again, or one that has started since would seem to be hidden.
		if poll.NodesHidden = listNodes() != nil; !poll.NodesHidden {
			err = listJobs()
		}
	}
	if err != nil {
		return nil, err
	}
	if version >= confVersion {
		c.conf = cmp.Or(c.readConf(ctx, poll.Version), c.conf)
		poll.Conf = c.conf
	}
	return poll, nil
}

func (c *Client) readConf(ctx context.Context, version string) *Conf {
	var object struct {
		PrivateData []string
		SlurmUser   string
		MinJobAge   number
	}
	read := func(decoder *jsontext.Decoder) error { return json.UnmarshalDecode(decoder, &object) }
	if c.get(ctx, version+"/conf", "slurm_conf", read) != nil {
		return nil
	}
	return &Conf{
		PrivateJobs: slices.Contains(object.PrivateData, "jobs"), SlurmUser: object.SlurmUser, MinJobAge: time.Duration(object.MinJobAge.value) * time.Second,
	}
}

func (c *Client) get(ctx context.Context, path, key string, readContent func(*jsontext.Decoder) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base+"/slurm/"+path, http.NoBody)
	if err != nil {
		return &pollError{Unreachable, err.Error()}
	}
	request.Header.Set("Accept", "application/json")
	for header, value := range map[string]string{"X-SLURM-USER-NAME": c.credentials.User, "X-SLURM-USER-TOKEN": c.credentials.Token} {
		if value != "" {
			request.Header.Set(header, value)
		}
	}
	response, err := c.http.Do(request)
	if err != nil {
		return &pollError{Unreachable, "slurmrestd does not answer: " + err.Error()}
	}
	defer func() { _ = response.Body.Close() }()
	var body envelope
	err = body.read(response.Body, key, readContent)
	return failureOf(response.StatusCode, &body, err, c.credentials.Token)
}
