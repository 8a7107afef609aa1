package cloudvisionexporter

import (
	"encoding/json"
	"net/http"
	"net/url"
	"time"

	"github.com/fabricjobs/otelcol-cloudvision/internal/record"
)

const (
	apiPath    = "/api/resources/computejob/v1"
	tenantType = "JOB_TYPE_TENANT"
)

// operation is one of the API's calls.
type operation struct {
	method   string
	resource string
}

// operations gives the three that deliver records.
func operations() []operation {
	return []operation{{http.MethodPost, "JobConfig"}, {http.MethodPost, "NodeConfig"}, {http.MethodDelete, "NodeConfig"}}
}

func operationFor(k key, p *payload) operation {
	switch {
	case k.kind == jobKey:
		return operation{http.MethodPost, "JobConfig"}
	case p.Inventory == nil:
		return operation{http.MethodDelete, "NodeConfig"}
	}
	return operation{http.MethodPost, "NodeConfig"}
}

type request struct {
	operation
	key  key
	body []byte
}

// target is the URL below apiPath.
func (r request) target() string {
	if r.method == http.MethodDelete || r.key.id != "" && r.method == http.MethodGet {
		return r.resource + "?key.id=" + url.QueryEscape(r.key.id)
	}
	return r.resource
}

type resourceKey struct {
	ID string `json:"id"`
}

type values[T any] struct {
	Values []T `json:"values"`
}

type jobConfig struct {
	Key        resourceKey    `json:"key"`
	Name       string         `json:"name"`
	Location   string         `json:"location"`
	State      string         `json:"state"`
	Type       string         `json:"type,omitempty"`
	Start      time.Time      `json:"start_time"`
	End        time.Time      `json:"end_time,omitzero"`
	Interfaces values[string] `json:"interfaces,omitzero"`
	Nodes      values[string] `json:"nodes,omitzero"`
}

type nodeConfig struct {
	Key        resourceKey           `json:"key"`
	Hostname   string                `json:"hostname"`
	Location   string                `json:"location"`
	Interfaces values[dataInterface] `json:"data_interfaces"`
}

type dataInterface struct {
	Name string         `json:"name"`
	MAC  string         `json:"mac_address"`
	IPs  values[string] `json:"ip_addresses"`
}

func newRequest(k key, p *payload) (r request, err error) {
	r = request{operation: operationFor(k, p), key: k}
	switch {
	case k.kind == jobKey:
		r.body, err = json.Marshal(newJobConfig(k.id, p))
	case r.method == http.MethodPost:
		node := nodeConfig{Key: resourceKey{k.id}, Hostname: k.id, Location: p.Location}
		if node.Interfaces.Values, err = unpackInventory(p.Inventory); err == nil {
			r.body, err = json.Marshal(node)
		}
	}
	return r, err
}

func newJobConfig(id string, p *payload) jobConfig {
	job := jobConfig{Key: resourceKey{id}, Name: p.Name, Location: p.Location, State: jobState(p.State), Start: p.Start, End: p.End}
	if p.Tenant {
		job.Type = tenantType
	}
	if len(p.Nodes) > 0 {
		job.Nodes.Values = p.Nodes
	} else {
		job.Interfaces.Values = p.MACs.Strings()
	}
	return job
}

// state gives "" for one that this release does not know.
func (j jobConfig) state() record.State {
	for _, state := range []record.State{record.Running, record.Completed, record.Failed, record.Cancelled} {
		if jobState(state) == j.State {
			return state
		}
	}
	return ""
}

// foreignType gives the job's type unless that is the one that is sent for a workload, which is none.
func (j jobConfig) foreignType() string {
	if j.Type == "JOB_TYPE_UNSPECIFIED" {
		return ""
	}
	return j.Type
}

func jobState(state record.State) string {
	switch state {
	case record.Running:
		return "JOB_STATE_RUNNING"
	case record.Completed:
		return "JOB_STATE_COMPLETED"
	case record.Failed:
		return "JOB_STATE_FAILED"
	case record.Cancelled:
		return "JOB_STATE_CANCELLED"
	}
	return ""
}
