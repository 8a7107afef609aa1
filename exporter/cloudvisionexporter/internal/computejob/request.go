package computejob

import (
	"encoding/json"
	"net/http"
	"net/url"
)

// Request is one call, with its body.
type Request struct {
	method, resource string
	// id is the key of the job or node. It is empty for a list.
	id   string
	body []byte
}

// PostJob makes CloudVision hold the job.
func PostJob(job JobConfig) (Request, error) {
	body, err := json.Marshal(job)
	return Request{http.MethodPost, "JobConfig", job.Key.ID, body}, err
}

// PostNode makes CloudVision hold the node.
func PostNode(node NodeConfig) (Request, error) {
	body, err := json.Marshal(node)
	return Request{http.MethodPost, "NodeConfig", node.Key.ID, body}, err
}

// DeleteNode makes CloudVision forget the node.
func DeleteNode(id string) Request {
	return Request{method: http.MethodDelete, resource: "NodeConfig", id: id}
}

// GetJob reads one job.
func GetJob(id string) Request {
	return Request{method: http.MethodGet, resource: "JobConfig", id: id}
}

// target is the URL below apiPath.
func (r Request) target() string {
	if r.method == http.MethodDelete || r.id != "" && r.method == http.MethodGet {
		return r.resource + "?key.id=" + url.QueryEscape(r.id)
	}
	return r.resource
}
