package cvsim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"time"
)

type wireKey struct {
	ID string `json:"id"`
}

type wireList[T any] struct {
	Values []T `json:"values"`
}

type wireJob struct {
	Key        wireKey           `json:"key"`
	Name       string            `json:"name"`
	Location   string            `json:"location"`
	State      string            `json:"state"`
	Type       *string           `json:"type"`
	Start      *time.Time        `json:"start_time"`
	End        *time.Time        `json:"end_time"`
	Interfaces *wireList[string] `json:"interfaces"`
	Nodes      *wireList[string] `json:"nodes"`
}

type wireNode struct {
	Key        wireKey `json:"key"`
	Hostname   string  `json:"hostname"`
	Location   string  `json:"location"`
	Interfaces wireList[struct {
		Name string           `json:"name"`
		MAC  string           `json:"mac_address"`
		IPs  wireList[string] `json:"ip_addresses"`
	}] `json:"data_interfaces"`
}

// readCall gives as much of the call as can be read, and the rules that it breaks.
func readCall(r *http.Request, body []byte) (call Call, err error) {
	call = Call{Time: time.Now(), Method: r.Method}
	switch r.Method + " " + r.URL.Path {
	case "POST " + basePath + JobConfig:
		var posted wireJob
		err = decode(r, body, &posted)
		call.Resource, call.Key = JobConfig, posted.Key.ID
		if err == nil {
			call.Job, err = posted.check()
		}
	case "POST " + basePath + NodeConfig:
		var posted wireNode
		err = decode(r, body, &posted)
		call.Resource, call.Key = NodeConfig, posted.Key.ID
		if err == nil {
			call.Node, err = posted.check()
		}
	case "DELETE " + basePath + NodeConfig:
		query, queryErr := url.ParseQuery(r.URL.RawQuery)
		call.Resource, call.Key = NodeConfig, query.Get("key.id")
		if queryErr != nil || call.Key == "" || len(query) != 1 || len(query["key.id"]) != 1 || len(body) > 0 {
			err = errors.New("a DELETE takes one key.id, and nothing else")
		}
	default:
		err = fmt.Errorf("no such call: %s %q", r.Method, r.URL.Path)
	}
	return call, err
}

func decode(r *http.Request, body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("the body: %w", err)
	}
	_, err := decoder.Token()
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	var broken rules
	broken.require(errors.Is(err, io.EOF), "the body must be one JSON object")
	broken.require(mediaType == "application/json", "Content-Type must be application/json")
	broken.require(r.URL.RawQuery == "", "a POST takes no query")
	return errors.Join(broken...)
}

// rules collects the rules that a request breaks.
type rules []error

func (r *rules) require(holds bool, rule string) {
	if !holds {
		*r = append(*r, errors.New(rule))
	}
}

func (w wireJob) check() (*Job, error) {
	job := &Job{ID: w.Key.ID, Name: w.Name, Location: w.Location, State: w.State}
	var broken rules
	broken.require(job.ID != "", "key.id must not be empty")
	broken.require(job.Name != "", "name must not be empty")
	broken.require(job.Location != "", "location must not be empty")
	broken.require(job.State == StateRunning || job.Final(), "state must be running, completed, failed or cancelled")
	broken.require(w.Start != nil, "start_time is required")
	broken.require((w.End != nil) == job.Final(), "end_time goes with a final state, and only with one")
	broken.require((w.Interfaces != nil) != (w.Nodes != nil), "exactly one of interfaces and nodes is required")
	if w.Start != nil {
		job.Start = w.Start.UTC()
	}
	if w.End != nil {
		job.End = w.End.UTC()
		broken.require(!job.End.Before(job.Start), "end_time must not be before start_time")
	}
	if w.Type != nil {
		job.Type = *w.Type
		broken.require(job.Type == TypeTenant, "type must be "+TypeTenant+" or absent")
	}
	if w.Interfaces != nil {
		job.Interfaces = w.Interfaces.Values
		broken.require(len(job.Interfaces) > 0 && all(job.Interfaces, isMAC), "interfaces.values must be MACs, and not empty")
	}
	if w.Nodes != nil {
		job.Nodes = w.Nodes.Values
		broken.require(len(job.Nodes) > 0 && !slices.Contains(job.Nodes, ""), "nodes.values must be names, and not empty")
	}
	if broken != nil {
		return nil, errors.Join(broken...)
	}
	return job, nil
}

func (w wireNode) check() (*Node, error) {
	node := &Node{ID: w.Key.ID, Hostname: w.Hostname, Location: w.Location}
	var broken rules
	broken.require(node.ID != "", "key.id must not be empty")
	broken.require(node.Hostname == node.ID, "hostname must equal key.id")
	broken.require(node.Location != "", "location must not be empty")
	broken.require(len(w.Interfaces.Values) > 0, "data_interfaces.values must not be empty")
	for _, nic := range w.Interfaces.Values {
		broken.require(nic.Name != "", "an interface's name must not be empty")
		broken.require(isMAC(nic.MAC), "mac_address must be a MAC")
		broken.require(nic.IPs.Values != nil, "ip_addresses.values is required, even if empty")
		broken.require(all(nic.IPs.Values, isIP), "ip_addresses.values must be addresses without a prefix length")
		node.Interfaces = append(node.Interfaces, Interface{Name: nic.Name, MAC: nic.MAC, IPs: nic.IPs.Values})
	}
	if broken != nil {
		return nil, errors.Join(broken...)
	}
	return node, nil
}

func all(texts []string, holds func(string) bool) bool {
	return !slices.ContainsFunc(texts, func(text string) bool { return !holds(text) })
}

// isMAC accepts six bytes, unicast and not zero, in lower case with colons.
func isMAC(text string) bool {
	addr, err := net.ParseMAC(text)
	return err == nil && len(addr) == 6 && addr[0]&1 == 0 && [6]byte(addr) != [6]byte{} && addr.String() == text
}

func isIP(text string) bool {
	ip, err := netip.ParseAddr(text)
	return err == nil && ip.Zone() == ""
}
