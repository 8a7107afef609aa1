// Package client asks a fabric_api extension over HTTP.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/fabricapi"
)

// Client is a fabricapi.Service.
type Client struct {
	// Server is a URL, or a host and a port.
	Server string
	// Token, if set, is sent as a bearer token.
	Token string
}

var _ fabricapi.Service = Client{}

// Who implements fabricapi.History.
func (c Client) Who(ctx context.Context, query fabricapi.Query) (*fabricapi.Holders, error) {
	return ask[fabricapi.Holders](ctx, c, http.MethodGet, fabricapi.PathWho+encode(query), nil)
}

// Job implements fabricapi.History.
func (c Client) Job(ctx context.Context, query fabricapi.Query) (*fabricapi.JobHistory, error) {
	return ask[fabricapi.JobHistory](ctx, c, http.MethodGet, fabricapi.PathJob+encode(query), nil)
}

// Jobs implements fabricapi.History.
func (c Client) Jobs(ctx context.Context, query fabricapi.Query) (*fabricapi.JobList, error) {
	return ask[fabricapi.JobList](ctx, c, http.MethodGet, fabricapi.PathJobs+encode(query), nil)
}

// Impact implements fabricapi.History.
func (c Client) Impact(ctx context.Context, query fabricapi.Query) (*fabricapi.Impact, error) {
	return ask[fabricapi.Impact](ctx, c, http.MethodGet, fabricapi.PathImpact+encode(query), nil)
}

// Ports implements fabricapi.History.
func (c Client) Ports(ctx context.Context, query fabricapi.Query) (*fabricapi.PortList, error) {
	if query.Plan == nil {
		return ask[fabricapi.PortList](ctx, c, http.MethodGet, fabricapi.PathPorts+encode(query), nil)
	}
	path := fabricapi.PathPorts + encode(query) + "&plan=" + url.QueryEscape(query.Plan.Name)
	return ask[fabricapi.PortList](ctx, c, http.MethodPost, path, &content{"text/csv", query.Plan.Content})
}

// Diagnose implements fabricapi.History.
func (c Client) Diagnose(ctx context.Context, query fabricapi.Query) (*fabricapi.Diagnosis, error) {
	return ask[fabricapi.Diagnosis](ctx, c, http.MethodGet, fabricapi.PathDiagnose+encode(query), nil)
}

// Explain implements fabricapi.Service.
func (c Client) Explain(ctx context.Context, name string) (*fabricapi.Explanation, error) {
	return ask[fabricapi.Explanation](ctx, c, http.MethodGet, fabricapi.PathExplain+encode(fabricapi.Query{Name: name}), nil)
}

// Check implements fabricapi.Service.
func (c Client) Check(ctx context.Context) (*fabricapi.Report, error) {
	return ask[fabricapi.Report](ctx, c, http.MethodGet, fabricapi.PathCheck, nil)
}

// Resend implements fabricapi.Service.
func (c Client) Resend(ctx context.Context) (*fabricapi.Resent, error) {
	return ask[fabricapi.Resent](ctx, c, http.MethodPost, fabricapi.PathResend, nil)
}

// Reconcile implements fabricapi.Service.
func (c Client) Reconcile(ctx context.Context, end []string) (*fabricapi.Reconciliation, error) {
	if len(end) == 0 {
		return ask[fabricapi.Reconciliation](ctx, c, http.MethodGet, fabricapi.PathReconcile, nil)
	}
	body, err := json.Marshal(fabricapi.EndRequest{End: end})
	if err != nil {
		return nil, err
	}
	return ask[fabricapi.Reconciliation](ctx, c, http.MethodPost, fabricapi.PathReconcile, &content{"application/json", body})
}

func encode(query fabricapi.Query) string {
	values := url.Values{"name": query.Names, "thing": query.Things, "state": query.States, "limit": {strconv.Itoa(query.Limit)}}
	for key, text := range map[string]string{
		"name": query.Name, "cluster": query.Cluster, "namespace": query.Namespace, "queue": query.Queue, "user": query.User, "account": query.Account,
	} {
		if text != "" {
			values.Set(key, text)
		}
	}
	if query.Problems {
		values.Set(fabricapi.ParamProblems, "true")
	}
	for key, at := range map[string]time.Time{"at": query.At, "since": query.Since} {
		if !at.IsZero() {
			values.Set(key, at.Format(time.RFC3339Nano))
		}
	}
	for param, offset := range query.Offsets.ByParam() {
		if *offset != 0 {
			values.Set(param, strconv.Itoa(*offset))
		}
	}
	return "?" + values.Encode()
}

// content is the body of a request.
type content struct {
	mediaType string
	bytes     []byte
}

func ask[A any](ctx context.Context, c Client, method, path string, body *content) (*A, error) {
	body = cmp.Or(body, &content{mediaType: "application/json"})
	server := strings.TrimSuffix(c.Server, "/")
	if !strings.Contains(server, "://") {
		server = "http://" + server
	}
	request, err := http.NewRequestWithContext(ctx, method, server+path, bytes.NewReader(body.bytes))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", body.mediaType)
	if c.Token != "" {
		request.Header.Set("Authorization", "Bearer "+c.Token)
	}
	// A redirect would turn a POST into a GET, whose answer could pass for its own.
	once := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := once.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	var answer A
	if response.StatusCode == http.StatusOK && json.Unmarshal(reply, &answer) == nil {
		return &answer, nil
	}
	if failure := (&fabricapi.Error{}); json.Unmarshal(reply, failure) == nil && failure.Code != "" {
		return nil, failure
	}
	return nil, fmt.Errorf("%s answers %s: %.200s", request.URL.Host, response.Status, bytes.TrimSpace(reply))
}
